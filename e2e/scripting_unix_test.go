//go:build unix

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

func TestADrainLetsAScriptMakeItsLaterCalls(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.settings["scripts"] = true
		r.settings["http"] = object{"drainTimeout": "1h"}
		s := r.child("a", legacy, inReach)
		p := r.serve("--http", "127.0.0.1:0")
		pending := beginScript(r.dial(p.url(), era), `await tools.call("a__hold"); return tools.call("a__echo")`)
		held := s.AwaitCall("hold")

		r.beginDrain(p)
		held.Reply(mcptest.Text("go on"))
		assert.Equal(t, []string{"a__hold ok", "a__echo ok"}, innerCalls(pending.Wait()))
		assert.Zero(t, p.wait())
	})
}
