package invoke

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/config"
)

func TestAnAllowanceTakesABurstAndRecoversEvenly(t *testing.T) {
	table, now := newAllowances(), time.Now()
	ann := allowance{"token:ann", config.Rate{Count: 3, Per: time.Minute}}
	burst := func() {
		t.Helper()
		for range 3 {
			assert.Zero(t, table.take(ann, now))
		}
		assert.Equal(t, 20*time.Second, table.take(ann, now))
	}
	burst()
	assert.Equal(t, time.Second, table.take(ann, now.Add(19*time.Second)), "a refusal uses nothing up")
	assert.Zero(t, table.take(ann, now.Add(20*time.Second)))

	now = now.Add(time.Hour) // saves up no more than one period's calls
	burst()
	table.giveBack(ann)
	assert.Zero(t, table.take(ann, now))
	assert.Positive(t, table.take(ann, now))
}

func TestAFullTableKeepsTheIdentitiesThatStillCall(t *testing.T) {
	table, now := newAllowances(), time.Now()
	rate := config.Rate{Count: 1, Per: time.Hour}
	busy := allowance{"oidc:busy", rate}
	table.take(busy, now)
	for i := range maxAllowances + 1000 {
		table.take(allowance{"oidc:" + strconv.Itoa(i), rate}, now)
		if i%1000 == 0 {
			assert.Positive(t, table.take(busy, now))
		}
	}
	assert.Equal(t, maxAllowances, table.fullAt.Len())
}
