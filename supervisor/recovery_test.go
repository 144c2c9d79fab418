package supervisor

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/observe/status"
)

func TestTheDelayDoublesToMaxBackoffAndAttemptsNeverEnd(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.Launch.Protocol = "legacy" // so that an attempt is one process
		r.breakStarts(true)
		r.begin()
		pass(time.Hour)
		gaps, want := r.gaps(), 200*time.Millisecond
		assert.Zero(t, gaps[0])
		for _, gap := range gaps[1:] {
			assert.InEpsilon(t, want, gap, 0.21)
			assert.LessOrEqual(t, gap, 30*time.Second)
			want = min(2*want, 30*time.Second)
		}
		assert.Greater(t, len(gaps), 120)
		assert.Equal(t, len(gaps), r.Status().Restarts)
	})
}

func TestFailuresAreForgivenOnlyAfterTenSecondsOfBeingReady(t *testing.T) {
	for uptime, want := range map[time.Duration]status.State{
		9999 * time.Millisecond: status.Restarting, 10 * time.Second: status.Ready,
	} {
		bubble(t, func(t *testing.T, r *rig) {
			r.begin()
			r.crash()
			require.Equal(t, status.Ready, r.state(), "the first restart is immediate")
			pass(uptime)
			r.crash()
			assert.Equal(t, want, r.state())
		})
	}
}

func TestAServerFailsAtTheFifthFailureAndReturnsByItself(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		for range 4 {
			r.crash()
			require.True(t, r.state().Offered())
			require.Equal(t, []string{"work"}, r.names(catalog.Tools))
			pass(time.Second)
		}
		r.crash()
		assert.Equal(t, status.Failed, r.state())
		assert.Equal(t, "exited with status 1", r.Status().LastError)
		pass(2 * time.Second)
		assert.Equal(t, status.Ready, r.state())
	})
}

func TestACallWaitsForARestartUntilTheServerHasFailed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.breakStarts(true)
		r.begin()
		f := r.send(job{})
		assert.Equal(t, call.NotDelivered, f.outcome())
		assert.Contains(t, f.text(), "out of cheese")
		assert.Equal(t, status.Failed, r.state())
		assert.Zero(t, time.Since(r.Status().Since))
	})
}

func TestCallsPromptOneAttemptASecondAtAFailedServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.fail()
		before := r.Status().Restarts
		for range 10 {
			assert.Equal(t, call.NotDelivered, r.send(job{}).outcome())
			pass(100 * time.Millisecond)
		}
		assert.Equal(t, before+1, r.Status().Restarts)
		r.breakStarts(false)
		f := r.send(job{})
		assert.Equal(t, call.Answered, f.outcome())
		assert.Zero(t, f.took)
	})
}

func TestCallsThatCrashAFailedServerPromptOneAttemptASecondToo(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.fail()
		r.breakStarts(false)
		before := r.Status().Restarts
		assert.Equal(t, call.Unknown, r.send(job{Then: "crash"}).outcome())
		assert.Equal(t, call.NotDelivered, r.send(job{Then: "crash"}).outcome())
		assert.Equal(t, before+1, r.Status().Restarts)
	})
}

func TestWithoutRestartAServerStartsOnlyForACall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.Restart = false
		r.begin()
		r.crash()
		pass(time.Hour)
		assert.Equal(t, status.Idle, r.state())
		assert.Len(t, r.started(), 1)
		assert.Equal(t, call.Answered, r.send(job{}).outcome())

		r.breakStarts(true)
		r.crash()
		assert.Equal(t, call.NotDelivered, r.send(job{}).outcome())
		assert.Equal(t, status.Failed, r.state())
	})
}

func TestMaxRestartsEndsTheAttemptsButNotThoseForACall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxRestarts = 2
		r.fail()
		r.breakStarts(false)
		pass(time.Hour)
		assert.Equal(t, status.Failed, r.state())
		assert.Equal(t, 2, r.Status().Restarts)
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
	})
}

func TestAStartIsEndedAtStartTimeoutAndTriedAgain(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.slowStarts(time.Hour)
		r.begin()
		r.slowStarts(0)
		pass(2*time.Minute - time.Millisecond)
		assert.Equal(t, status.Starting, r.state())
		pass(time.Millisecond + stopTime)
		assert.Equal(t, status.Ready, r.state())
		assert.Contains(t, r.Status().LastError, "startTimeout (2m0s)")
		assert.Equal(t, 2, r.process().pid)
	})
}

func TestTooFewToolsIsAFailedStartThatSavesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MinTools = 2
		r.begin()
		assert.Equal(t, status.Restarting, r.state())
		assert.Equal(t, "lists 1 tools, and minTools is 2", r.Status().LastError)
		assert.Nil(t, r.Status().Catalog)
		assert.Empty(t, r.live())
		r.behave(func(s *script) { s.tools = []string{"work", "play"} })
		pass(time.Second)
		assert.Equal(t, status.Ready, r.state())
	})
}

func TestAProblemInTheSettingsFailsAServerUntilItIsMended(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.Problem = errors.New("TOKEN is not set")
		r.begin()
		assert.Equal(t, status.Failed, r.state())
		assert.Contains(t, r.send(job{}).text(), "TOKEN is not set")
		assert.Empty(t, r.started())
		r.settings.Problem = nil
		r.reconfigure()
		assert.Equal(t, status.Ready, r.state())
	})
}
