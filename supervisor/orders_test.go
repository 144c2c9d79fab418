package supervisor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/observe/status"
)

func TestAStopWinsOverAStartAndHoldsUntilTheNext(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.slowStarts(time.Minute)
		r.begin()
		starting, waiting := r.background(r.Start), r.send(job{})
		r.Stop()
		assert.Empty(t, r.live())
		assert.ErrorIs(t, <-starting, errStopped)
		assert.Equal(t, call.NotDelivered, waiting.outcome())

		r.Wake()
		r.relaunch()
		assert.Contains(t, r.send(job{}).text(), "has been stopped")
		pass(time.Hour)
		assert.Equal(t, status.Stopped, r.state())
		assert.Len(t, r.started(), 1)
		require.NoError(t, r.Start(r.ctx))
		assert.Equal(t, "fake+", r.process().spec.Command)
	})
}

func TestNothingStartsAfterAShutdown(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.shutDown()
		for range 50 { // the order races with the end of the loop
			r.create()
			assert.Error(t, r.Start(t.Context()))
			<-r.Ended()
		}
		assert.Empty(t, r.started())
	})
}

func TestARestartEndsCallsInFlightAndReportsItsOutcome(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		f := r.send(job{Takes: time.Minute})
		require.NoError(t, r.Restart(r.ctx))
		assert.Equal(t, call.Unknown, f.outcome())
		assert.Equal(t, 2, r.process().pid)
		r.breakStarts(true)
		assert.ErrorContains(t, r.Restart(r.ctx), "out of cheese")
	})
}

func TestAServerThatWasStartedBeforeBeginIsReplacedOnlyForAnotherAudience(t *testing.T) {
	for directory, pid := range map[string]int{"": 2, "/project": 3} {
		bubble(t, func(t *testing.T, r *rig) {
			r.create()
			require.NoError(t, r.Start(r.ctx))
			r.relaunch()
			assert.Equal(t, "fake+", r.process().spec.Command)
			r.Begin(nil, directory)
			assert.Equal(t, pid, r.process().pid)
		})
	}
}

func TestSettingsOutsideTheLaunchApplyWithoutARestart(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		r.settings.CallTimeout, r.settings.IdleTimeout = time.Second, time.Minute
		r.reconfigure()
		assert.Contains(t, r.send(job{Takes: time.Minute}).text(), "callTimeout (1s)")
		assertRestsAfter(t, r, time.Minute)
		assert.Len(t, r.started(), 1)
	})
}

func TestANewLaunchTakesNewCallsWhileTheOldOneDrains(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		old := r.send(job{Takes: time.Minute})
		r.relaunch()
		assert.Equal(t, call.Answered, r.send(job{}).outcome())
		assert.Len(t, r.live(), 2)
		assert.Equal(t, call.Answered, old.outcome())
		assert.Len(t, r.heardBy(r.process(), call.ToolsCall), 1)
		assert.Equal(t, "fake+", r.process().spec.Command)
	})
}

func TestACallWaitsForSettingsThatAreOnTheirWay(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		old := r.process()
		r.settings.Launch.Command, r.settings.CallTimeout = "other", time.Second
		finish := r.BeginReconfigure(new(r.settings))

		impatient := r.send(job{})
		assert.Equal(t, call.NotDelivered, impatient.outcome())
		assert.Equal(t, r.settings.ReadyWait, impatient.took)

		slow := r.send(job{Takes: time.Minute})
		finish()
		assert.Contains(t, slow.text(), "callTimeout (1s)")
		assert.Empty(t, r.heardBy(old, call.ToolsCall))
	})
}

func TestAStopEndsAServerThatIsDraining(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		f := r.send(job{Takes: time.Minute})
		r.relaunch()
		r.Stop()
		assert.Empty(t, r.live())
		assert.Equal(t, call.Unknown, f.outcome())
	})
}

func TestAStartIsAnsweredAcrossANewLaunchOfALazyServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.Lazy = true
		r.begin()
		first := r.settings.Launch
		r.slowStarts(10 * time.Second)
		r.relaunch()
		starting := r.background(r.Start)
		r.settings.Launch = first // whose catalog is saved
		r.reconfigure()
		pass(15 * time.Second)
		require.Len(t, starting, 1)
		assert.NoError(t, <-starting)
	})
}

func TestNewRestartSettingsApplyToAServerThatIsDown(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxRestarts = 0
		r.fail()
		r.breakStarts(false)
		r.settings.MaxRestarts = -1
		r.reconfigure()
		assert.Equal(t, status.Ready, r.state())

		r.crash()
		r.settings.Restart = false
		r.reconfigure()
		pass(time.Minute)
		assert.Equal(t, status.Idle, r.state())
	})
}

func TestARetiredServerFinishesItsCallsAndTakesNoMore(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		f := r.send(job{Takes: time.Minute})
		r.Retire()
		assert.Equal(t, call.NotDelivered, r.send(job{}).outcome())
		assert.ErrorIs(t, r.Start(r.ctx), errStopped)
		assert.Len(t, r.live(), 1, "an order does not wait for the calls")
		<-r.Ended()
		assert.Equal(t, call.Answered, f.outcome())
		assert.Empty(t, r.live())
	})
}

func TestAShutdownDoesNotWaitForARetiredServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		f := r.send(job{Takes: time.Minute})
		r.Retire()
		r.shutDown()
		assert.Equal(t, call.Unknown, f.outcome())
	})
}
