package supervisor

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/downstream"
)

func TestOnlyCallsThatADeadServerNeverReadGoToItsSuccessor(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		read := r.send(job{Then: "hang"})
		inPipe, halfInPipe, queued := r.send(job{}), r.send(job{Padding: overflowing}), r.send(job{})
		r.crash()
		assert.Equal(t, call.Unknown, read.outcome())
		for _, f := range []*flight{inPipe, halfInPipe, queued} {
			assert.Equal(t, call.Answered, f.outcome())
		}
		assert.Len(t, r.heardBy(r.process(), call.ToolsCall), 3)
	})
}

func TestACancelledCallIsNotDeliveredOnlyIfItCanBeHeldBack(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		r.process().hang()
		written, queued := r.send(job{Padding: overflowing}), r.send(job{})
		written.cancel()
		queued.cancel()
		assert.Equal(t, call.Unknown, written.outcome())
		assert.Equal(t, call.NotDelivered, queued.outcome())
		r.process().thaw()
		pass(time.Second)
		assert.Equal(t, 1, r.deliveries(written.id))
		assert.Zero(t, r.deliveries(queued.id))
	})
}

func TestACallWaitsNoLongerThanReadyWait(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.slowStarts(30 * time.Second)
		r.begin()
		early := r.send(job{})
		assert.Equal(t, call.NotDelivered, early.outcome())
		assert.Equal(t, 20*time.Second, early.took)
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
		assert.Zero(t, r.deliveries(early.id))
	})
}

func TestTimeInTheQueueOfAReadyServerIsNotPartOfReadyWait(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxConcurrent = 1
		r.begin()
		r.slowStarts(15 * time.Second)
		r.send(job{Takes: time.Minute, Then: "crash"})
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
	})
}

func TestTheLimitsOfACall(t *testing.T) {
	for name, test := range map[string]struct {
		job      job
		thinking time.Duration
		took     time.Duration
		limit    string
	}{
		"silence":  {job: job{Takes: 6 * time.Minute}, took: 5 * time.Minute, limit: "callTimeout"},
		"progress": {job: job{Takes: 30 * time.Minute, Progress: 4 * time.Minute}, took: 30 * time.Minute},
		"endless progress": {
			job: job{Takes: 2 * time.Hour, Progress: 4 * time.Minute}, took: time.Hour, limit: "maxCallTime",
		},
		"question": {
			job: job{Asks: true, Takes: 4 * time.Minute}, thinking: 22 * time.Minute, took: 26 * time.Minute,
		},
		"silence after answer": {
			job: job{Asks: true, Takes: time.Hour}, thinking: 22 * time.Minute, took: 27 * time.Minute, limit: "callTimeout",
		},
		"no answer": {job: job{Asks: true}, thinking: 2 * time.Hour, took: time.Hour, limit: "maxCallTime"},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.begin()
				f := r.send(test.job, func(c *call.Call) { c.Peer = person{test.thinking} })
				if test.limit == "" {
					assert.Equal(t, call.Answered, f.outcome())
				} else {
					assert.Equal(t, call.Unknown, f.outcome())
					assert.Contains(t, f.text(), test.limit)
				}
				assert.Equal(t, test.took, f.took)
			})
		})
	}
}

func TestATimeoutCancelsOneCallAndLeavesTheRest(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		slow, steady := r.send(job{Takes: time.Hour}), r.send(job{Takes: 20 * time.Minute, Progress: time.Minute})
		assert.Equal(t, call.Unknown, slow.outcome())
		assert.Equal(t, call.Answered, steady.outcome())
		assert.Len(t, r.received(call.Cancelled), 1)
		assert.Len(t, r.started(), 1)
	})
}

func TestACallDoesNotInheritTheRefusalThatEndedItsConnection(t *testing.T) {
	for name, refusal := range map[string]error{
		"login":   &downstream.Denial{Cause: errors.New("answered HTTP 401 to another call")},
		"session": downstream.ErrSessionExpired,
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.begin()
				var d Delivery
				defer d.End()
				c := r.newCall(job{})
				for range 2 {
					require.NoError(t, d.Await(r.ctx, r.Instance, c))
					d.link.Seal(refusal)
					_, again := d.Send(r.ctx, c)
					require.True(t, again)
				}
				require.NoError(t, d.Await(r.ctx, r.Instance, c))
				reply, _ := d.Send(r.ctx, c)
				assert.Equal(t, call.Answered, reply.Outcome)
				assert.Len(t, r.received(call.ToolsCall), 1)
			})
		})
	}
}
