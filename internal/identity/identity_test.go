package identity

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Logins are filed under the keys, so another formula would log everybody out.
func TestKeysNeverChange(t *testing.T) {
	assert.Equal(t, Identity{"token:ada", "2b8837ba182e01ab5ecc9b7d"}, OfToken("ada", "secret"))
	assert.Equal(t, Identity{"oidc:ada", "66cc83c024d8f45087951891"}, OfSubject("https://id.example", "ada"))
}

func TestPeopleOfOneNameDiffer(t *testing.T) {
	keys := map[string]bool{}
	for _, id := range []Identity{
		{}, OfToken("ada", "one"), OfToken("ada", "two"), OfSubject("one", "ada"), OfSubject("two", "ada"),
		OfToken("adao", "ne"),
	} {
		assert.False(t, keys[id.Key], id)
		keys[id.Key] = true
	}
	assert.True(t, OfSubject("one", "ada").IsFrom("one"))
	assert.False(t, OfSubject("one", "ada").IsFrom("two"))
	assert.False(t, OfToken("ada", "one").IsFrom("one"))
}
