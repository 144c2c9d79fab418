package script

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"patchbay/internal/builtin/script/engine"
	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// A fakeEngine reports its lines, whatever it is sent.
type fakeEngine struct {
	lines []string
	sent  []wire.Value
}

func (e *fakeEngine) send(line wire.Value) error {
	e.sent = append(e.sent, line)
	return nil
}

func (e *fakeEngine) next() (engine.Report, error) {
	if len(e.lines) == 0 {
		return engine.Report{}, io.EOF
	}
	line := e.lines[0]
	e.lines = e.lines[1:]
	return engine.ParseReport([]byte(line))
}

// echoingTools answers every call at once, under any name.
type echoingTools struct{ *fakeTools }

func (e echoingTools) Call(ctx context.Context, _ string, arguments wire.Value) Answer {
	return e.fakeTools.Call(ctx, "echo", arguments)
}

// FuzzReports holds that no engine, whatever it says, passes the limit of calls or makes the account of them untrue.
func FuzzReports(f *testing.F) {
	const ask, wait = `{"kind":"call","id":1,"text":"a","value":{"n":1}}` + "\n", `{"kind":"wait"}` + "\n"
	f.Add(ask + ask + wait + `{"kind":"log","text":"a\nb"}` + "\n" + `{"kind":"return","value":[1]}`)
	f.Add(strings.Repeat(ask+wait, 11))
	f.Add(`{"kind":"search"}` + "\n" + wait + wait)
	f.Add(ask + `{"kind":"throw","text":"\ud800","line":-7}`)
	f.Add(`{"kind":"describe","id":1e99,"text":5}` + "\n" + wait + `{"kind":"throw","line":99}`)
	f.Fuzz(func(t *testing.T, reports string) {
		s, tools := newScript("two\nlines")
		s.Tools = echoingTools{tools}
		child := &fakeEngine{lines: strings.Split(reports, "\n")}
		ctx, stop := context.WithCancelCause(t.Context())
		r := &run{Script: s, child: child, clock: startClock(s.Limits.Timeout, stop), answered: make(chan *request)}
		value, err := r.converse(ctx)
		r.clock.stop()
		stop(errEnded)
		r.working.Wait()

		require.LessOrEqual(t, len(r.calls()), s.Limits.MaxCalls)
		ran := 0
		for _, c := range r.calls() {
			require.True(t, utf8.ValidString(c.Name) && len(c.Name) <= maxName+len("…"), "%q", c.Name)
			if c.Outcome != call.NotDelivered {
				ran++
			}
		}
		require.Len(t, tools.calls, ran, "a call is not_delivered exactly if it did not run")
		require.LessOrEqual(t, len(child.sent), 1+len(r.requests), "the job, and at most one answer to a request")
		require.True(t, utf8.ValidString(r.log.String()))
		if thrown, ok := errors.AsType[*Thrown](err); ok {
			require.Contains(t, []int{0, 1, 2}, thrown.Line)
		}
		if err == nil {
			child.sent = append(child.sent, value)
		}
		for _, line := range child.sent {
			_, err := wire.ParseValue(line)
			require.NoError(t, err, "%q", line)
			require.NotContains(t, string(line), "\n")
		}
	})
}
