package e2e

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAWaitingCallGetsProgressThatNamesTheNextStep(t *testing.T) {
	fronts := map[string]front{
		"legacy stdio": {"stdio", legacy}, "modern stdio": {"stdio", modern},
		"legacy http": {"http", legacy}, "modern http": {"http", modern},
	}
	eachCase(t, fronts, func(t *testing.T, r *rig, f front) {
		s := r.server("a", back{"http", legacy}, object{"confirm": []string{"hold"}, "expose": "search"})
		r.save()
		c := r.client(f)
		for i, params := range []object{
			{"name": "a__hold"},
			{"name": "patchbay__call", "arguments": object{"name": "a__hold"}},
		} {
			pending := c.Start("tools/call", params.With(object{"_meta": object{"progressToken": i}}))
			progress := func(n int) mcptest.JSON {
				return c.Messages.Await(t, "progress", n, func(m mcptest.Message) bool {
					return m.Params.Get("progressToken") == mcptest.Encode(i)
				}).Params
			}
			id := regexp.MustCompile(`patchbay approve (\w+)`).FindStringSubmatch(progress(1).Get("message").Text())
			require.NotNil(t, id)
			assert.Regexp(t, `(?s)from mcptest is waiting.*It has 1m \d+s left`, r.succeed("status"))
			r.succeed("approve", id[1])

			call := s.AwaitCall("hold")
			call.Progress(0)
			call.Progress(1)
			for n, last := 1, -1.0; last != 1; n++ {
				value, err := strconv.ParseFloat(string(progress(n).Get("progress")), 64)
				require.NoError(t, err)
				require.Greater(t, value, last)
				last = value
			}
			call.Reply(mcptest.Text("done"))
			assert.Equal(t, "done", pending.Wait().Text())
		}
	})
}

func TestACallThatNobodyApprovesInTimeNamesTheNextStep(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"confirm": []string{"echo"}, "confirmTimeout": "1h"})
	r.save()
	p := r.serve()
	c := open(p.client(legacy))
	r.set("a", object{"confirmTimeout": "10ms", "block": []string{"hold"}})
	r.save()
	c.Await(mcptest.Tools.Changed, 1)

	assert.Regexp(t, `was not run: nobody agreed to it within 10ms.*'patchbay approve'`, c.Call("a__echo", nil).Text())
	id := p.awaitLog(`id=\w+`)[len("id="):]
	for _, command := range []string{"approve", "deny"} {
		output, status := r.run(command, id)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "too late: that call was not run, because nobody agreed to it within 10ms")
	}
	assert.Empty(t, s.Calls("echo"))
	assert.Len(t, s.Processes.All(), 1, "an edit of confirmTimeout restarts nothing")
}
