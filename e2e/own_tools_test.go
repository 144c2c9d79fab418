package e2e

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestSearchedToolsAreFoundAndCalled(t *testing.T) {
	each(t, [][2]era{{legacy, modern}, {modern, legacy}}, func(t *testing.T, r *rig, pair [2]era) {
		s := r.server("a", back{"http", pair[1]}, object{"expose": "search", "repairArguments": true})
		definition := mcptest.Tool("sendInvoice").With(object{"description": "Bills a customer.", "x-own": 1})
		s.SetList(mcptest.Tools, definition, mcptest.Tool("hold"))
		listed := r.server("b", back{"http", legacy})
		c := r.connect(pair[0], object{"elicitation": object{}})

		assert.Equal(t, standardTools("b"), toolNames(c))
		reply := c.Call("patchbay__search", object{"query": "sending invoices", "limit": "1"})
		want := object{"tools": []object{definition.With(object{"name": "a__sendInvoice"})}}
		assert.JSONEq(t, string(mcptest.Encode(want)), reply.Text())
		assert.JSONEq(t, reply.Text(), string(reply.Result.Get("structuredContent")))
		assert.Empty(t, found(c, object{"query": "echo"}))

		pending := c.Start("tools/call", object{
			"name": "patchbay__call", "arguments": object{"name": "a__hold", "arguments": `{"n":1.0}`},
			"_meta": object{"progressToken": "p"},
		})
		call := s.AwaitCall("hold")
		assert.Equal(t, raw(`{"n":1.0}`), call.Params.Get("arguments"))
		call.Progress(1)
		c.Await("notifications/progress", 1)
		asked := call.Ask("elicitation/create", object{"message": "Sure?"})
		_, answer := pending.Question()
		answer(object{"action": "accept"})
		_, call = asked.Wait()
		image := raw(`[{"type":"image","data":"AA==","mimeType":"image/png"}]`)
		call.Reply(object{"content": image})
		assert.Equal(t, image, pending.Wait().Result.Get("content"))

		for _, wrong := range []object{
			{"arguments": object{"name": "a__sendInvoice"}},
			{"name": "a__sendInvoice", "customer": 7},
			{"name": "a__sendInvoice", "arguments": "customer=7"},
			{"name": "a__sendInvoice", "arguments": object{"arguments": object{"customer": 7}}},
			{"name": "a__sendInvoice", "arguments": `{"arguments":{"customer":7}}`},
		} {
			assert.Contains(t, c.Call("patchbay__call", wrong).Text(), `takes {"name": "server__tool", "arguments": {`, wrong)
		}
		assert.Contains(t, through(c, "b__echo", object{}).Wait().Text(), "call it directly")
		assert.Empty(t, s.Calls("sendInvoice"))
		assert.Empty(t, listed.Calls("echo"))
	})
}

func TestALargeResultIsSavedAndPagedForItsCallerOnly(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern}, object{"maxResultSize": 1000})
	text := strings.Repeat("é語😀", 300)
	s.AddTool("big", replying(mcptest.Text(text).With(object{"structuredContent": object{"text": text}})))
	s.SetList(mcptest.Tools, mcptest.Tool("echo"),
		mcptest.Tool("big").With(object{"outputSchema": object{"type": "object"}}))
	url := r.listen()
	c := r.dial(url, legacy)
	assertEchoes(t, c, "a")

	reply := c.Call("a__big", nil)
	saved := reply.Result.Get("_meta", "patchbay/saved")
	path, handle := saved.Get("path").Text(), saved.Get("handle").Text()
	for _, part := range []string{path, handle, string(saved.Get("size")), text[:90], "The call itself succeeded"} {
		assert.Contains(t, reply.Text(), part)
	}
	assert.Equal(t, raw("true"), reply.Result.Get("isError"))
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, text, raw(file).Get("structuredContent", "text").Text())
	if info, err := os.Stat(path); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}

	var whole string
	for len(whole) < len(file) {
		page := c.Call("patchbay__read", object{"handle": handle, "offset": len(whole), "length": 2000})
		require.False(t, refused(page), page.Raw)
		whole += page.Result.Get("content").Each("text")[0]
	}
	assert.Equal(t, string(file), whole)
	assert.True(t, refused(c.Call("patchbay__read", object{"handle": handle, "offset": -1})))
	for _, era := range eras {
		assert.Contains(t, r.dial(url, era).Call("patchbay__read", object{"handle": handle}).Text(), "no saved result")
	}
}

func TestResourceToolsReachOnlyTheServersThatHaveTheKey(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"a", "b"} {
		s := r.server(name, back{"http", modern}, object{"resourceTools": name == "a"})
		s.SetList(mcptest.Resources, resource(name+":one"))
		s.SetList(mcptest.Templates, template(name+":{x}"))
		s.SetList(mcptest.Prompts, prompt("greet"))
	}
	c := r.connect(legacy)
	list := c.Call("patchbay__list_resources", nil).Result.Get("structuredContent")
	assert.Equal(t, []string{"a:one"}, list.Get("resources").Each("uri"))
	assert.Equal(t, []string{"a:{x}"}, list.Get("resourceTemplates").Each("uriTemplate"))
	assert.JSONEq(t, `{"prompts":[{"name":"a__greet"}]}`, c.Call("patchbay__list_prompts", nil).Text())
	assert.Equal(t, "a", c.Call("patchbay__read_resource", object{"uri": "a:two"}).Text())
	assert.Equal(t, "[user]a got greet", c.Call("patchbay__get_prompt", prompt("a__greet")).Text())
	assert.True(t, refused(c.Call("patchbay__read_resource", object{"uri": "b:one"})))
	assert.True(t, refused(c.Call("patchbay__get_prompt", prompt("b__greet"))))
}
