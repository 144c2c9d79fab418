package daemon

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/config"
)

func TestTheDaemonLingersAfterAShellCallWhateverTheWindowsDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended atomic.Bool
		d := New(nil, new(config.Config), func() { ended.Store(true) })
		visit := func(w *window) {
			require.True(t, d.admit(w))
			d.leave(w)
		}
		visit(&window{shell: true})
		time.Sleep(time.Minute)
		visit(&window{})
		time.Sleep(call.ShellLinger - time.Minute - time.Second)
		assert.False(t, ended.Load())
		time.Sleep(2 * time.Second)
		assert.True(t, ended.Load())
	})
}
