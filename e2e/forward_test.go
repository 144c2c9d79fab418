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

// awkward is JSON that no decoder and encoder would give back as it is.
const awkward = raw(`{"z": 18446744073709551617, "a":[1.50,2E2,-0.0], "s":"<\u00e9\/&>\ud83c\udf75", "z":null}`)

func assertPayloadsAreUntouched(t *testing.T, c *mcptest.Client, s *mcptest.Server) {
	pending := c.Start("tools/call", object{
		"name": "a__hold", "arguments": awkward, "x-future": awkward,
		"_meta": object{
			"example.com/note": awkward, "traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
		},
	})
	call := s.AwaitCall("hold")
	assert.Equal(t, awkward, call.Params.Get("arguments"))
	assert.Equal(t, awkward, call.Params.Get("x-future"))
	assert.Equal(t, awkward, call.Params.Get("_meta", "example.com/note"))
	assert.Contains(t, call.Params.Get("_meta", "traceparent"), "0af7651916cd43dd8448eb211c80319c")

	call.Reply(mcptest.Text("done").With(object{
		"structuredContent": awkward, "x-future": awkward, "_meta": object{"example.com/note": awkward},
	}))
	result := pending.Wait().Result
	assert.Equal(t, awkward, result.Get("structuredContent"))
	assert.Equal(t, awkward, result.Get("x-future"))
	assert.Equal(t, awkward, result.Get("_meta", "example.com/note"))

	pending = c.Begin("a__hold", nil)
	call = s.AwaitCall("hold")
	failure := `{"message":"no", "data":` + awkward + `,"code":7}`
	call.Answer(`{"error":` + failure + `,"id":` + call.ID + `,"jsonrpc":"2.0"}`)
	assert.Equal(t, failure, pending.Wait().Error)
}

func TestPayloadsAreUntouchedForEveryClient(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		s := r.child("a", legacy)
		assertPayloadsAreUntouched(t, r.client(f), s)
	})
}

func TestPayloadsAreUntouchedForEveryServer(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		assertPayloadsAreUntouched(t, r.connect(legacy), s)
	})
}

func TestAnswersFindTheirRequestsInAnyOrder(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		s := r.child("a", legacy)
		c := r.client(f)
		ids := []raw{`0`, `"0"`, `-5`, `18446744073709551617`, `""`, `"\u00e9 \"q\""`}
		var pending []*mcptest.Pending
		var calls []*mcptest.Call
		for _, id := range ids {
			pending = append(pending, c.StartAs(id, "tools/call", object{"name": "a__hold"}))
			calls = append(calls, s.AwaitCall("hold"))
		}
		for i, id := range slices.Backward(ids) {
			calls[i].Reply(mcptest.Text(string(id)))
			assert.EqualValues(t, id, pending[i].Wait().Text())
		}
	})
}

func TestNewlinesFromHTTPDoNotSplitAFrameOnStdio(t *testing.T) {
	const pretty = raw("{\r\n  \"text\": \"one\\ntwo\"\n}")
	t.Run("from a client", func(t *testing.T) {
		r := newRig(t)
		s := r.child("a", legacy)
		params := object{"name": "a__echo", "arguments": pretty}
		assert.Equal(t, "a ran echo", r.dial(r.listen(), legacy).Request("tools/call", params).Text())
		assert.JSONEq(t, string(pretty), string(s.AwaitCall("echo").Params.Get("arguments")))
	})
	t.Run("from a server", func(t *testing.T) {
		r := newRig(t)
		r.server("a", back{"http", legacy}).
			AddTool("pretty", replying(mcptest.Text("").With(object{"structuredContent": pretty})))
		assert.JSONEq(t, string(pretty), string(r.connect(legacy).Call("a__pretty", nil).Result.Get("structuredContent")))
	})
}

func TestJunkOnAServersStdoutIsLoggedAndSkipped(t *testing.T) {
	r := newRig(t)
	r.settings["logLevel"] = "debug"
	s := r.child("a", legacy)
	p := r.serve()
	c := open(p.client(legacy))

	pending := c.Begin("a__hold", nil)
	call := s.AwaitCall("hold")
	call.Process.Stdout("Warming the teapot\n\n\r\n[1,2]\n")
	call.Send(`{"level":"info","id":` + call.ID + `,"msg":"a log line with the call's id"}`)
	call.Send(`{"id":` + call.ID + `,"result":{"content":[]}}`)
	call.Send(`{"jsonrpc":"2.0","id":"never asked","result":{}}`)
	call.Reply(mcptest.Text("real"))
	assert.Equal(t, "real", pending.Wait().Text())
	call.Reply(mcptest.Text("again"))
	assertEchoes(t, c, "a")

	p.awaitLog("Warming the teapot")
	for _, m := range c.Messages.All() {
		assert.Equal(t, "2.0", m.Raw.Get("jsonrpc").Text(), "on stdout: %s", m.Raw)
		assert.NotContains(t, m.Raw, "again")
		assert.NotContains(t, m.Raw, "never asked")
	}
}

func TestALogThatNobodyReadsBlocksNothing(t *testing.T) {
	r := newRig(t)
	r.settings["logLevel"] = "debug"
	s := r.child("a", legacy)
	c := open(r.launch("serve").client(legacy))
	flood := strings.Repeat(strings.Repeat("chatter ", 20)+"\n", 3000)
	s.AwaitStart(1).Stderr(flood)
	s.AwaitStart(1).Stdout(flood)
	assertEchoes(t, c, "a")
}

func TestMalformedFramesGetAnErrorAndTheConnectionGoesOn(t *testing.T) {
	each(t, []front{{"stdio", legacy}, {"http", legacy}}, func(t *testing.T, r *rig, f front) {
		s := r.child("a", legacy)
		c := r.client(f)
		request := func(rest string) raw { return raw(`{"jsonrpc":"2.0","id":"x",` + rest + `}`) }
		deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
		for i, tt := range []struct {
			frame raw
			codes []int
		}{
			{`{"jsonrpc":"2.0","id":1,`, []int{parseError}},
			{request(`"method":"ping"`) + " trailing", []int{parseError}},
			{`"a string"`, []int{invalidRequest}},
			{`[]`, []int{invalidRequest}},
			{`{"id":"x","method":"ping"}`, []int{invalidRequest}},
			{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, []int{invalidRequest}},
			{request(`"method":7`), []int{invalidRequest}},
			{request(`"method":"tools/juggle"`), []int{methodNotFound}},
			{request(`"method":"tools/call"`), []int{invalidParams}},
			{request(`"method":"tools/call","params":{"name":["a__echo"]}`), []int{invalidParams}},
			{request(`"method":"resources/read","params":{}`), []int{invalidParams}},
			{request(`"method":"tools/call","params":{"name":"a__echo","arguments":{"a":` + deep + `}}`),
				[]int{parseError, invalidRequest}},
		} {
			c.Send(tt.frame)
			reply := c.Messages.Await(t, fmt.Sprintf("an error for %.80s", tt.frame), i+1, func(m mcptest.Message) bool {
				return m.Error != ""
			})
			assert.Contains(t, tt.codes, reply.Code(), "for %.80s", tt.frame)
		}
		assertEchoes(t, c, "a")
		assert.Len(t, s.Received("tools/call"), 1)
	})
}

// A server may read the second of two keys where patchbay read the first, and
// so run a tool that is blocked.
func TestDuplicateRoutingKeysAreRefused(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"block": []string{"crash"}})
	s.SetList(mcptest.Resources, resource("note://1"))
	c := r.connect(legacy)
	for i, rest := range []raw{
		`"method":"tools/call","params":{"name":"a__echo","name":"crash"}`,
		`"method":"tools/call","params":{"name":"a__echo","Name":"crash"}`,
		`"method":"tools/call","params":{"name":"a__echo","n\u0061me":"crash"}`,
		`"method":"tools/call","params":{"name":"a__echo"},"params":{"name":"crash"}`,
		`"method":"tools/call","params":{"name":"a__echo"},"PARAMS":{"name":"crash"}`,
		`"method":"tools/call","params":{"name":"a__echo"},"paramſ":{"name":"crash"}`,
		`"method":"tools/call","Method":"ping","params":{"name":"a__echo"}`,
		`"method":"resources/read","params":{"uri":"note://1","URI":"note://2"}`,
	} {
		c.Send(`{"jsonrpc":"2.0","id":"x",` + rest + `}`)
		reply := c.Messages.Await(t, "a response to "+string(rest), i+1, func(m mcptest.Message) bool {
			return m.ID == `"x"` || m.ID == "null"
		})
		assert.Contains(t, []int{invalidRequest, invalidParams}, reply.Code(), "for %s", rest)
	}
	assert.Empty(t, s.Received("tools/call"))
	assert.Empty(t, s.Received("resources/read"))
}

func TestBatchesAreAnsweredAsOne(t *testing.T) {
	each(t, []front{{"stdio", "2025-03-26"}, {"http", "2025-03-26"}}, func(t *testing.T, r *rig, f front) {
		r.child("a", legacy)
		r.child("b", modern)
		c := r.client(f)
		c.Send(mcptest.Encode([]any{
			c.Frame(`"a"`, "tools/call", object{"name": "a__echo"}),
			object{"jsonrpc": "2.0", "method": "notifications/roots/list_changed"},
			c.Frame(`"b"`, "tools/call", object{"name": "b__echo"}),
			c.Frame(`"c"`, "tools/juggle", nil),
			17,
		}))
		batch := c.Messages.Await(t, "an array", 1, func(m mcptest.Message) bool {
			return strings.HasPrefix(string(m.Raw), "[")
		})
		replies := map[raw]raw{}
		for _, reply := range batch.Raw.Items() {
			replies[reply.Get("id")] = reply
		}
		require.Len(t, replies, 4, batch.Raw)
		assert.Contains(t, replies[`"a"`], "a ran echo")
		assert.Contains(t, replies[`"b"`], "b ran echo")
		assert.Equal(t, methodNotFound, replies[`"c"`].Get("error", "code").Int())
		assert.Equal(t, invalidRequest, replies["null"].Get("error", "code").Int())
	})
}

func assertProgressPrecedesTheResult(t *testing.T, c *mcptest.Client, s *mcptest.Server) {
	const steps = 1000
	pending := c.Start("tools/call", object{"name": "a__hold", "_meta": object{"progressToken": raw(`"\u006dine"`)}})
	call := s.AwaitCall("hold")
	for step := range steps {
		call.Progress(step)
	}
	call.Reply(mcptest.Text("done"))
	pending.Wait()

	got := c.Messages.Filter(func(m mcptest.Message) bool {
		return m.Method == "notifications/progress" || m.ID == pending.ID
	})
	require.Equal(t, steps+1, len(got))
	for step, notice := range got[:steps] {
		require.JSONEq(t, fmt.Sprintf(`{"progressToken":"mine","progress":%d}`, step), string(notice.Params))
	}
}

func TestProgressIsWholeAndInOrderForEveryClient(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		s := r.child("a", modern)
		assertProgressPrecedesTheResult(t, r.client(f), s)
	})
}

func TestProgressIsWholeAndInOrderFromEveryServer(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		assertProgressPrecedesTheResult(t, r.connect(legacy), s)
	})
}

func TestClientsWithTheSameIDAndTokenAreKeptApart(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", legacy)
		url := r.listen()
		one, two := r.dial(url, era), r.dial(url, era)
		params := object{"name": "a__hold", "_meta": object{"progressToken": 0}}
		first, firstCall := one.StartAs(`"same"`, "tools/call", params), s.AwaitCall("hold")
		second, secondCall := two.StartAs(`"same"`, "tools/call", params), s.AwaitCall("hold")

		firstCall.Progress(1)
		one.Await("notifications/progress", 1)
		first.Cancel()
		firstCall.AwaitCancelled()
		secondCall.Reply(mcptest.Text("for two"))

		assert.Equal(t, "for two", second.Wait().Text())
		assert.Empty(t, two.Received("notifications/progress"))
		assert.Len(t, s.Received("notifications/cancelled"), 1)
	})
}

func TestCancellationReachesEveryKindOfServer(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		s, bystander := r.server("a", b), r.child("b", legacy)
		c := r.connect(legacy)
		pending := c.StartAs(`"mine"`, "tools/call", object{"name": "a__hold"})
		call := s.AwaitCall("hold")
		pending.Cancel()
		call.AwaitCancelled()
		call.Reply(mcptest.Text("too late"))

		assertEchoes(t, c, "a")
		assertEchoes(t, c, "b")
		assert.False(t, pending.Answered(), "no reply follows a cancellation")
		assert.Empty(t, bystander.Received("notifications/cancelled"))
	})
}

func TestACallCancelledWhileWaitingIsNeverSent(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"protocol": "legacy"})
	c := r.connect(legacy)
	release := startSlowly(s)
	c.Call("a__crash", nil)

	pending := c.Begin("a__hold", nil)
	pending.Cancel()
	c.Result("ping", nil)
	release()
	assertEchoes(t, c, "a")
	assert.Empty(t, s.Calls("hold"))
	assert.False(t, pending.Answered())
}
