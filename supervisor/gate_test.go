package supervisor

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

func from(client string) func(*call.Call) {
	return func(c *call.Call) { c.Caller.Identity.Name = client }
}

// order returns the calls as they reached the server, each by its place among those sent.
func order(r *rig) (ids []int) {
	for _, m := range r.received(call.ToolsCall) {
		ids = append(ids, m.Params.Arguments.ID)
	}
	return ids
}

func TestClientsTakeTurns(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxConcurrent = 1
		r.begin()
		for _, client := range []string{"ann", "ann", "ann", "ann", "bob", "bob", "cy"} {
			r.send(job{Takes: time.Second}, from(client))
		}
		for arrived := 1; arrived <= 7; arrived++ {
			require.Len(t, r.received(call.ToolsCall), arrived)
			pass(time.Second)
		}
		assert.Equal(t, []int{1, 2, 5, 7, 3, 6, 4}, order(r))
	})
}

func TestACallThatLeavesTheQueueIsNotDeliveredAndCostsNoPlace(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxConcurrent = 1
		r.begin()
		r.send(job{Takes: 6 * time.Minute, Progress: time.Minute})
		cancelled, outwaited := r.send(job{}), r.send(job{})
		cancelled.cancel()
		assert.Equal(t, call.NotDelivered, cancelled.outcome())
		assert.Equal(t, call.NotDelivered, outwaited.outcome())
		assert.Equal(t, 5*time.Minute, outwaited.took)
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
		assert.Len(t, r.received(call.ToolsCall), 2)
	})
}

func TestTheQueuedCallsOfAClientThatIsBehindGiveWayUntilItCatchesUp(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxConcurrent = 1
		r.begin()
		caughtUp := make(chan struct{})
		deaf := &call.Session{Behind: func() <-chan struct{} {
			select {
			case <-caughtUp:
				return nil
			default:
				return caughtUp
			}
		}}
		fromDeaf := func(c *call.Call) { c.Caller.Session = deaf }
		r.send(job{Takes: time.Second})
		outwaited := r.send(job{}, fromDeaf)
		assert.Equal(t, call.Answered, r.send(job{}, from("ann")).outcome())
		pass(4 * time.Minute)
		for range 3 {
			r.send(job{Takes: time.Second}, fromDeaf)
		}
		assert.Equal(t, call.NotDelivered, outwaited.outcome())

		close(caughtUp)
		pass(time.Minute)
		assert.Equal(t, []int{1, 3, 4, 5, 6}, order(r))
	})
}

func TestRaisingMaxConcurrentAdmitsWaitingCalls(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxConcurrent = 1
		r.begin()
		for range 4 {
			r.send(job{Takes: time.Minute})
		}
		r.settings.MaxConcurrent = 3
		r.reconfigure()
		assert.Len(t, r.received(call.ToolsCall), 3)
	})
}

func TestTheQueueIsBounded(t *testing.T) {
	for name, test := range map[string]struct{ size, each, all int }{
		"calls": {size: 1, each: 1024, all: 8192},
		"bytes": {size: 16 << 20, each: 4, all: 16},
	} {
		t.Run(name, func(t *testing.T) {
			g := gate{limit: 1, running: 1}
			params := wire.Object{wire.Field("arguments", make(wire.Value, test.size))}
			fill := func(client int) (queued int) {
				for ; ; queued++ {
					caller := &call.Caller{Identity: identity.Identity{Name: strconv.Itoa(client)}}
					if _, _, err := g.join(&call.Call{Params: params, Caller: caller}); err != nil {
						require.ErrorIs(t, err, errQueueFull)
						return queued
					}
				}
			}
			clients := test.all / test.each
			for client := range clients {
				assert.Equal(t, test.each, fill(client))
			}
			assert.Zero(t, fill(clients))
			g.leave()
			assert.Equal(t, 1, fill(clients))
		})
	}
}

func TestTheRateLimitRefusesAtOnceAndSurvivesAReload(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.RateLimit = config.Rate{Count: 2, Per: time.Second}
		r.begin()
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
		r.reconfigure()
		refused := r.send(job{})
		assert.Equal(t, call.NotDelivered, refused.outcome())
		assert.Contains(t, refused.text(), "rateLimit")
		assert.Zero(t, refused.took)
		pass(500 * time.Millisecond)
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
		assert.Equal(t, call.NotDelivered, r.send(job{}).outcome())
	})
}
