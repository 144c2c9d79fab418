//go:build interop

package interop

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestPageKeepsWhatTheReaderDidAndFitsAPhone(t *testing.T) {
	s := newStage(t)
	s.child("a", guardEcho)
	s.open()
	s.use(".log summary", kb.Enter)
	s.use("input[type=search]", "echo")

	s.client.Call("a__crash", nil)
	s.awaitText("article", `ready.*1 restart\b`)
	guarded := s.beginGuarded("<img src=x>")
	s.check(`$(".log").open && document.activeElement.value === "echo" && !$("main img")`)
	assert.Equal(t, "a__echo", s.text(".tools tbody tr:not([hidden]) code"))

	s.do(chromedp.EmulateViewport(360, 740))
	s.await(`innerWidth === 360 && document.documentElement.scrollWidth <= innerWidth`)
	s.press("[value=deny]")
	assert.Contains(t, guarded.Wait().Text(), "declined")
	s.await(`!$("#approvals section")`)
	s.press("[value=restart]")
	s.awaitText("article .facts", `ready.*2 restarts`)
}

func TestPageKeepsTheFocusThroughUpdatesAndActions(t *testing.T) {
	s := newStage(t)
	s.child("a", guardEcho)
	s.open()
	s.use("[value=stop]", kb.Enter)
	s.await(`document.activeElement.value === "start"`)
	s.use("[value=start]", kb.Enter)
	s.awaitText("article .facts", "ready")
	s.check(`document.activeElement.value === "stop"`)

	first, second := s.beginGuarded("first"), s.beginGuarded("second")
	s.check(`document.activeElement.value === "stop"`)
	s.use("[value=approve]", kb.Enter)
	assert.Equal(t, "a ran echo", first.Wait().Text())
	s.await(`!texts("#approvals").includes("first")`)

	// The focus is before the next call, and not on its button.
	s.check(`document.activeElement.id === "approvals"`)
	s.aim("[value=deny]")
	s.do(chromedp.KeyEvent(kb.Enter + kb.Tab + kb.Enter))
	assert.Contains(t, second.Wait().Text(), "declined")
	assert.Equal(t, []string{"stop", "start", "approve", "deny"}, s.orders())
}
