//go:build interop

package interop

import (
	"net/url"
	"os"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPageAnnouncesAWaitingCallWhereverTheReaderIs(t *testing.T) {
	s := newStage(t)
	s.child("a", guardEcho)
	s.open()
	s.scrollToEnd()
	guarded := s.beginGuarded("first")
	s.check(`inSight($(".notice.waiting")) && !inSight($("[value=approve]"))`)
	const announcement = `^\(1\) [\dms ]+ left · Approve echo for mcptest\?`
	assert.Regexp(t, announcement, s.text(".notice.waiting"))
	assert.Regexp(t, announcement, evaluate[string](s.tab, "document.title"))
	assert.Regexp(t, `(?s)from mcptest.*\ds left`, s.text("#approvals"))

	s.use(".notice.waiting", kb.Enter)
	s.await(`inSight($("[value=approve]"))`)
	guarded.Cancel()
	s.await(`document.title === "patchbay" && !$(".notice.waiting")`)
}

func TestPageSaysThatPatchbayHasEndedWhereverTheReaderIs(t *testing.T) {
	s := newStage(t)
	s.child("a", nil)
	s.open()
	s.scrollToEnd()
	require.NoError(t, s.stdin.Close())
	s.awaitText("#notices", "No patchbay is running")
	s.check(`inSight($("#notices .bad")) && document.title.startsWith("No patchbay is running")`)
}

func TestPageNamesTheNextStepWhenTheUIIsRestarted(t *testing.T) {
	s := newStage(t)
	s.child("a", nil)
	s.open()
	s.scrollToEnd()
	old, err := url.Parse(s.address)
	require.NoError(t, err)
	taken, err := s.command("ui", "--port", old.Port()).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(taken), "choose another port")

	require.NoError(t, s.ui.Process.Signal(os.Interrupt))
	require.NoError(t, s.ui.Wait())
	s.await(`inSight($("#no-answer")) && document.title.startsWith("Disconnected")`)
	assert.Contains(t, s.text("#no-answer"), "Run it again, and open the new address")
	s.check(`scrollY > 0 && getComputedStyle($("main")).opacity < 1`)

	const advice = "Open the whole address that it printed last"
	s.startUI("--port", old.Port())
	s.await(`inSight($("#refusal")) && $("#no-answer").hidden`)
	assert.Contains(t, s.text("#refusal"), advice)
	s.visit("http://" + old.Host + "/wrong/")
	assert.Contains(t, s.text("body"), advice)
	s.visit(s.address)
	s.awaitText("article .state", "ready")
}
