package oauth

import (
	"net/url"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/identity"
	"patchbay/internal/state/disktest"
)

const teamCallback = "https://mcp.example/mcp/login/callback"

// become makes the rig's account that of a person, with the state in dir.
func (r *rig) become(name, dir string) {
	r.store.StateDir, r.server.Launch.Identity = dir, identity.OfToken(name, "secret")
	r.Account = r.store.Account(r.server)
}

// awaitCode takes a login by link as far as the code that the browser shows.
func (r *rig) awaitCode() string {
	id, err := r.Invite(r.Context(), teamCallback)
	require.NoError(r, err)
	invitation, err := r.store.Invitation(id)
	require.NoError(r, err)
	address, err := oauthtest.Agree(invitation.Page)
	require.NoError(r, err)
	callback, err := url.Parse(address)
	require.NoError(r, err)
	code, err := r.Answer(r.Context(), callback.Query())
	require.NoError(r, err)
	return code
}

func TestTokensThatNobodyConfirmsAreRemoved(t *testing.T) {
	r := newRig(t)
	r.become("ann", t.TempDir())
	code := r.awaitCode()
	assert.Empty(t, r.token())
	assert.True(t, r.store.PrunePending())

	require.NoError(t, os.Chtimes(r.pendingPath(), time.Time{}, time.Now().Add(-PendingLife-time.Second)))
	assert.False(t, r.store.PrunePending())
	assert.NoFileExists(t, r.pendingPath())
	assert.ErrorIs(t, r.Confirm(r.Context(), code), ErrNoPending)
}

func TestPendingLoginsAreBounded(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.become("ann", dir)
	r.awaitCode()
	for i := range maxPending - 1 {
		require.NoError(t, os.WriteFile(r.store.pendingPath(strconv.Itoa(i)), nil, 0o600))
	}
	assert.NoError(t, r.Confirm(r.Context(), r.awaitCode()), "a new one takes the place of her last")
	r.awaitCode()

	r.become("bob", dir)
	_, err := r.Invite(r.Context(), teamCallback)
	assert.ErrorIs(t, err, errTooManyPending)
}

func TestAFullDiskLosesNoCodeAndAllowsNoMoreGuesses(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		r := newRig(t)
		r.become("ann", disk.Dir)
		code := r.awaitCode()
		disk.Fill()
		assert.ErrorContains(t, r.Confirm(r.Context(), code), "cannot save the login")
		assert.FileExists(t, r.pendingPath())
		assert.ErrorIs(t, r.Confirm(r.Context(), "AAAA-AAAA"), errTooManyCodes)
	})
}
