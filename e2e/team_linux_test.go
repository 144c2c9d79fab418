package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachIdentityHasItsOwnPrivateHome(t *testing.T) {
	each(t, []string{"user", "session"}, assertHomesArePersonal)
}

func assertHomesArePersonal(t *testing.T, r *rig, scope string) {
	s := r.confined("a")
	r.set("a", object{"scope": scope})
	homeOf := func(name, url string) string { return reach(r.as(name, url, modern), s).Env["HOME"] }
	r.admit(tokenOf("ann"), tokenOf("bob"))
	url := r.listen()
	anns := homeOf("ann", url)
	assert.NotEqual(t, anns, homeOf("bob", url))
	assert.Equal(t, anns, homeOf("ann", r.listen()))

	r.admit(object{"name": "ann", "token": secretOf("successor")})
	assert.NotEqual(t, anns, homeOf("successor", r.listen()))
}
