package observe

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/await"
	"patchbay/internal/call"
	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
)

const (
	// batchTime is how long a line waits for others, so that a call neither writes nor wakes a writer.
	batchTime  = 50 * time.Millisecond
	maxPending = 16 << 10
	usualLine  = 320 // bytes
	flushWait  = time.Second
)

// An audit appends events to a file. It opens the file anew for each batch, which
// follows any rotation, and writes a batch at once, so that instances can share it.
type audit struct {
	path     string
	log      hclog.Logger
	redactor *redact.Redactor
	lost     *atomic.Int64
	timer    *time.Timer

	mu      sync.Mutex
	pending []call.Event

	writing sync.Mutex // held for a whole flush, and guards the fields below
	failing bool       // the last write failed, and that has been logged
	torn    bool       // the file ends in a part of a line, as when the disk filled up
}

func newAudit(path string, log hclog.Logger, redactor *redact.Redactor, lost *atomic.Int64) *audit {
	a := &audit{path: path, log: log, redactor: redactor, lost: lost}
	a.timer = time.AfterFunc(time.Hour, a.flush) // record brings it forward
	return a
}

func (a *audit) record(e *call.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch len(a.pending) {
	case maxPending:
		a.lost.Add(1)
		return
	case 0:
		a.timer.Reset(batchTime)
	}
	a.pending = append(a.pending, *e)
}

func (a *audit) flush() {
	a.writing.Lock()
	defer a.writing.Unlock()
	a.mu.Lock()
	events := a.pending
	a.pending = make([]call.Event, 0, min(len(events), maxPending/16)) // the next batch is likely to be as long
	a.mu.Unlock()
	if len(events) == 0 {
		return
	}

	batch := new(strings.Builder)
	batch.Grow(len(events) * usualLine)
	if a.torn {
		batch.WriteByte('\n')
	}
	start := batch.Len()
	encoder := json.NewEncoder(batch)
	for i := range events {
		_ = encoder.Encode(a.lineOf(&events[i])) // a line always encodes
	}
	lines := redact.Escape(batch.String(), redact.Invisible)
	written, err := a.write(lines)
	if written > 0 {
		a.torn = lines[written-1] != '\n'
	}
	unwritten := lines[max(start, written):]
	a.lost.Add(int64(strings.Count(unwritten, "\n")))
	if err != nil && !a.failing {
		a.log.Error("audit lines are being lost", "error", err)
	}
	a.failing = err != nil
}

func (a *audit) write(lines string) (written int, _ error) {
	file, err := state.OpenAppend(a.path)
	if err != nil {
		return 0, err
	}
	_ = state.Restrict(a.path) // another user's file stays as that user made it
	written, err = file.WriteString(lines)
	return written, errors.Join(err, file.Close())
}

func (a *audit) close() {
	a.timer.Stop()
	if !await.AtMost(flushWait, a.flush) {
		a.log.Error("the audit file does not take its last lines")
	}
}
