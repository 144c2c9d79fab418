package redact

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheIndexFindsWhatASearchForEachSecretFinds(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		// With two letters, secrets begin alike, overlap and repeat.
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{6,9}`), 1, 12).Draw(t, "secrets")
		removed := rapid.IntRange(0, len(secrets)).Draw(t, "removed")
		text := rapid.StringMatching(`[ab]{0,30}`).Draw(t, "text") + strings.Join(secrets, "")
		var ix index
		ix.add(secrets)
		ix.remove(secrets[:removed])

		var want []span
		for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets[removed:]))) {
			for start := range text {
				if strings.HasPrefix(text[start:], secret) {
					want = append(want, span{start, start + len(secret)})
				}
			}
		}
		assert.ElementsMatch(t, want, ix.find(text))

		ix.remove(secrets[removed:])
		assert.Empty(t, ix.lengths)
		assert.Zero(t, *ix.sieve)
	})
}
