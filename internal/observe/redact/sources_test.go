package redact

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAReplacedSecretStaysHiddenForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRedactor("permanent")
		r.Replace("login", "token-1", "client-secret")
		r.Replace("ended login", "last-token")
		r.Replace("config", "api-key", "token-2")
		time.Sleep(24 * time.Hour)
		r.Replace("login", "token-2", "client-secret")
		r.Replace("ended login")

		time.Sleep(retiredLife)
		r.Replace("login", "token-3", "client-secret")
		assert.Equal(t, "[redacted] [redacted]", r.Hide("token-1 last-token"))

		time.Sleep(retiredLife + time.Second)
		r.Replace("login", "token-4", "client-secret")
		known := slices.Sorted(maps.Keys(r.index.uses))
		assert.Equal(t, []string{"api-key", "client-secret", "permanent", "token-2", "token-3", "token-4"}, known)
		assert.Len(t, r.sources, 2)
	})
}

func TestFastReplacementsAreBoundedAndCostOtherSourcesNothing(t *testing.T) {
	var r Redactor
	r.Replace("config", "old-key")
	r.Replace("config", "new-key")
	for n := range 200 {
		r.Replace("login", fmt.Sprintf("token-%03d", n))
	}
	assert.Len(t, r.index.uses, 2+1+maxRetired)
	assert.Equal(t, "[redacted] [redacted] [redacted] token-000", r.Hide("old-key token-199 token-198 token-000"))
}
