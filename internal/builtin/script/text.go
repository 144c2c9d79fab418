package script

import "strings"

// The most bytes that are kept of what a script says.
const (
	maxName  = 256
	maxError = 4 << 10
	maxLog   = 1 << 20
)

// shorten cuts text that is longer than limit, and marks the cut.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// A log holds the lines that a script has logged, until it is full.
type log struct {
	text strings.Builder
	full bool
}

func (l *log) add(line string) {
	if l.full {
		return
	}
	room := maxLog - l.text.Len()
	l.text.WriteString(shorten(line, room) + "\n")
	l.full = len(line) >= room
	if l.full {
		l.text.WriteString("[The log is full, and the rest is left out.]\n")
	}
}

func (l *log) String() string { return l.text.String() }
