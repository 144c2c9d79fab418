//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

const listedCalls = "[data-call] button"

// choose picks from a menu of the history by typing, as the keyboard does.
func (p tab) choose(filter, choice string) { p.use("#filter-"+filter, choice) }

func TestPageFiltersTheHistoryAndSaysWhyCallsFailed(t *testing.T) {
	s := newStage(t)
	s.child("a", nil).AddTool("fail", func(c *mcptest.Call) { c.Fail(-32000, "the disk is <b>full") })
	s.child("b", nil)
	s.open()
	assert.Contains(t, s.text("#history"), "There has been no call yet")
	for _, tool := range []string{"a__echo", "a__fail", "b__echo", "b__crash"} {
		s.client.Call(tool, nil)
	}
	s.awaitText(listedCalls, "^b crash,b echo,a fail,a echo$")
	assert.Regexp(t, `(?s)exited with status 3.*,.*the disk is <b>full`, s.text("#history .cause"))

	s.choose("outcome", "failed")
	s.awaitText(listedCalls, "^b crash,a fail$")
	s.choose("server", "a")
	s.awaitText(listedCalls, "^a fail$")
	s.choose("outcome", kb.Home)
	s.choose("tool", "echo")
	s.awaitText(listedCalls, "^a echo$")
	s.check(`document.activeElement.id === "filter-tool"`)

	s.visit(evaluate[string](s.tab, `$("article:last-child dd a").href`))
	assert.Equal(t, "b crash", s.text(listedCalls))
}

func TestPagePausesTheHistoryAndListsMore(t *testing.T) {
	s := newStage(t)
	s.child("a", nil)
	s.open()
	for range 101 {
		s.client.Call("a__echo", nil)
	}
	s.awaitText("#history .end", "^100 of 101 calls")
	s.use("[data-rows]", kb.Enter)
	s.awaitText("#history .end", "^101 of 101")

	s.use("#history .pause input", " ")
	s.client.Call("a__echo", nil)
	s.awaitText("article dl", `Calls\s+102`)
	assert.Contains(t, s.text("#history .end"), "101 of 101")
	s.use("#history .pause input", " ")
	s.awaitText("#history .end", "^102 of 102")
}

func TestPageOpensACallAndCopiesItsJSON(t *testing.T) {
	const unruly = "</pre><img src=x><script>alert(1)</script>\u202e\nnext line"
	s := newStage(t)
	a := s.child("a", nil)
	a.AddTool("say", func(c *mcptest.Call) { c.Reply(mcptest.Text(unruly)) })
	s.open()
	s.client.Call("a__say", object{"word": unruly, "big": mcptest.JSON("12345678901234567891")})
	s.use(listedCalls, kb.Enter)
	s.awaitText("#call-json", "12345678901234567891")
	s.check(`!$("dialog img, dialog script") && $("dialog details pre").textContent.endsWith("</script>\nnext line")`)
	assert.NotContains(t, s.text("dialog"), "\u202e")

	// The call stays open while later ones come in.
	s.client.Call("a__echo", object{"long": strings.Repeat("x", 200<<10)})
	s.awaitText(listedCalls, "^a echo,a say$")
	s.use("#call-copy", kb.Enter)
	s.awaitText("#call-copied", "^Copied$")
	s.do(chromedp.KeyEvent(kb.Escape))
	s.await(`!$("dialog").open && document.activeElement.innerText === "a say"`)

	lastCall := evaluate[string](s.tab, `$("[data-call]:last-child").dataset.call`)
	printed, err := s.command("history", lastCall, "--json").Output()
	require.NoError(t, err)
	assert.JSONEq(t, string(printed), s.clipboard())

	s.clickAt(s.aim("[data-call] .state"), 1)
	s.awaitText("dialog", `of the 204,8\d\d bytes of its arguments are kept`)
}

func TestPageGivesCausesWithoutAHistory(t *testing.T) {
	s := newStage(t)
	s.settings["history"] = "off"
	s.child("a", nil)
	s.open()
	s.client.Call("a__crash", nil)
	s.awaitText("[id^=recent] tbody tr", `crash\s+\S.*\s+unknown`)
	s.check(`$("[id^=recent] .cause")`)
	assert.Contains(t, s.text("#history"), "the config has history: off")
}
