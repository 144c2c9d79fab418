package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

const scriptTool = "patchbay__script"

var inReach = object{"expose": "search"}

func beginScript(c *mcptest.Client, code string) *mcptest.Pending {
	return c.Begin(scriptTool, object{"code": code})
}

func runScript(c *mcptest.Client, code string) mcptest.Message { return beginScript(c, code).Wait() }

// innerCalls returns "name outcome" for each call of a script.
func innerCalls(reply mcptest.Message) (calls []string) {
	for _, c := range reply.Result.Get("_meta", "patchbay/calls").Items() {
		calls = append(calls, c.Get("name").Text()+" "+c.Get("outcome").Text())
	}
	return calls
}

func TestTheScriptToolComesAndGoesWithItsKey(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.save()
	c := r.connect(legacy)
	assert.Equal(t, invalidParams, runScript(c, "return 1").Code())

	r.settings["scripts"] = true
	r.save()
	c.Await(mcptest.Tools.Changed, 1)
	tools := c.List(mcptest.Tools).Items()
	i := slices.IndexFunc(tools, func(tool raw) bool { return tool.Get("name").Text() == scriptTool })
	require.NotEqual(t, -1, i)
	assert.Less(t, len(tools[i].Get("description").Text()), 1500)
	assert.Equal(t, "1\nIt logged:\nhello 2\n", runScript(c, `console.log("hello", 2); return 1`).Text())
	assert.Contains(t, runScript(c, "").Text(), "Nothing was run")
	assert.Contains(t, runScript(c, strings.Repeat(" ", 1<<20+1)).Text(), "Nothing was run")

	assert.Contains(t, r.succeed("check"), "no tool is within reach")
	r.set("a", inReach)
	r.save()
	assert.NotContains(t, r.succeed("check"), "warning")
}

func TestAScriptPassesResultsOnExactly(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		r.settings["scripts"] = true
		s := r.child("a", serverEra, inReach, object{"maxResultSize": 4000})
		document := strings.Repeat("é \"line\"\n", 10_000)
		image := object{"type": "image", "data": "AA==", "mimeType": "image/png"}
		structured := object{"structuredContent": raw(`{"id":9007199254740993}`)}
		s.AddTool("structured", replying(mcptest.Text("x").With(structured)))
		s.AddTool("json", replying(mcptest.Text("[\n18446744073709551615\n]")))
		s.AddTool("document", replying(mcptest.Text(document)))
		s.AddTool("image", replying(object{"content": []object{image}}))
		c := r.connect(clientEra)

		reply := runScript(c, `const names = ["structured", "json", "document", "image"]
			const all = await Promise.all(names.map(n => tools.call("a__" + n)))
			await tools.call("a__echo", {all})
			return all[0]`)
		assert.Equal(t, `{"id":9007199254740993}`, reply.Text())
		assert.Equal(t, []string{"a__structured ok", "a__json ok", "a__document ok", "a__image ok", "a__echo ok"},
			innerCalls(reply))
		passed := s.AwaitCall("echo").Params.Get("arguments", "all").Items()
		assert.Equal(t, []raw{`{"id":9007199254740993}`, `[18446744073709551615]`}, passed[:2])
		assert.Equal(t, document, passed[2].Text())
		assert.JSONEq(t, string(mcptest.Encode([]object{image})), string(passed[3]))

		reply = runScript(c, `return tools.call("a__document")`)
		assert.Less(t, len(reply.Raw), 4000)
		assert.Equal(t, []string{"a__document ok"}, innerCalls(reply))
		handle := reply.Result.Get("_meta", "patchbay/saved", "handle")
		assert.Contains(t, c.Call("patchbay__read", object{"handle": handle}).Text(), "line")

		reply = runScript(c, `console.log(await tools.call("a__document")); throw Error("no")`)
		assert.Less(t, len(reply.Raw), 4000)
		assert.Contains(t, reply.Text(), "1. a__document: ok")
	})
}

func TestAScriptReachesOnlyWhatIsBehindSearchForItsCaller(t *testing.T) {
	r := newRig(t)
	r.settings["scripts"] = true
	r.settings["profiles"] = object{"narrow": object{"block": []string{"a__hold"}}}
	s := r.child("a", legacy, inReach, object{"block": []string{"crash"}})
	listed := r.child("listed", legacy)
	c := open(r.serve("--profile", "narrow").client(legacy))

	for _, name := range []string{"a__crash", "a__hold", "a__none", "listed__echo", scriptTool, "patchbay__call"} {
		reply := runScript(c, fmt.Sprintf(`await tools.call(%q, {code: "1", name: "a__echo"})`, name))
		assert.True(t, refused(reply))
		assert.Equal(t, []string{name + " denied"}, innerCalls(reply))
		assert.Contains(t, runScript(c, fmt.Sprintf(`await tools.describe(%q)`, name)).Text(), "within reach")
	}
	assert.Empty(t, s.Received("tools/call"))
	assert.Empty(t, listed.Received("tools/call"))
	reply := runScript(c, `const found = [...await tools.search("echo"), await tools.describe("a__echo")]
		return found.map(t => [t.name, t.inputSchema.type])`)
	assert.Equal(t, `[["a__echo","object"],["a__echo","object"]]`, reply.Text())
}

func TestInnerCallsAreGuardedAndRecordedLikeAnyOther(t *testing.T) {
	r := newAuditedRig(t)
	r.settings["scripts"] = true
	span := r.collectSpans()
	overrides := object{"echo": object{"fixed": object{"owner": "me"}}}
	s := r.child("a", modern, inReach, object{"rateLimit": "1/h", "overrides": overrides})
	c := r.connect(modern)
	c.Capabilities = object{"extensions": object{meta + "tasks": object{}}}

	reply := runScript(c, "await tools.call('a__echo', {n: 1})\nawait tools.call('a__echo', {n: 2})")
	assert.Equal(t, []string{"a__echo ok", "a__echo not_delivered"}, innerCalls(reply))
	assert.Regexp(t, `(?s)failed at line 2.*rateLimit.*\n1\. a__echo: ok\n2\. a__echo: not_delivered`, reply.Text())
	sent := s.AwaitCall("echo").Params
	assert.JSONEq(t, `{"n":1,"owner":"me"}`, string(sent.Get("arguments")))
	assert.NotContains(t, string(sent.Get("_meta")), "tasks", "a script cannot poll for a task")
	assert.Equal(t, []string{"a echo ok", "a echo not_delivered", scriptTool + " error"},
		outcomes(r.awaitAudit("call", 3)))
	assert.Equal(t, span("tools/call "+scriptTool, 1).id, span("tools/call echo", 1).parent)
	assert.Regexp(t, `echo\s.*ok`, r.succeed("history"))
}

func TestQuestionsSuspendAScript(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		r.settings["scripts"] = true
		s := r.child("a", serverEra, inReach, object{"confirm": []string{"guarded"}})
		s.AddTool("guarded", nil)
		c := r.connect(clientEra, object{"elicitation": object{}})
		pending := beginScript(c, `await tools.call("a__echo")
			const outcomeOf = n => tools.call("a__guarded", {n}).then(() => "ok", e => e.outcome)
			const outcomes = await Promise.all([1, 2, 3].map(outcomeOf))
			return [outcomes, await tools.call("a__hold")]`)
		for range 3 {
			question, answer := pending.Question()
			if strings.Contains(question.Params.Get("message").Text(), `"n": 2`) {
				answer(object{"action": "decline"})
			} else {
				answer(object{"action": "accept"})
			}
		}
		asked := s.AwaitCall("hold").Ask(elicit, object{"message": "Which one?"})
		question, answer := pending.Question()
		assert.Equal(t, "Which one?", question.Params.Get("message").Text())
		answer(object{"action": "accept"})
		_, call := asked.Wait()
		call.Reply(mcptest.Text("done"))

		assert.Equal(t, `[["ok","denied","ok"],"done"]`, pending.Wait().Text())
		assert.Len(t, s.Calls("echo"), 1)
		assert.Len(t, s.Calls("guarded"), 2)
	})
}

func TestWaitingForAPersonDoesNotCountAgainstTheTimeout(t *testing.T) {
	r := newSerialRig(t)
	r.settings["scripts"] = object{"timeout": "2s"}
	s := r.server("a", back{"http", modern}, inReach, object{"confirm": []string{"echo"}})
	url := r.listen()
	asks, cannotAsk := r.dial(url, modern, object{"elicitation": object{}}), r.dial(url, legacy)

	approved := beginScript(cannotAsk, `return tools.call("a__echo")`)
	cannotAsk.Await("notifications/message", 1)
	asked := beginScript(asks, `return tools.call("a__hold")`)
	question := s.AwaitCall("hold").Ask(elicit, object{"message": "?"})
	_, answer := asked.Question()
	// A later script runs out of time, so these two would have done so as well.
	assert.Contains(t, runScript(cannotAsk, `for (;;) {}`).Text(), "scripts.timeout is 2s")

	answer(object{"action": "accept"})
	_, call := question.Wait()
	call.Reply(mcptest.Text("done"))
	assert.Equal(t, `"done"`, asked.Wait().Text())
	_, rest, _ := strings.Cut(r.succeed("status"), "'patchbay approve ")
	id, _, _ := strings.Cut(rest, "'")
	r.succeed("approve", id)
	assert.Equal(t, `"a ran echo"`, approved.Wait().Text())
}

func TestNoRoundStartsAScriptAgain(t *testing.T) {
	r := newRig(t)
	r.settings["scripts"] = true
	r.settings["profiles"] = object{"other": object{}}
	s := r.server("a", back{"http", modern}, inReach, object{"confirm": []string{"guarded"}})
	s.AddTool("guarded", nil)
	url, asks := r.listen(), object{"elicitation": object{}}
	c, stranger, elsewhere := r.dial(url, modern, asks), r.dial(url+"/other", modern, asks), r.connect(modern, asks)

	code := `await tools.call("a__echo"); return tools.call("a__guarded")`
	params := object{"name": scriptTool, "arguments": object{"code": code}}
	state := c.Request("tools/call", params).Result.Get("requestState")
	answers := params.With(object{"inputResponses": object{"q1": object{"action": "accept"}}})
	repeat := answers.With(object{"requestState": state})
	assert.Equal(t, invalidParams, stranger.Request("tools/call", repeat).Code())
	assert.Equal(t, invalidParams, elsewhere.Request("tools/call", repeat).Code(), "as after a restart")
	assert.Equal(t, invalidParams, c.Request("tools/call", answers).Code())
	assert.Equal(t, invalidParams, c.Request("tools/call", answers.With(object{"requestState": "made up"})).Code())
	assert.Equal(t, `"a ran guarded"`, c.Request("tools/call", repeat).Text())
	assert.Equal(t, invalidParams, c.Request("tools/call", repeat).Code())
	assert.Len(t, s.Received("tools/call"), 2)
}

func TestTheEndOfAScriptCancelsItsCalls(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		r.settings["scripts"] = true
		s := r.child("a", legacy, inReach)
		s.AddTool("gate", mcptest.Hold)
		c := r.client(f)
		for _, end := range []string{"return 1", "throw Error()"} {
			pending := beginScript(c, `tools.call("a__hold"); await tools.call("a__gate"); tools.call("a__echo"); `+end)
			held := s.AwaitCall("hold")
			s.AwaitCall("gate").Reply(mcptest.Text("open"))
			reply := pending.Wait()
			assert.Equal(t, []string{"a__hold unknown", "a__gate ok", "a__echo not_delivered"}, innerCalls(reply))
			assert.Contains(t, reply.Text(), "1. a__hold: unknown")
			held.AwaitCancelled()
		}

		code := `try { await tools.call("a__hold") } finally { await tools.call("a__echo") }`
		pending := c.Start("tools/call", object{
			"name": scriptTool, "arguments": object{"code": code}, "_meta": object{"progressToken": "p"},
		})
		held := s.AwaitCall("hold")
		held.Progress(50)
		for n := 1; n <= 2; n++ { // at least one of them is patchbay's own
			progress := c.Await("notifications/progress", n).Params
			assert.JSONEq(t, fmt.Sprintf(`{"progress":%d,"progressToken":"p"}`, n), string(progress))
		}
		pending.Cancel()
		held.AwaitCancelled()
		assert.Equal(t, "2", runScript(c, "return 1 + 1").Text())
		assert.Empty(t, s.Calls("echo"))
	})
}

func TestWindowsAndOtherSystemsRunAScriptAndStopARunaway(t *testing.T) {
	r := newRig(t)
	r.settings["scripts"] = object{"memory": "2MiB", "maxCalls": 3}
	s := r.child("a", legacy, inReach)
	c := r.connect(legacy)
	for code, want := range map[string]string{
		"1;\nlet = = 1":                         "line 2: SyntaxError",
		`for (;;) await tools.call("a__echo")`:  "scripts.maxCalls is 3",
		`for (const a = []; ; ) a.push([1, 2])`: "scripts.memory is 2.0 MiB",
		`await new Promise(() => {})`:           "scripts.timeout",
	} {
		reply := runScript(c, code)
		assert.True(t, refused(reply), code)
		assert.Contains(t, reply.Text(), want)
	}
	assert.Len(t, s.Calls("echo"), 3)
	assert.Equal(t, `["a ran echo",9007199254740993,1970]`,
		runScript(c, `return [await tools.call("a__echo"), 2n ** 53n + 1n, new Date(1e10).getFullYear()]`).Text())
}

func TestAReloadHoldsForTheLaterCallsOfAScript(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.settings["scripts"] = true
		s := r.child("a", legacy, inReach)
		r.save()
		c := r.connect(era, canElicit)
		pending := beginScript(c, `await tools.call("a__hold"); await tools.call("a__echo")`)
		asked := s.AwaitCall("hold").Ask(elicit, object{"message": "?"})
		_, answer := pending.Question()

		r.set("a", object{"block": []string{"echo"}})
		r.reload(c)
		answer(agreed)
		_, held := asked.Wait()
		held.Reply(mcptest.Text("go on"))
		assert.Equal(t, []string{"a__hold ok", "a__echo denied"}, innerCalls(pending.Wait()))
		assert.Len(t, s.Received("tools/call"), 1)
	})
}
