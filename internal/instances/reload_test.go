package instances

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/supervisor"
)

func TestACallRoutedByANewConfigMeetsOnlyItsLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		r.load(`a: {command: "${OLD_VARIABLE}", args: [old]}`)
		caller, _ := r.admit()

		// At this hook the new config is in effect, and the instance has not had its order yet.
		outcome := make(chan error, 1)
		r.opts.OnReload = func(*config.Config) {
			go func() {
				var delivery supervisor.Delivery
				defer delivery.End()
				outcome <- delivery.Await(t.Context(), r.View(caller).Instances[0], &call.Call{Caller: caller})
			}()
			synctest.Wait()
		}
		r.load(`a: {command: "${NEW_VARIABLE}", args: [new]}`)
		assert.ErrorContains(t, <-outcome, "NEW_VARIABLE")
	})
}
