// Package logs holds patchbay's own log and the recent output of each server, which it also saves.
// Both are redacted and bounded, and neither makes a writer wait.
package logs

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/observe/redact"
)

// New returns a logger that writes to w in the format "text" or "json". Every
// entry is cleaned by r. Logging never blocks: when w falls behind, entries are
// dropped and a later one says how many.
//
// flush ends the log. It waits at most 100 ms for w to take what is queued.
func New(w io.Writer, level, format string, r *redact.Redactor) (log hclog.Logger, flush func()) {
	formatTo := func(out io.Writer) hclog.SinkAdapter {
		return hclog.NewSinkAdapter(&hclog.LoggerOptions{Output: out, Level: hclog.Trace, JSONFormat: format == "json"})
	}
	direct := formatTo(w)
	entries := newQueue(w, func(count int) {
		direct.Accept("", hclog.Warn, "dropped log lines that could not be written in time", "lines", count)
	})

	// The logger keeps names, fields and the level, and leaves the writing to its sink.
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{
		Output:  io.Discard,
		Level:   hclog.LevelFromString(level),
		Exclude: func(hclog.Level, string, ...any) bool { return true },
	})
	logger.RegisterSink(&cleaner{level: logger.GetLevel, redactor: r, next: formatTo(entries)})
	return logger, entries.close
}

// A cleaner cleans the parts of an entry before they are formatted. Afterwards
// would be too late: escaping disguises secrets and control sequences, and a
// mask in the wrong place would break a JSON entry.
type cleaner struct {
	level    func() hclog.Level
	redactor *redact.Redactor
	next     hclog.SinkAdapter
}

// Accept implements [hclog.SinkAdapter].
func (c *cleaner) Accept(name string, level hclog.Level, msg string, args ...any) {
	if level < c.level() {
		return
	}
	cleaned := make([]any, len(args))
	for i, arg := range args {
		cleaned[i] = c.clean(arg)
	}
	c.next.Accept(c.redactor.Clean(name), level, c.redactor.Clean(msg), cleaned...)
}

// clean turns value into clean text, except that numbers and booleans with
// nothing to hide keep their type in JSON.
func (c *cleaner) clean(value any) any {
	switch value.(type) {
	case []byte, json.RawMessage:
		return c.redactor.Clean(fmt.Sprintf("%s", value))
	case nil, bool, int, int32, int64, uint, uint32, uint64, float64:
		if text := fmt.Sprint(value); c.redactor.Hide(text) == text {
			return value
		}
	}
	return c.redactor.Clean(fmt.Sprint(value))
}
