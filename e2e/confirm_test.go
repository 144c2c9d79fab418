package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAGuardedToolRunsOnlyAfterAYes(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		settings := object{"confirm": []string{"h*"}, "repairArguments": true, "expose": "search"}
		s := r.server("a", back{"http", serverEra}, settings)
		schema := raw(`{"type":"object","properties":{"n":{"type":"integer"}}}`)
		s.SetList(mcptest.Tools, mcptest.Tool("echo"), object{"name": "hold", "inputSchema": schema})
		c := r.connect(clientEra, object{"elicitation": object{}})
		assertEchoes(t, c, "a")

		pending := c.Begin("a__hold", object{"n": "5"})
		question, answer := pending.Question()
		assert.Equal(t, "Let server \"a\" run its tool \"hold\" with these arguments?\n\n{\n  \"n\": 5\n}",
			question.Params.Get("message").Text())
		answer(object{"action": "accept"})
		call := s.AwaitCall("hold")
		assert.Equal(t, raw(`{"n":5}`), call.Params.Get("arguments"))

		// The server's own question does not bring patchbay's back.
		asked := call.Ask("elicitation/create", object{"message": "Which one?"})
		question, answer = pending.Question()
		assert.Equal(t, "Which one?", question.Params.Get("message").Text())
		answer(object{"action": "accept"})
		_, call = asked.Wait()
		call.Reply(mcptest.Text("done"))
		assert.Equal(t, "done", pending.Wait().Text())

		runs := len(s.Calls("hold"))
		for _, again := range []func() *mcptest.Pending{
			func() *mcptest.Pending { return c.Begin("a__hold", object{"n": 5}) },
			func() *mcptest.Pending { return c.Begin("hold", object{"n": 5}) },
			func() *mcptest.Pending { return through(c, "a__hold", object{"n": 5}) },
			func() *mcptest.Pending {
				return c.Start("tools/call", object{
					"name": "a__hold", "requestState": "x", "inputResponses": object{"q1": object{"action": "accept"}},
				})
			},
		} {
			pending := again()
			_, answer := pending.Question()
			answer(object{"action": "cancel"})
			assert.Contains(t, pending.Wait().Text(), "was not run")
		}
		assert.Len(t, s.Calls("hold"), runs)
	})
}

func TestAnApprovalCoversOneCallOfOneClient(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"other": object{}}
	s := r.server("a", back{"http", modern}, object{"confirm": []string{"*"}})
	url, asks := r.listen(), object{"elicitation": object{}}
	c, stranger := r.dial(url, modern, asks), r.dial(url+"/other", modern, asks)
	params := object{"name": "a__hold", "arguments": object{"path": "x"}}

	// continueOnce answers a round, which only the same call of the same client can do, and only once.
	continueOnce := func(round mcptest.Message, key string, meanwhile func()) mcptest.Message {
		repeat := params.With(object{
			"requestState": round.Result.Get("requestState"), "inputResponses": object{key: object{"action": "accept"}},
		})
		assert.Equal(t, invalidParams, stranger.Request("tools/call", repeat).Code())
		assert.Equal(t, invalidParams, c.Request("tools/call", repeat.With(object{"arguments": object{"path": "y"}})).Code())
		assert.Equal(t, invalidParams, c.Request("tools/call", repeat.With(object{"name": "a__echo"})).Code())
		pending := c.Start("tools/call", repeat)
		meanwhile()
		next := pending.Wait()
		assert.Equal(t, invalidParams, c.Request("tools/call", repeat).Code())
		return next
	}
	round := continueOnce(c.Request("tools/call", params), "q1", func() {
		s.AwaitCall("hold").Ask("elicitation/create", object{"message": "?"})
	})
	reply := continueOnce(round, "q", func() { s.AwaitCall("hold").Reply(mcptest.Text("done")) })
	assert.Equal(t, "done", reply.Text())
	assert.Len(t, s.Received("tools/call"), 2)
}

func TestACallWaitsForTheCommandLineWhenItsClientCannotAsk(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", legacy}, object{"confirm": []string{"echo"}})
	r.save()
	c := r.connect(legacy)
	first := c.Begin("a__echo", object{"path": "one\x1b[2J\u202e"})
	c.Await("notifications/message", 1)
	second := c.Begin("a__echo", object{"path": "two"})
	c.Await("notifications/message", 2)

	report := r.succeed("status")
	idOf := func(shown string) string {
		pattern := regexp.MustCompile(regexp.QuoteMeta(shown) + `\s+}\s+Run 'patchbay approve (\w+)'`)
		match := pattern.FindStringSubmatch(report)
		require.NotNil(t, match, report)
		return match[1]
	}
	one, two := idOf(`"one\u001b[2J\u202e"`), idOf(`"two"`)
	assert.Empty(t, s.Calls("echo"))
	r.succeed("approve", two)
	assert.Equal(t, "a ran echo", second.Wait().Text())
	output, status := r.run("approve", two)
	assert.Equal(t, 2, status)
	assert.Contains(t, output, "no call with that id is waiting")
	r.succeed("deny", one)
	assert.Contains(t, first.Wait().Text(), "the user declined it")
	require.Len(t, s.Calls("echo"), 1)
	assert.Equal(t, raw(`{"path":"two"}`), s.Calls("echo")[0].Params.Get("arguments"))
	for _, m := range c.Messages.All() {
		assert.NotContains(t, m.Raw, one, "a model that learns the id could ask for the command")
	}
}

func TestTheCallCommandAsksOnTheTerminal(t *testing.T) {
	eachCase(t, map[string]string{"yes": "Y\r\n", "silence": ""}, func(t *testing.T, r *rig, typed string) {
		s := r.server("a", back{"http", modern}, object{"confirm": []string{"echo"}})
		cmd := r.command(t.Context(), "call", "a__echo", "path=x")
		cmd.Stdin = strings.NewReader(typed)
		output, err := cmd.CombinedOutput()
		assert.Contains(t, string(output), `"path": "x"`)
		assert.Equal(t, typed != "", err == nil, "%s", output)
		assert.Equal(t, typed != "", len(s.Calls("echo")) > 0)
	})
}
