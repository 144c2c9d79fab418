package oauth

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/identity"
	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
)

var (
	ada = identity.OfToken("ada", "sample-token-for-ada-only")
	ben = identity.OfToken("ben", "sample-token-for-ben-only")
)

// releasedAccount returns somebody's login to "wiki", in a copy of the state that a release wrote.
func releasedAccount(t *testing.T, release string, who identity.Identity) *Account {
	store := Store{StateDir: t.TempDir(), Redactor: new(redact.Redactor)}
	require.NoError(t, os.CopyFS(store.StateDir, os.DirFS("../../../testdata/"+release+"/state")))
	launch := config.Launch{URL: "http://127.0.0.1:8765/mcp", Identity: who}
	return store.Account(&config.Server{Name: "wiki", Launch: launch})
}

func textOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestAReleasedLoginLoadsWhole(t *testing.T) {
	for _, a := range []*Account{
		releasedAccount(t, "0.1.0", identity.Identity{}),
		releasedAccount(t, "0.2.0", identity.Identity{}),
		releasedAccount(t, "0.2.0", ada),
	} {
		sample := textOf(t, a.file.path())
		token, err := a.Token(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "sample-access-token", token)
		for _, secret := range []string{token, "sample-refresh-token", "sample-secret"} {
			assert.Equal(t, "[redacted]", a.store.Redactor.Hide(secret))
		}

		saved, err := a.load()
		require.NoError(t, err)
		require.NoError(t, a.file.saveLocked(saved))
		assert.JSONEq(t, sample, textOf(t, a.file.path()), "every member is still understood")
	}
}

func TestAReleasedChallengeLoadsWhole(t *testing.T) {
	assert.Equal(t, challenge{Scope: "write"}, releasedAccount(t, "0.2.0", ada).file.notedChallenge())
}

func TestAReleasedPendingLoginLoadsWholeAndCanBeConfirmed(t *testing.T) {
	a := releasedAccount(t, "0.2.0", ben)
	sample := textOf(t, a.pendingPath())
	var p pendingLogin
	require.NoError(t, json.Unmarshal([]byte(sample), &p))
	require.NoError(t, a.savePendingLocked(p))
	assert.JSONEq(t, sample, textOf(t, a.pendingPath()), "every member is still understood")

	p.ExpiresAt = time.Now().Add(PendingLife)
	require.NoError(t, a.savePendingLocked(p))
	require.NoError(t, a.Confirm(t.Context(), p.Code))
	token, err := a.Token(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "sample-access-token", token)
}

// Replicas of two releases share the state directory during an upgrade.
func TestTheFilesOfALaterReleaseAreLeftAlone(t *testing.T) {
	const later = `{"format": 2, "server": {}, "latest": []}`
	r := newRig(t)
	r.become("ann", t.TempDir())
	paths := []string{r.file.path(), r.file.challengePath(), r.pendingPath()}
	for _, path := range paths {
		require.NoError(t, state.Write(path, []byte(later)))
	}

	_, tokenErr := r.Token(t.Context())
	_, inviteErr := r.Invite(t.Context(), teamCallback)
	_, linkErr := r.store.Invitation(r.file.digest + "-ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	_, answerErr := r.Answer(t.Context(), nil)
	for _, err := range []error{tokenErr, inviteErr, linkErr, answerErr, r.Confirm(t.Context(), "AAAA-AAAA")} {
		assert.ErrorContains(t, err, "newer patchbay")
	}
	r.file.noteChallenge(challenge{Scope: "read"})
	for _, path := range paths {
		assert.Equal(t, later, textOf(t, path), filepath.Base(path))
	}

	require.NoError(t, os.Remove(r.file.path()))
	_, err := r.Invite(t.Context(), teamCallback)
	assert.ErrorIs(t, err, errNewerPending)

	require.NoError(t, os.Chtimes(r.pendingPath(), time.Time{}, time.Now().Add(-PendingLife-time.Second)))
	_, err = r.Invite(t.Context(), teamCallback)
	assert.NoError(t, err, "a login that nobody has finished does not block the next for good")
}

func TestANewLoginDoesNotReplaceThatOfALaterRelease(t *testing.T) {
	const later = `{"format": 2}`
	for name, logIn := range map[string]func(r *rig, upgrade func()) error{
		"in a terminal": func(r *rig, upgrade func()) error {
			upgrade()
			pages, err := r.login()
			assert.Empty(r, pages, "nobody is sent to the browser in vain")
			return err
		},
		"while the browser is open": func(r *rig, upgrade func()) error {
			_, err := r.login(func(url.Values) { upgrade() })
			return err
		},
		"as a machine": func(r *rig, upgrade func()) error {
			r.Machine, r.ClientID, r.ClientSecret = true, oauthtest.ClientID, oauthtest.ClientSecret
			upgrade()
			return r.Login(r.Context(), Person{})
		},
		"by a link": func(r *rig, upgrade func()) error {
			upgrade()
			_, err := r.Invite(r.Context(), teamCallback)
			return err
		},
		"by a link that is older": func(r *rig, upgrade func()) error {
			code := r.awaitCode()
			upgrade()
			return r.Confirm(r.Context(), code)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			err := logIn(r, func() { require.NoError(t, state.Write(r.file.path(), []byte(later))) })
			assert.ErrorContains(t, err, r.file.path()+" is from a newer patchbay")
			assert.Equal(t, later, textOf(t, r.file.path()))
		})
	}
}

func TestLoggingOutOfALaterReleasesLoginSaysThatItsTokensAreNotRevoked(t *testing.T) {
	r := newRig(t)
	require.NoError(t, state.Write(r.file.path(), []byte(`{"format": 2}`)))
	had, err := r.Logout(t.Context())
	assert.True(t, had)
	assert.ErrorIs(t, err, ErrNotRevoked)
	assert.ErrorContains(t, err, "newer patchbay")
	assert.NoFileExists(t, r.file.path())
}
