package supervisor

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/observe/status"
)

// withRoomForTwo runs a test on three rigs that share a Quota.
func withRoomForTwo(t *testing.T, test func(t *testing.T, a, b, c *rig)) {
	synctest.Test(t, func(t *testing.T) {
		quota := new(Quota)
		quota.SetLimits(2, 0)
		rigs := []*rig{newRig(t), newRig(t), newRig(t)}
		for _, r := range rigs {
			r.options.Quota, r.options.Store.Dir = quota, t.TempDir()
			defer r.close()
		}
		test(t, rigs[0], rigs[1], rigs[2])
	})
}

// useInTurn calls each server, a second after the one before.
func useInTurn(t *testing.T, rigs ...*rig) {
	for _, r := range rigs {
		require.Equal(t, call.Answered, r.send(job{}).outcome())
		pass(time.Second)
	}
}

func TestAFullQuotaStopsTheLongestUnusedButNoneInUse(t *testing.T) {
	withRoomForTwo(t, func(t *testing.T, a, b, c *rig) {
		a.begin()
		b.begin()
		useInTurn(t, b, a)
		c.begin()
		assert.Equal(t, status.Idle, b.state())
		assert.Empty(t, b.live())

		short, long := a.send(job{Takes: time.Minute}), c.send(job{Takes: 2 * time.Minute})
		refused := b.send(job{})
		assert.Equal(t, call.NotDelivered, refused.outcome())
		assert.Contains(t, refused.text(), "all 2 instances that http.maxUserInstances allows are in use")

		assert.Equal(t, call.Answered, short.outcome())
		assert.Equal(t, call.Answered, b.send(job{}).outcome())
		assert.Equal(t, status.Idle, a.state())
		assert.Equal(t, call.Answered, long.outcome())
	})
}

func TestAQuotaCountsACallThatComesWhileTheCatalogIsBeingSaved(t *testing.T) {
	withRoomForTwo(t, func(t *testing.T, a, b, c *rig) {
		// Saving fails, and b's loop then waits in its warning until the log is read.
		b.options.Store.Dir = filepath.Join(t.TempDir(), "a-file")
		require.NoError(t, os.WriteFile(b.options.Store.Dir, nil, 0o600))
		unread, log := io.Pipe()
		b.options.Log = hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, Output: log})

		a.begin()
		b.begin()
		useInTurn(t, b, a)
		c.begin()
		require.NoError(t, unread.Close())

		assert.Equal(t, status.Idle, b.state())
		assert.Equal(t, status.Ready, a.state())
		assert.Equal(t, status.Ready, c.state())
	})
}
