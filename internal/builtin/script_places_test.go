package builtin

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/identity"
)

func TestScriptsAtOnceAreBoundedForEachCallerAndInAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var places scriptPlaces
		var leave func()
		enters := func(name string) bool {
			left, ok := places.enter(t.Context(), identity.OfToken(name, "secret"))
			if ok {
				leave = left
			}
			return ok
		}
		for _, name := range []string{"ada", "bob"} {
			for range maxScriptsEach {
				require.True(t, enters(name))
			}
			assert.False(t, enters(name))
		}
		assert.False(t, enters("cy"))
		time.AfterFunc(placeWait/2, leave)
		assert.True(t, enters("cy"))
	})
}
