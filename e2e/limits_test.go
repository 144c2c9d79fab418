package e2e

import (
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestMaxConcurrentQueuesTheRest(t *testing.T) {
	r := newRig(t)
	s, pass := r.child("a", legacy, object{"maxConcurrent": 2}), newClock(r)
	c := r.connect(legacy)
	c.Begin("a__hold", nil)
	c.Begin("a__hold", nil)
	first, _ := s.AwaitCall("hold"), s.AwaitCall("hold")
	cancelled, queued := c.Begin("a__crash", nil), c.Begin("a__echo", nil)
	pass(2)
	cancelled.Cancel()
	pass(2)
	assert.Len(t, s.Received("tools/call"), 2)

	first.Reply(mcptest.Text("done"))
	assert.Equal(t, "a ran echo", queued.Wait().Text())
	assert.Empty(t, s.Calls("crash"))
}

// overflow sends calls to a server that is full until its queue refuses one.
func overflow(t *testing.T, c *mcptest.Client) (refusal mcptest.Message) {
	isRefusal := func(m mcptest.Message) bool { return m.Result.Get("isError") == "true" }
	keepDoing(t, func() bool {
		for range 100 {
			c.Begin("a__echo", nil)
		}
		return len(c.Messages.Filter(isRefusal)) > 0
	})
	return c.Messages.Filter(isRefusal)[0]
}

func TestTheQueueIsBounded(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"maxConcurrent": 1, "readyWait": "1h"})
	r.child("b", legacy)
	c := r.connect(legacy)
	c.Begin("a__hold", nil)
	s.AwaitCall("hold")

	assertDelivery(t, "not_delivered", overflow(t, c))
	assertEchoes(t, c, "b")
	assert.Empty(t, s.Calls("echo"))
}

func TestTheQueueIsFairBetweenClients(t *testing.T) {
	r := newRig(t)
	s, pass := r.child("a", legacy, object{"maxConcurrent": 1}), newClock(r)
	url := r.listen()
	greedy, modest := r.dial(url, legacy), r.dial(url, legacy)
	const backlog = 20
	for range backlog {
		greedy.Begin("a__hold", nil)
	}
	call := s.AwaitCall("hold")
	pass(4)
	modest.Begin("a__hold", object{"modest": true})
	pass(4)

	served := 0
	for ; call.Params.Get("arguments", "modest") == ""; served++ {
		call.Reply(mcptest.Text("done"))
		call = s.AwaitCall("hold")
	}
	assert.Less(t, served, backlog/2)
}

func TestACallOverTheRateLimitIsNotDelivered(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"rateLimit": "1/h"})
	c := r.connect(legacy)
	assertEchoes(t, c, "a")
	reply := c.Call("a__echo", nil)
	assertDelivery(t, "not_delivered", reply)
	assert.Contains(t, reply.Text(), "rateLimit")
	assert.Len(t, s.Calls("echo"), 1)
}

func TestAChildThatStopsReadingDelaysNobodyElse(t *testing.T) {
	r := newRig(t)
	deafen(r.child("a", legacy))
	r.child("b", legacy)
	c := r.connect(legacy)
	c.Call("a__deafen", nil)
	for range 4 {
		c.Begin("a__echo", object{"ballast": strings.Repeat("x", 256<<10)})
	}
	assertEchoes(t, c, "b")
	assert.Subset(t, toolNames(c), standardTools("a"))
}

func TestAClientThatStopsReadingDelaysNobodyElse(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	url := r.listen()
	c := r.dial(url, modern)

	body := c.Frame("1", "tools/call", object{"name": "a__hold", "_meta": object{"progressToken": 1}})
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(string(body)))
	require.NoError(t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {string(modern)}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"a__hold"},
	}
	neverRead, err := net.Dial("tcp", request.Host)
	require.NoError(t, err)
	defer neverRead.Close()
	require.NoError(t, request.Write(neverRead))

	call := s.AwaitCall("hold")
	progress := object{
		"progressToken": call.Params.Get("_meta", "progressToken"), "message": mcptest.Encode(strings.Repeat("x", 256<<10)),
	}
	for step := range 48 { // More than the sockets' buffers hold.
		call.Notify("notifications/progress", progress.With(object{"progress": step}))
	}
	assertEchoes(t, c, "a")
}

var (
	smallFrames = object{"maxMessageSize": "64KiB"}
	oversized   = strings.Repeat("x", 200<<10)
)

func TestAnOversizedRequestIsRefusedAndTheConnectionGoesOn(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		r.settings = r.settings.With(smallFrames)
		s := r.child("a", legacy)
		c := r.client(f)
		reply := c.Call("a__hold", object{"ballast": oversized})
		assert.Contains(t, reply.Error, "maxMessageSize")
		assertEchoes(t, c, "a")
		assert.Empty(t, s.Calls("hold"))
	})
}

func TestAnOversizedAnswerFailsOnlyItsCall(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		r.settings = r.settings.With(smallFrames)
		s := r.server("a", b)
		result := mcptest.Encode(mcptest.Text(oversized))
		s.AddTool("idFirst", func(c *mcptest.Call) {
			c.Answer(`{"jsonrpc":"2.0","id":` + c.ID + `,"result":` + result + `}`)
		})
		s.AddTool("idLast", func(c *mcptest.Call) {
			c.Progress(1) // Makes the answer part of an event stream, on HTTP.
			c.Answer(`{"result":` + result + `,"jsonrpc":"2.0","id":` + c.ID + `}`)
		})
		c := r.connect(legacy)
		bystander, call := c.Begin("a__hold", nil), s.AwaitCall("hold")

		for _, tool := range []string{"idFirst", "idLast"} {
			reply := c.Call("a__"+tool, nil)
			assert.True(t, refused(reply), tool)
			assert.Contains(t, fmt.Sprintf("%.1000s", reply.Raw), "maxMessageSize", tool)
			assert.NotContains(t, reply.Result.Get("_meta"), "not_delivered", "the tool has run")
			assert.Len(t, s.Calls(tool), 1)
		}
		call.Reply(mcptest.Text("undisturbed"))
		assert.Equal(t, "undisturbed", bystander.Wait().Text())
	})
}

func TestAnAnswerThatIsNotJSONFailsItsCallAtOnce(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		s.AddTool("mean", func(c *mcptest.Call) { c.Answer(`{"jsonrpc":"2.0","id":` + c.ID + `,"result":{"mean":NaN}}`) })
		c := r.connect(legacy)
		reply := c.Call("a__mean", nil)
		assertDelivery(t, "unknown", reply)
		assert.Contains(t, reply.Text(), "invalid JSON")
		assertEchoes(t, c, "a")
	})
}

func TestLargeAnswersAreCarriedWhole(t *testing.T) {
	eachCase(t, map[string]int{"http": 20_000_000, "sse": 1 << 20, "ws": 1 << 20}, func(t *testing.T, r *rig, size int) {
		s := r.server("a", back{path.Base(t.Name()), legacy}, object{"maxResultSize": 0})
		content := raw(`[{"type":"text","text":"` + strings.Repeat("x", size) + `"}]`)
		pending, call := r.connect(legacy).Begin("a__hold", nil), s.AwaitCall("hold")
		call.Progress(1) // Makes the answer part of an event stream, on HTTP.
		call.Reply(object{"content": content})
		got := pending.Wait().Result
		assert.True(t, strings.Contains(string(got), string(content)), "got %.200s", got)
	})
}

func TestAnEndlessListIsCutOff(t *testing.T) {
	r := newRig(t)
	s := r.child("endless", legacy, pinned, object{"restart": false})
	s.Handle("tools/list", func(c *mcptest.Call) {
		c.Reply(object{"tools": tools("t" + string(c.ID)), "nextCursor": string(c.ID)})
	})
	r.child("a", legacy)
	p := r.serve()
	assertEchoes(t, open(p.client(legacy)), "a")
	p.awaitLog("endless.*pages|pages.*endless")
}

func TestTheLongestIdleSessionMakesWayForANewOne(t *testing.T) {
	const maxSessions = 4096
	r := newRig(t)
	r.child("a", legacy)
	url := r.listen()
	active := r.dial(url, legacy)
	c := mcptest.NewHTTPClient(t, legacy, url)
	hello := c.Frame("1", "initialize", object{"protocolVersion": legacy, "capabilities": object{}})
	var sessions []string
	for range maxSessions {
		sessions = append(sessions, c.Do(http.MethodPost, hello, nil).Header.Get("Mcp-Session-Id"))
	}

	ping := c.Frame("2", "ping", nil)
	assert.Equal(t, http.StatusNotFound, c.Do(http.MethodPost, ping, http.Header{"Mcp-Session-Id": sessions[:1]}).Status)
	newest := http.Header{"Mcp-Session-Id": sessions[maxSessions-1:]}
	assert.Equal(t, http.StatusOK, c.Do(http.MethodPost, ping, newest).Status)
	assertEchoes(t, active, "a")
}

func TestAnOverlongBatchIsRefusedWhole(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect("2025-03-26")
	var batch []any
	for id := range 1001 {
		batch = append(batch, c.Frame(mcptest.Encode(id), "tools/call", object{"name": "a__hold"}))
	}
	c.Send(mcptest.Encode(batch))
	assert.Equal(t, invalidRequest, c.AwaitReply("null").Code())
	assertEchoes(t, c, "a")
	assert.Empty(t, s.Calls("hold"))
}
