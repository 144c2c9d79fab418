package tick

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestChecksThatBeginApartFallTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now() // a whole second, on the fake clock
		time.Sleep(600 * time.Millisecond)
		early := After(time.Second)
		time.Sleep(800 * time.Millisecond)
		late := After(time.Second)
		assert.Equal(t, 2*time.Second, (<-early).Sub(start))
		assert.Equal(t, 2*time.Second, (<-late).Sub(start))

		time.Sleep(time.Millisecond) // as a check takes
		assert.Equal(t, 4*time.Second, (<-After(2 * time.Second)).Sub(start))
	})
}
