package logs

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"patchbay/internal/observe/redact"
)

const (
	// MaxLines is how many lines a Tail keeps.
	MaxLines     = 100
	maxLineBytes = 4 << 10 // as it came, before cleaning
	cutMark      = " [cut]"
)

// A Tail keeps the last 100 lines that a server printed, cleaned as they come
// in. Blank lines are left out, and lines are cut at 4 KiB. It is safe for
// concurrent use.
type Tail struct {
	// Identity names the person whose instance the lines are from, if any. Set it before the first use.
	Identity string

	id       string
	redactor *redact.Redactor
	onLine   func(line string)

	writeMu sync.Mutex
	partial lineBuffer

	mu    sync.Mutex
	lines []string
	total uint64 // lines ever added
	more  chan struct{}
}

// NewTail returns an empty Tail. Unless onLine is nil, it is called with each
// line that is kept, whether it came from Write or from Add.
func NewTail(r *redact.Redactor, onLine func(line string)) *Tail {
	return &Tail{id: strings.ToLower(rand.Text()[:12]), redactor: r, onLine: onLine, more: make(chan struct{})}
}

// ID is unique among the Tails of all processes. It names the Tail's saved copy.
func (t *Tail) ID() string { return t.id }

// Write takes a server's output in pieces of any size, and never fails. When a
// line is redrawn after a carriage return, only its last state is kept.
func (t *Tail) Write(p []byte) (int, error) {
	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	t.scan(&t.partial, p, t.keepAndReport)
	return len(p), nil
}

// Flush ends an unfinished line, for when a child has exited.
func (t *Tail) Flush() {
	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	t.finish(&t.partial, t.keepAndReport)
}

// Add keeps a whole line from elsewhere, such as a log message. It leaves a
// line that Write has begun alone.
func (t *Tail) Add(line string) { t.scanAll(line, t.keepAndReport) }

// Note keeps a line of patchbay's own about the server, unless that is the last line already.
// It does not go to onLine.
func (t *Tail) Note(text string) {
	t.scanAll("[patchbay] "+text, func(line string) {
		if lines := t.Lines(); len(lines) == 0 || lines[len(lines)-1] != line {
			t.keep(line)
		}
	})
}

// Lines returns the kept lines, oldest first.
func (t *Tail) Lines() []string {
	lines, _, _ := t.Since(0)
	return lines
}

// Since returns the kept lines that came after the first seen ones, the count to pass
// next time, and a channel that closes when another line is added.
func (t *Tail) Since(seen uint64) (lines []string, next uint64, more <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	unseen := t.total - min(seen, t.total)
	count := min(unseen, uint64(len(t.lines)))
	return slices.Clone(t.lines[len(t.lines)-int(count):]), t.total, t.more
}

// A lineBuffer holds the beginning of a line that has not ended yet.
type lineBuffer struct {
	text    []byte
	cut     bool
	afterCR bool // the last byte was \r, so more text starts the line again
}

func (b *lineBuffer) reset() { *b = lineBuffer{text: b.text[:0]} }

func (b *lineBuffer) add(c byte) {
	if b.afterCR {
		b.reset()
	}
	if len(b.text) < maxLineBytes {
		b.text = append(b.text, c)
	} else {
		b.cut = true
	}
}

// scanAll passes each line of a complete text to emit.
func (t *Tail) scanAll(text string, emit func(line string)) {
	var buffer lineBuffer
	t.scan(&buffer, []byte(text), emit)
	t.finish(&buffer, emit)
}

// scan passes each line that ends in output to emit, and leaves the rest in the buffer.
func (t *Tail) scan(buffer *lineBuffer, output []byte, emit func(line string)) {
	for _, c := range output {
		switch c {
		case '\n':
			t.finish(buffer, emit)
		case '\r':
			buffer.afterCR = true
		default:
			buffer.add(c)
		}
	}
}

// finish empties the buffer, and passes its cleaned line to emit unless that is blank.
func (t *Tail) finish(buffer *lineBuffer, emit func(line string)) {
	line := string(buffer.text)
	if buffer.cut {
		line = t.redactor.CleanCut(line) + cutMark
	} else {
		line = t.redactor.Clean(line)
	}
	buffer.reset()
	if strings.TrimSpace(line) != "" {
		emit(line)
	}
}

func (t *Tail) keepAndReport(line string) {
	t.keep(line)
	if t.onLine != nil {
		t.onLine(line)
	}
}

func (t *Tail) keep(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.lines) == MaxLines {
		t.lines = slices.Delete(t.lines, 0, 1)
	}
	t.lines = append(t.lines, line)
	t.total++
	close(t.more)
	t.more = make(chan struct{})
}
