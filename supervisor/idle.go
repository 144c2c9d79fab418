package supervisor

import (
	"cmp"
	"time"

	"patchbay/internal/observe/status"
)

// warmUpLinger is how long a lazy server that started only to be listed waits for a call.
const warmUpLinger = 30 * time.Second

// watchIdleness stops a ready server if it has been idle long enough,
// and otherwise sets the timer for the next look.
func (l *loop) watchIdleness() {
	l.timer.Stop()
	var due bool
	// With the gate closed, no call can reach the server between the look and the seal.
	l.gate.whileClosed(func(lastCall time.Time) {
		settings := l.settings.Load()
		timeout := settings.IdleTimeout
		if l.warmUp && settings.Lazy && lastCall.IsZero() {
			timeout = cmp.Or(timeout, warmUpLinger)
		}
		if timeout == 0 {
			return
		}
		left := timeout - min(time.Since(lastCall), time.Since(l.interests.lastHeld()), time.Since(l.next.Since))
		due = left <= 0
		if due {
			l.next.link.Seal(errRetired)
		} else {
			l.timer.Reset(left)
		}
	})
	if due {
		l.becomeIdle()
	}
}

// rest stops the server now, unless a call is running or somebody waits for its start.
func (l *loop) rest() {
	busy := false
	l.gate.whileClosed(func(time.Time) {
		busy = l.gate.running > 0
		if !busy && l.next.link != nil {
			l.next.link.Seal(errRetired)
		}
	})
	if !busy && len(l.waiters) == 0 && l.next.State.Offered() {
		l.becomeIdle()
	}
}

func (l *loop) becomeIdle() {
	l.disconnect()
	l.resetFailures()
	l.publish(status.Idle)
}
