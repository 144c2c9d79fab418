package instances

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/identity"
)

const issuer = "https://id.example"

func newTeamRig(t *testing.T) *rig {
	r := newRig(t, "")
	cfg, err := config.Parse("", []byte(`{http: {oidc: {issuer: "`+issuer+`", audience: x}},
		mcpServers: {a: {command: "${user:KEY}", scope: user}, b: {command: "${NOT_SET_ANYWHERE}"}}}`))
	require.NoError(t, err)
	r.Reload(cfg)
	r.BeginShared()
	time.Sleep(time.Minute)
	return r
}

func subject(name string) *call.Caller {
	return &call.Caller{Identity: identity.OfSubject(issuer, name)}
}

func TestOnePersonsComingAndFailingCostsTheOthersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTeamRig(t)
		r.Begin(subject("ann"))
		time.Sleep(time.Minute)
		main, anns := r.current.Load(), r.Scope(subject("ann"))

		bobs := r.Begin(subject("bob"))
		time.Sleep(time.Minute)
		assert.Same(t, main, r.current.Load())
		assert.Same(t, anns, r.Scope(subject("ann")))
		assert.NotSame(t, anns.Members[0].Instance, bobs.Members[0].Instance)
		assert.Same(t, anns.Members[1].Instance, bobs.Members[1].Instance)
	})
}

func TestNothingIsKeptOfAnIdentityThatHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTeamRig(t)
		first := r.Begin(subject("ann")).Members[0].Instance
		time.Sleep(userLinger - time.Second)
		assert.Same(t, first, r.Begin(subject("ann")).Members[0].Instance)
		time.Sleep(userLinger - time.Second)
		assert.Len(t, r.InstancesOf("a"), 1)

		time.Sleep(2 * time.Second)
		<-first.Ended()
		set := r.current.Load()
		assert.Empty(t, slices.Collect(set.users.all))
		for key := range set.userScopes.Range {
			t.Errorf("the scopes of %v are still kept", key)
		}
		assert.NotSame(t, first, r.Begin(subject("ann")).Members[0].Instance)
	})
}

func TestAnIdentityThatTheConfigLacksGetsNoInstance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTeamRig(t)
		removed := &call.Caller{Identity: identity.OfToken("ann", "secret")}
		r.Begin(removed)
		assert.Len(t, r.AwaitLists(t.Context(), removed).Instances, 1)
		assert.Empty(t, r.InstancesOf("a"))
	})
}
