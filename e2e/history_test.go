package e2e

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// history returns the lines of history --json.
func (r *rig) history(args ...string) (calls []raw) {
	out, err := r.command(r.t.Context(), append([]string{"history", "--json"}, args...)...).Output()
	require.NoError(r.t, err)
	for line := range strings.Lines(string(out)) {
		calls = append(calls, raw(line))
	}
	return calls
}

func summaries(calls []raw) (lines []string) {
	for _, c := range calls {
		lines = append(lines, c.Get("server").Text()+" "+c.Get("tool").Text()+" "+c.Get("outcome").Text())
	}
	return lines
}

func TestTheHistoryHasWhatWasSentAndWhyACallFailed(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{
		"block": []string{"sec*"}, "confirm": []string{"guarded"}, "repairArguments": true,
		"env": object{"API_KEY": "sample-key-0001"},
	})
	typed := object{"name": "typed", "inputSchema": raw(`{"type":"object","properties":{"n":{"type":"integer"}}}`)}
	s.AddTool("typed", replying(mcptest.Text("my key is sample-key-0001")))
	s.AddTool("refuse", func(c *mcptest.Call) { c.Fail(-32001, "no such page") })
	s.SetList(mcptest.Tools, typed, mcptest.Tool("refuse"), mcptest.Tool("secret"), mcptest.Tool("guarded"),
		mcptest.Tool("crash"))
	r.child("b", modern, object{"rateLimit": "1/h", "expose": "search"})
	c := r.connect(legacy, canElicit)

	c.Call("a__typed", object{"n": "5", "big": raw("9007199254740993")})
	pending := c.Begin("a__guarded", nil)
	_, answer := pending.Question()
	answer(object{"action": "decline"})
	pending.Wait()
	for _, tool := range []string{"a__refuse", "a__secret", "a__crash", "invented"} {
		c.Call(tool, object{"text": "hello"})
	}
	for range 2 {
		c.Call("patchbay__call", object{"name": "b__echo", "arguments": object{"inner": true}})
	}

	calls := r.history()
	require.Equal(t, []string{
		"a typed ok", "a guarded denied", "a refuse error", "a secret denied", "a crash unknown", " invented error",
		"b echo ok", "b echo not_delivered",
	}, summaries(calls))
	assert.Equal(t, s.Calls("typed")[0].Params.Get("arguments"), calls[0].Get("arguments"))
	assert.Equal(t, raw("5"), calls[0].Get("arguments", "n"))
	assert.Equal(t, []string{"my key is [redacted]"}, calls[0].Get("result", "content").Each("text"))
	assert.Equal(t, "mcptest", calls[0].Get("client").Text())
	assert.Equal(t, -32001, calls[2].Get("error", "code").Int())
	assert.Equal(t, raw(`{"inner":true}`), calls[6].Get("arguments"))
	for i, cause := range map[int]string{
		1: "matches confirm, and the user declined", 2: "no such page", 3: `"sec*" in the server's block`,
		4: "exited with status", 5: "unknown tool", 7: "rateLimit",
	} {
		assert.Contains(t, calls[i].Get("cause").Text(), cause)
	}

	assert.Len(t, r.history("--failed"), 6)
	assert.Equal(t, calls[6:], r.history("b"))
	assert.Equal(t, calls[7:], r.history("-n", "1"))
	assert.Equal(t, calls[2:3], r.history(calls[2].Get("id").Text()))
	assert.Contains(t, r.succeed("history", calls[2].Get("id").Text()), `"message": "no such page"`)
	assert.Regexp(t, `mcptest +a +secret +denied .* block`, r.succeed("history"))
	for typed, want := range map[string]string{"aa": "the nearest are a", "abcdef-12": "no call"} {
		output, status := r.run("history", typed)
		assert.Equal(t, 2, status)
		assert.Contains(t, output, want)
	}
}

func TestACallOfSeveralRoundsIsOneCallInTheHistory(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		s := r.server("a", back{"http", serverEra})
		pending := r.connect(clientEra, canElicit).Begin("a__hold", nil)
		asked := s.AwaitCall("hold").Ask("elicitation/create", object{"message": "Which one?"})
		_, answer := pending.Question()
		if serverEra == modern {
			assert.Equal(t, []string{"a hold input_required"}, summaries(r.history()))
		}
		answer(agreed)
		_, call := asked.Wait()
		call.Reply(mcptest.Text("done"))
		pending.Wait()
		assert.Equal(t, []string{"a hold ok"}, summaries(r.history()))
	})
}

func TestPayloadsStayTextOnATerminal(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy).AddTool(unruly, replying(mcptest.Text(unruly).With(object{"isError": true})))
	r.connect(legacy).Call(unruly, object{unruly: unruly})
	call := r.history()[0]
	assert.Equal(t, unruly, call.Get("arguments", unruly).Text())
	for _, output := range []string{string(call), r.succeed("history"), r.succeed("history", call.Get("id").Text())} {
		assert.False(t, strings.ContainsAny(output, "\x1b\u009b\u202e"), output)
	}
}

func TestPayloadsOfClientsThatAuthenticateAreKeptOnlyOnRequest(t *testing.T) {
	r := newRig(t)
	const token = "sample-token-000000000001"
	r.admit(object{"name": "ada", "token": token})
	r.child("a", legacy).AddTool("fail", func(c *mcptest.Call) { c.Fail(-32001, "private result") })
	r.save()
	c := r.dialWith(token, r.listen(), modern)
	c.Call("a__fail", object{"text": "private argument"})
	bare := r.history()[0]
	assert.NotContains(t, bare, "private")
	assert.Equal(t, "token:ada", bare.Get("identity").Text())
	assert.Equal(t, []string{"authenticated", "authenticated"}, bare.Get("cut").Each("reason"))

	r.settings["history"] = "memory"
	r.reload(c)
	c.Call("a__fail", object{"text": "private argument"})
	assert.Equal(t, "private argument", r.history("a")[1].Get("arguments", "text").Text())
}

func TestAnHTTPErrorThatRepeatsTheArgumentsStaysOffTheOpenPageAndTheAuditFile(t *testing.T) {
	r := newAuditedRig(t)
	r.server("a", back{"http", modern}).AddTool("fail", func(c *mcptest.Call) {
		c.Respond(func(w http.ResponseWriter) { http.Error(w, "cannot store private-text", http.StatusBadGateway) })
	})
	url := r.listen()
	r.dial(url, modern).Call("a__fail", object{"text": "private-text"})
	assert.Equal(t, `Server "a" answered HTTP 502 Bad Gateway.`, r.awaitAudit("call", 1)[0].Cause)

	page := r.fetch(url, "/")
	assert.Contains(t, page, "fail")
	assert.NotContains(t, page, "private-text")
}

func TestTheHistoryOnDiskOutlivesItsProcessAndDamage(t *testing.T) {
	r := newRig(t)
	r.settings["history"] = "disk"
	r.child("a", legacy)
	r.succeed("call", "a__echo", "n=1")
	files, err := filepath.Glob(r.path("state/history/*/*.jsonl"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	if info, err := os.Stat(files[0]); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
	saved, err := os.ReadFile(files[0])
	require.NoError(t, err)
	r.write(files[0], string(saved)+`{"version":1,"id":"cut sh`)
	assert.Contains(t, r.succeed("status"), files[0]+" is damaged")

	assertEchoes(t, r.connect(legacy), "a")
	assert.Equal(t, []string{"a echo ok", "a echo ok"}, summaries(r.history()))
	assert.Contains(t, r.succeed("status"), files[0]+" is damaged")
}

func TestASecretThatIsAddedLaterIsMaskedInTheCallsOnDisk(t *testing.T) {
	r := newRig(t)
	r.settings["history"] = "disk"
	r.child("a", legacy)
	r.succeed("call", "a__echo", "text=sample-key-0001")
	r.set("a", object{"env": object{"API_KEY": "sample-key-0001"}})

	calls := r.history()
	require.Len(t, calls, 1)
	assert.Equal(t, "[redacted]", calls[0].Get("arguments", "text").Text())
	assert.NotContains(t, string(calls[0]), "sample-key")
	page := r.fetch(r.ui(), "calls/"+calls[0].Get("id").Text())
	assert.Contains(t, page, "[redacted]")
	assert.NotContains(t, page, "sample-key")
}

func TestAHistoryThatCannotBeWrittenCostsNoCall(t *testing.T) {
	r := newRig(t)
	r.settings["history"] = "disk"
	r.child("a", legacy)
	require.NoError(t, os.MkdirAll(r.path("state"), 0o700))
	r.write(r.path("state/history"), "a file where the folder should be")
	assertEchoes(t, r.connect(legacy), "a")
	keepDoing(t, func() bool { return strings.Contains(r.succeed("status"), "could not write 1 of its calls") })
	assert.Len(t, r.history(), 1)
}

func TestAFollowerSeesEachCallOnceAlsoOfLaterInstances(t *testing.T) {
	each(t, []string{"memory", "disk"}, func(t *testing.T, r *rig, setting string) {
		r.settings["history"] = setting
		r.server("a", back{"http", modern})
		first := r.connect(legacy)
		first.Call("a__echo", object{"n": 0})
		first.Call("a__echo", object{"n": 1})

		follower := r.launch("history", "--follow", "--json", "--limit", "1")
		var lines mcptest.Log[raw]
		go func() {
			for scanner := bufio.NewScanner(follower.stdout); scanner.Scan(); {
				lines.Add(raw(scanner.Text()))
			}
		}()
		nth := func(n int) int { return lines.Await(t, "a call", n, nil).Get("arguments", "n").Int() }
		assert.Equal(t, 1, nth(1))
		for i, c := range []*mcptest.Client{r.connect(modern), first, first} {
			c.Call("a__echo", object{"n": i + 2})
			assert.Equal(t, i+2, nth(i+2))
		}
	})
}

func TestTheHistoryHasACallToAServerThatNeverStarted(t *testing.T) {
	r := newRig(t)
	r.add("a", object{"command": "no-such-program"})
	r.connect(legacy).Call("a__echo", nil)
	output, _ := r.run("history", "a", "--json")
	assert.Equal(t, "not_delivered", raw(output).Get("outcome").Text())
	assert.Contains(t, raw(output).Get("cause").Text(), "no-such-program")
}
