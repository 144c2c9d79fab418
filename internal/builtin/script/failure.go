package script

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"patchbay/internal/builtin/script/engine"
	"patchbay/internal/observe/status"
)

// These end a script. Each completes a sentence that begins with "The script", and explain adds the limit.
var (
	errTimeout      = errors.New("was stopped because it ran for too long")
	errStalled      = errors.New("was stopped because it awaits a promise that nothing can settle")
	errUnanswered   = errors.New("was stopped because nobody answered it within " + status.Brief(maxSuspension))
	errMemory       = errors.New("was stopped because it ran out of memory")
	errNull         = errors.New("threw null, as it does when it runs out of memory")
	errTooManyCalls = errors.New("was stopped because it made too many calls")
	errTooLarge     = errors.New("was stopped because it passed on a value that is too large")
	errGarbled      = errors.New("was stopped because its engine's output could not be read")
)

// Thrown is an error that the script did not catch, or its syntax error.
type Thrown struct {
	Text string
	Line int // 0 if it is not known
}

func (t *Thrown) Error() string {
	if t.Line == 0 {
		return "failed: " + t.Text
	}
	return fmt.Sprintf("failed at line %d: %s", t.Line, t.Text)
}

// thrownBy returns the error in a report, about code that has so many lines.
func thrownBy(report engine.Report, lines int) error {
	switch report.Text {
	case "InternalError: out of memory", "InternalError: out of memory in regexp execution",
		"InternalError: string too long":
		return errMemory
	case "null": // the engine had no memory left for an error
		return errNull
	}
	// A bracket that is never closed is noticed after the last line.
	return &Thrown{Text: shorten(report.Text, maxError), Line: int(min(max(report.Line, 0), int64(lines)))}
}

// stoppedBy returns the error of a script whose context has ended.
func stoppedBy(cause error) error {
	if errors.Is(cause, errTimeout) || errors.Is(cause, errUnanswered) {
		return cause
	}
	return fmt.Errorf("was stopped: %w", cause)
}

// explain adds to an error the name and the value of the limit that it is about.
func (s Script) explain(err error) error {
	timeout := "scripts.timeout is " + s.Limits.Timeout.String()
	memory := "scripts.memory is " + humanize.IBytes(uint64(s.Limits.Memory))
	switch {
	case errors.Is(err, errTimeout):
		return fmt.Errorf("%w (%s)", err, timeout)
	case errors.Is(err, errStalled): // the engine drops an await for which it has no memory, and tells nobody
		return fmt.Errorf("%w, so it would only have run out of time (%s). "+
			"If it has no such promise, it ran out of memory (%s)", err, timeout, memory)
	case errors.Is(err, errMemory), errors.Is(err, errNull):
		return fmt.Errorf("%w (%s)", err, memory)
	case errors.Is(err, errTooManyCalls):
		return fmt.Errorf("%w (scripts.maxCalls is %d)", err, s.Limits.MaxCalls)
	case errors.Is(err, errTooLarge):
		return fmt.Errorf("%w (maxMessageSize is %s)", err, humanize.IBytes(uint64(s.MaxMessageSize)))
	}
	return err
}
