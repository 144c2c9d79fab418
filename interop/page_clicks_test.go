//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

// clickOnArrival clicks a place in the very moment that another button comes to lie there. The page's
// variable "arrived" then holds that button.
func (p tab) clickOnArrival(at point) {
	p.run(fmt.Sprintf(`{
		const there = () => document.elementFromPoint(%v, %v), before = there();
		new MutationObserver((_, observer) => {
			if (there() === before || !there().matches("button")) return;
			observer.disconnect();
			window.arrived = there();
			arrived.click();
		}).observe(document.body, {childList: true, subtree: true});
	}`, at[0], at[1]))
}

// doubleClick presses a button, and then clicks its successor twice: as that arrives, and as the second
// click of a slow double click. It returns the successor's value.
func (p tab) doubleClick(selector string) string {
	p.t.Helper()
	p.clickOnArrival(p.aim(selector))
	at := p.press(selector)
	p.await(`window.arrived && !arrived.ariaDisabled`)
	p.check(fmt.Sprintf(`document.elementFromPoint(%v, %v) === arrived`, at[0], at[1]))
	p.clickAt(at, 2)
	return evaluate[string](p, "arrived.value")
}

func TestPageApprovesOneCallForADoubleClick(t *testing.T) {
	s := newStage(t)
	a := s.child("a", guardEcho)
	s.open()
	first, second := s.beginGuarded("first"), s.beginGuarded("second")
	assert.Equal(t, "approve", s.doubleClick("[value=approve]"))
	assert.Equal(t, "a ran echo", first.Wait().Text())

	s.press("[value=deny]")
	assert.Contains(t, second.Wait().Text(), "declined")
	assert.Equal(t, []string{"approve", "deny"}, s.orders())
	assert.Len(t, a.Calls("echo"), 1)
}

func TestPageTrustsOneServerForADoubleClick(t *testing.T) {
	s := newStage(t)
	servers := []*mcptest.Server{s.child("a", object{"pin": true}), s.child("b", object{"pin": true})}
	s.open()
	for _, server := range servers {
		server.SetList(mcptest.Tools, mcptest.Tool("echo").With(object{"description": "changed"}))
		server.Notify(mcptest.Tools.Changed, nil)
	}
	s.awaitText("#approvals", "tools of a.*tools of b")
	assert.Equal(t, "trust", s.doubleClick("[value=trust]"))
	assert.Equal(t, []string{"trust"}, s.orders())
	assert.Equal(t, "Changed tools of b await approval", s.text("#approvals h2"))
}

func TestPageIgnoresAClickJustAsTheTopCallIsCancelled(t *testing.T) {
	s := newStage(t)
	a := s.child("a", guardEcho)
	s.open()
	first, second := s.beginGuarded("first"), s.beginGuarded("second")
	s.clickOnArrival(s.aim("[value=approve]"))
	first.Cancel()
	s.await(`window.arrived?.value === "approve"`)
	assert.Empty(t, s.orders())

	s.press("[value=approve]")
	assert.Equal(t, "a ran echo", second.Wait().Text())
	assert.Len(t, a.Calls("echo"), 1)
}

func TestPageStopsAServerForADoubleClick(t *testing.T) {
	s := newStage(t)
	s.child("a", nil)
	s.open()
	assert.Equal(t, "start", s.doubleClick("[value=stop]"))
	assert.Equal(t, []string{"stop"}, s.orders())
	assert.Equal(t, "stopped", s.text("article .state"))
}
