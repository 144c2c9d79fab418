package supervisor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
	"patchbay/internal/observe/status"
)

func TestTheKeychainIsAskedLessAndLessOften(t *testing.T) {
	// The name is refused before any keychain is asked.
	c, err := config.Parse("", []byte("mcpServers: {a: {command: '${keyring:no name}'}}"))
	require.NoError(t, err)
	bubble(t, func(t *testing.T, r *rig) {
		r.settings = *c.Servers[0]
		r.begin()
		assert.Equal(t, status.Failed, r.state())
		assert.True(t, r.Status().LacksSecret)
		for before, seconds := range []time.Duration{30, 60, 120, 240, 480, 960, 1920, 3600, 3600} {
			pass(seconds*time.Second - time.Millisecond)
			assert.Equal(t, before, r.Status().Restarts)
			pass(time.Millisecond)
			assert.Equal(t, before+1, r.Status().Restarts)
		}
	})
}
