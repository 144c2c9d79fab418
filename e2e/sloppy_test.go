package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

const anonymousError = `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"quota used up"}}`

// answerWith answers a call with the frame that format gives for its id.
func answerWith(c *mcptest.Call, format string) { c.Answer(raw(fmt.Sprintf(format, c.ID))) }

func TestAnErrorWithANullIDEndsTheOnlyCall(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		r.server("a", b).AddTool("fail", func(c *mcptest.Call) { c.Answer(anonymousError) })
		assert.Equal(t, "quota used up", r.connect(legacy).Call("a__fail", nil).Error.Get("message").Text())
	})
}

func TestAnErrorWithANullIDEndsNoCallThatItMayNotBelongTo(t *testing.T) {
	eachCase(t, map[string]func(*mcptest.Client, *mcptest.Server){
		"another call": func(c *mcptest.Client, s *mcptest.Server) {
			c.Begin("a__hold", nil)
			s.AwaitCall("hold")
		},
		"a cancelled call": func(c *mcptest.Client, s *mcptest.Server) {
			other := c.Begin("a__hold", nil)
			s.AwaitCall("hold")
			other.Cancel()
			s.Await("notifications/cancelled", 1)
		},
		"a notification": func(c *mcptest.Client, s *mcptest.Server) {
			c.Notify("notifications/roots/list_changed", nil)
			s.Await("notifications/roots/list_changed", 1)
		},
	}, func(t *testing.T, r *rig, confuse func(*mcptest.Client, *mcptest.Server)) {
		s := r.child("a", legacy)
		c := r.connect(legacy, object{"roots": object{"listChanged": true}})
		pending := c.Begin("a__hold", nil)
		call := s.AwaitCall("hold")
		confuse(c, s)
		call.Send(anonymousError)
		call.Reply(mcptest.Text("its own"))
		assert.Equal(t, "its own", pending.Wait().Text())
	})
}

func TestBytesThatAreNotUTF8AreReplaced(t *testing.T) {
	each(t, backs, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		s.AddTool("menu", func(c *mcptest.Call) {
			answerWith(c, "{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"caf\xe9\"}]}}")
		})
		s.SetList(mcptest.Tools, mcptest.Tool("menu").With(object{"description": raw("\"cr\xe8me\"")}))
		c := r.connect(legacy)
		assert.Contains(t, string(c.List(mcptest.Tools)), "\"cr\ufffdme\"")
		assert.Contains(t, string(c.Call("a__menu", nil).Raw), "\"caf\ufffd\"")
	})
}

func TestPHPsEmptyObjects(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		s := r.child("a", legacy)
		s.Capabilities = object{"tools": raw("[]")}
		s.AddTool("t", replying(mcptest.Text("done").With(object{"structuredContent": raw("[]"), "_meta": raw("[]")})))
		s.SetList(mcptest.Tools, object{"name": "t", "annotations": raw("[]"), "inputSchema": raw(
			`{"type":"object","properties":{"any":[],"deep":{"properties":[],"default":[]}},"required":[]}`)})
		c := r.client(f)
		tool := c.List(mcptest.Tools).Items()[0]
		assert.Equal(t, raw("{}"), tool.Get("annotations"))
		assert.Equal(t, raw(`{"type":"object","properties":{"any":{},"deep":{"properties":{},"default":[]}},"required":[]}`),
			tool.Get("inputSchema"))

		result := c.Result("tools/call", object{"name": "a__t", "arguments": raw("[]")})
		assert.Equal(t, raw("{}"), s.Calls("t")[0].Params.Get("arguments"))
		assert.Equal(t, []raw{"{}", "{}"}, []raw{result.Get("structuredContent"), result.Get("_meta")})
	})
}

func TestAnAnswerIsFoundBehindJunk(t *testing.T) {
	each(t, []back{{"stdio", legacy}, {"http", legacy}}, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		c := r.connect(legacy)
		for _, junk := range []string{"\x1b[0m\x1b[32m", "[INFO] done", `{"level":"info"}`, "<b>Deprecated</b>: "} {
			pending := c.Begin("a__hold", nil)
			answerWith(s.AwaitCall("hold"),
				junk+`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"found"}]}}`)
			assert.Equal(t, "found", pending.Wait().Text(), junk)
		}
	})
}

func TestContentLengthFramingIsNamedAsTheCause(t *testing.T) {
	eachCase(t, map[string]int{"one message": 1, "two in a row": 2}, func(t *testing.T, r *rig, count int) {
		s := r.child("a", legacy)
		for _, method := range []string{"server/discover", "initialize"} {
			s.Handle(method, func(c *mcptest.Call) {
				body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{}}`, c.ID)
				c.Process.Stdout(strings.Repeat(fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body), count))
			})
		}
		output, status := r.run("check")
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "Content-Length headers")
	})
}

func TestWithNoCallTimeoutACallGainsNoMeta(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, clientEra era) {
		s := r.child("a", legacy, object{"callTimeout": 0})
		c := r.connect(clientEra)
		assertEchoes(t, c, "a")
		assert.Empty(t, s.AwaitCall("echo").Params.Get("_meta"))

		c.Start("tools/call", object{"name": "a__hold", "_meta": object{"progressToken": "mine"}})
		s.AwaitCall("hold").Progress(1)
		assert.Equal(t, "mine", c.Await("notifications/progress", 1).Params.Get("progressToken").Text())
	})
}

func TestCheckWarnsOfToolsThatWillBeRefusedAndItsLineBlocksThem(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"block": []string{"gone"}})
	tool := func(name, schema string) object { return object{"name": name, "inputSchema": raw(schema)} }
	s.SetList(mcptest.Tools,
		tool("fine",
			`{"type":"object","properties":{"x":{"anyOf":[{"type":"array","items":{}}],"default":{"type":"array"}}}}`),
		tool("gone", `{"type":"object","oneOf":[{}]}`),
		tool("either[1]", `{"type":"object","anyOf":[{}]}`),
		tool("list", `{"type":"object","$defs":{"d":{"oneOf":[{"type":["array","null"]}]}}}`),
		tool("odata", `{"type":"object","properties":{"$filter":{}}}`),
		mcptest.Tool("slow").With(object{"execution": object{"taskSupport": "required"}}))
	output := r.succeed("check")
	for _, warning := range []string{
		`"either[1]" has anyOf`, `"list" has an array without items`,
		`"odata" has a parameter named "$filter"`, `"slow" has taskSupport`,
	} {
		assert.Contains(t, output, warning)
	}
	assert.NotContains(t, output, `"fine"`)

	const patterns = `["gone","either\\[1\\]","list","odata","slow"]`
	assert.Contains(t, output, "block: "+patterns)
	r.set("a", object{"block": raw(patterns)})
	assert.NotContains(t, r.succeed("check"), "warnings")
}
