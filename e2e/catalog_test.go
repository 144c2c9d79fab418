package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func tools(names ...string) []any {
	var definitions []any
	for _, name := range names {
		definitions = append(definitions, mcptest.Tool(name))
	}
	return definitions
}

func TestServersStartTogetherAndAreListedInConfigOrder(t *testing.T) {
	r := newRig(t)
	first, second := r.child("z", legacy), r.child("a", modern)
	release := startSlowly(first)
	c := r.serve().client(legacy)
	c.Open()
	list := c.Start("tools/list", nil)
	call := c.Begin("z__echo", nil)
	second.Await("tools/list", 1)
	assert.False(t, list.Answered(), "the first list waits for slow servers")

	release()
	assert.Subset(t, list.Wait().Result.Get("tools").Each("name"), standardTools("z"))
	assert.Equal(t, "z ran echo", call.Wait().Text(), "so does a call to a name that is not known yet")
	assert.Equal(t, append(standardTools("z"), standardTools("a")...), toolNames(c))
}

func TestAServerSlowerThanStartupWaitIsAnnouncedLater(t *testing.T) {
	r := newRig(t)
	r.settings["startupWait"] = "100ms"
	release := startSlowly(r.child("slow", legacy))
	r.child("a", legacy)
	c := r.connect(legacy)
	awaitTools(c, standardTools("a")...)
	notices := len(c.Received(mcptest.Tools.Changed))

	release()
	c.Await(mcptest.Tools.Changed, notices+1)
	awaitTools(c, append(standardTools("slow"), standardTools("a")...)...)
}

func TestListsAreWholeAndAnsweredFromMemory(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", era)
		s.PageSize = 2
		definition := `{"x-future": ` + awkward + `,"name":"%s","inputSchema":{ "type":"object" }}`
		s.SetList(mcptest.Tools, append(tools("t1", "t2", "t3", "t4"), raw(fmt.Sprintf(string(definition), "t5")))...)
		c := r.connect(era)

		result := c.Result("tools/list", nil)
		assert.Empty(t, result.Get("nextCursor"))
		assert.Equal(t, []string{"a__t1", "a__t2", "a__t3", "a__t4", "a__t5"}, toolNames(c))
		assert.Equal(t, awkward, result.Get("tools").Items()[4].Get("x-future"))
		assert.Len(t, s.Received("tools/list"), 3)
	})
}

func TestAnEmptyOrRepeatedCursorEndsAList(t *testing.T) {
	eachCase(t, map[string]any{"empty": "", "null": nil, "repeated": "again"}, func(t *testing.T, r *rig, cursor any) {
		s := r.child("a", legacy)
		s.Handle("tools/list", replying(object{"tools": tools("only"), "nextCursor": cursor}))
		assert.Equal(t, []string{"a__only"}, toolNames(r.connect(legacy)))
	})
}

func TestInvalidToolsAreWithheldAndTheRestKept(t *testing.T) {
	r := newRig(t)
	marked := func(name string, property object) object {
		return object{"name": name, "inputSchema": object{"type": "object", "properties": object{"p": property}}}
	}
	r.child("a", modern).SetList(mcptest.Tools,
		object{"name": "missing"}, object{"name": "empty", "inputSchema": object{}},
		object{"name": "null", "inputSchema": nil},
		object{"name": "stringly", "inputSchema": object{"type": "string"}},
		object{"name": 12}, "text",
		marked("spaced", object{"type": "string", "x-mcp-header": "Two Words"}),
		marked("inItems", object{"type": "array", "items": object{"type": "string", "x-mcp-header": "Item"}}),
		mcptest.Tool("good"))
	p := r.serve()
	c := open(p.client(legacy))

	assert.Equal(t, []string{"a__missing", "a__empty", "a__null", "a__good"}, toolNames(c))
	for _, tool := range c.List(mcptest.Tools).Items() {
		assert.Equal(t, "object", tool.Get("inputSchema", "type").Text(), tool)
	}
	assert.True(t, refused(c.Call("a__stringly", nil)))
	p.awaitLog("stringly.*(?i:schema)|(?i:schema).*stringly")
	p.awaitLog("spaced")
}

func TestAllowAndBlockHoldOnListsAndCalls(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"allow": []string{"read_*"}, "block": []string{"*_secret"}})
	s.SetList(mcptest.Tools, tools("read_file", "read_secret", "write_file")...)
	c := r.connect(legacy)

	assert.Equal(t, []string{"a__read_file"}, toolNames(c))
	for _, name := range []string{"a__read_secret", "a__write_file", "read_secret", "write_file"} {
		assert.Equal(t, invalidParams, c.Call(name, nil).Code(), name)
	}
	assert.NotContains(t, c.Call("a__read_secre", nil).Error, "read_secret", "a hidden tool is never suggested")
	assert.Empty(t, s.Received("tools/call"))
}

func TestPrefixesCanBeChangedOrDropped(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy, object{"prefix": "mine"}).SetList(mcptest.Tools, tools("one")...)
	r.child("b", legacy, object{"prefix": ""}).SetList(mcptest.Tools, tools("two", "x__y")...)
	off := r.child("off", legacy, object{"disabled": true})
	c := r.connect(legacy)

	assert.Equal(t, []string{"mine__one", "two", "x__y"}, toolNames(c))
	assert.Equal(t, "a ran one", c.Call("mine__one", nil).Text())
	assert.Equal(t, "b ran x__y", c.Call("x__y", nil).Text())
	assert.Empty(t, off.Processes.All())
}

func TestAwkwardNamesBecomeLegalAndStayRoutable(t *testing.T) {
	r := newRig(t)
	r.settings["maxNameLength"] = 24
	own := []string{
		"get.it", "get-it", "get_it", "天気", "予報", strings.Repeat("long", 9) + "A", strings.Repeat("long", 9) + "B",
	}
	r.child("1 st", legacy).SetList(mcptest.Tools, tools(own...)...)
	c := r.connect(legacy)

	names := toolNames(c)
	require.Len(t, names, len(own))
	folded := map[string]bool{}
	for i, name := range names {
		assert.Regexp(t, `^[A-Za-z][A-Za-z0-9_-]{0,23}$`, name)
		assert.Equal(t, "1 st ran "+own[i], c.Call(name, nil).Text())
		folded[strings.ReplaceAll(name, "-", "_")] = true
	}
	assert.Len(t, folded, len(own))
}

func TestAnUnknownNameGetsTheNearestOnes(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	reply := r.connect(legacy).Call("a__ecoh", nil)
	assert.Equal(t, invalidParams, reply.Code())
	assert.Contains(t, reply.Error, "a__echo")
}

func TestABareNameWorksOnlyWhenOneServerHasIt(t *testing.T) {
	r := newRig(t)
	a := r.child("a", legacy)
	a.AddTool("redraw", nil)
	b := r.child("b", legacy, object{"protocol": "legacy", "maxBackoff": "10ms", "maxRestarts": 6})
	c := r.connect(legacy)
	assert.Equal(t, "a ran redraw", c.Call("redraw", nil).Text())
	assert.Equal(t, invalidParams, c.Call("echo", nil).Code())

	b.OnStart(failToStart)
	c.Call("b__crash", nil)
	awaitTools(c, append(standardTools("a"), "a__redraw")...)
	assert.Equal(t, invalidParams, c.Call("echo", nil).Code(), "a server that is down still counts")
	assert.Empty(t, a.Calls("echo"))
}

func TestEveryListAnnouncesItsChanges(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		s := r.child("a", serverEra)
		c := r.connect(clientEra)
		for _, tt := range []struct {
			list mcptest.List
			item object
		}{
			{mcptest.Tools, mcptest.Tool("fresh")},
			{mcptest.Prompts, object{"name": "fresh"}},
			{mcptest.Resources, resource("note://fresh")},
			{mcptest.Templates, object{"name": "t", "uriTemplate": "fresh://{id}"}},
		} {
			notices := len(c.Received(tt.list.Changed))
			s.SetList(tt.list, tt.item)
			s.Notify(tt.list.Changed, nil)
			c.Await(tt.list.Changed, notices+1)
			assert.Contains(t, c.List(tt.list), "fresh", tt.list.Method)
		}
	})
}

func TestChangesFlowFromEveryServer(t *testing.T) {
	each(t, remotes, func(_ *testing.T, r *rig, b back) {
		s := r.server("a", b)
		c := r.dial(r.listen(), b.era)
		s.SetList(mcptest.Tools, tools("fresh")...)
		s.Notify(mcptest.Tools.Changed, nil)
		awaitTools(c, "a__fresh")
	})
}

func TestNoNoticeGoesOutUnlessTheClientsListDiffers(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"block": []string{"hidden"}})
	c := r.connect(legacy)
	// A change of the prompts marks a point by which earlier notices have come.
	mark := func(n int) int {
		s.SetList(mcptest.Prompts, object{"name": fmt.Sprint("mark", n)})
		s.Notify(mcptest.Prompts.Changed, nil)
		c.Await(mcptest.Prompts.Changed, n)
		return len(c.Received(mcptest.Tools.Changed))
	}
	before := mark(1)

	listings := len(s.Received("tools/list"))
	s.AddTool("hidden", nil)
	s.Notify(mcptest.Tools.Changed, nil)
	s.Await("tools/list", listings+1)
	c.Call("a__crash", nil)
	assertEchoes(t, c, "a")

	assert.Equal(t, before, mark(2))
	assert.Empty(t, c.Received(mcptest.Resources.Changed))
}

func TestRefreshesAreCoalescedAndKeepTheLastChange(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy)
	s.Handle("tools/list", mcptest.Hold)
	s.Notify(mcptest.Tools.Changed, nil)
	refresh := s.Await("tools/list", 2)

	for range 100 {
		s.Notify(mcptest.Tools.Changed, nil)
	}
	assertEchoes(t, c, "a")
	assert.Equal(t, standardTools("a"), toolNames(c))
	assert.Len(t, s.Received("tools/list"), 2, "one refresh at a time")

	s.Handle("tools/list", replying(object{"tools": tools("last")}))
	refresh.Reply(object{"tools": tools("stale")})
	awaitTools(c, "a__last")
	assert.Len(t, s.Received("tools/list"), 3)
}

func TestAFailedRefreshKeepsTheList(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy)
	s.Handle("tools/list", mcptest.Hold)
	s.Notify(mcptest.Tools.Changed, nil)
	s.Await("tools/list", 2).Fail(-32603, "busy")
	assertEchoes(t, c, "a")
	assert.Equal(t, standardTools("a"), toolNames(c))
}

func TestAServerThatAnnouncesNothingIsListedAgainAfterItsTTL(t *testing.T) {
	r := newRig(t)
	s := r.child("a", modern)
	s.Capabilities = object{"tools": object{}}
	s.Handle("tools/list", func(c *mcptest.Call) { c.Reply(s.Page(mcptest.Tools, "").With(object{"ttlMs": 1})) })
	c := r.connect(legacy)
	s.SetList(mcptest.Tools, tools("fresh")...)
	keepDoing(t, func() bool { return sorted(toolNames(c)) == "a__fresh" })
}

func TestAListMethodThatIsLackingMeansAnEmptyList(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", era)
		s.SetList(mcptest.Resources, resource("note://1"))
		s.Handle(mcptest.Templates.Method, nil)
		s.Handle(mcptest.Prompts.Method, nil)
		c := r.connect(legacy)
		assert.Equal(t, raw("[]"), c.List(mcptest.Templates))
		assert.Equal(t, raw("[]"), c.List(mcptest.Prompts))
		assert.Equal(t, []string{"note://1"}, c.List(mcptest.Resources).Each("uri"))
		assertEchoes(t, c, "a")
	})
}
