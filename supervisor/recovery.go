package supervisor

import (
	"cmp"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"patchbay/internal/downstream"
	"patchbay/internal/observe/status"
)

const (
	firstDelay = 200 * time.Millisecond
	// stableAfter is how long a server must stay ready for its failures to stop counting.
	stableAfter = 10 * time.Second
	// failedAfter is how many failures in a row withdraw a server's tools.
	failedAfter = 5
	// coolDown spaces the attempts that calls start at a failed server.
	coolDown = time.Second
)

// onBroken handles a connection that broke without being asked to.
func (l *loop) onBroken() {
	link := l.next.link
	cause := link.Err()
	if errors.Is(cause, errHung) {
		link.Abort(cause)
	}
	l.disconnect()
	if time.Since(l.next.Since) >= stableAfter {
		l.resetFailures()
	}
	if errors.Is(cause, errLoginChanged) {
		l.launch(status.Starting)
		return
	}
	if errors.Is(cause, downstream.ErrSessionExpired) && (link.served.Load() || l.failures == 0) {
		// Servers expire sessions as a matter of course. Only one that keeps none is failing.
		if !link.served.Load() {
			l.failures++
		}
		l.launch(status.Starting)
		return
	}
	l.recordFailure(link.explain(cause), link, true)
}

// recordFailure counts a failure. A missing login or a full Quota does not count, since no restart would help.
func (l *loop) recordFailure(cause error, link *link, wasReady bool) {
	if needsLogin(cause) {
		l.awaitLogin(cause, link)
		return
	}
	if _, noRoom := errors.AsType[*noRoomError](cause); noRoom {
		l.next.Falls++
		l.next.LastError, l.next.noRoom = cause.Error(), true
		l.opts.Log.Warn(l.next.LastError)
		l.publish(status.Idle)
		return
	}
	l.failures++
	l.noteSecretFailure(cause)
	l.noteFall(cause)
	l.opts.Log.Warn("failure", "cause", l.next.Cause(), "in_a_row", l.failures)
	l.planRecovery(wasReady)
}

// noteFall puts why the server went down, or did not come up, in its status and its journal.
func (l *loop) noteFall(cause error) {
	l.next.Falls++
	l.next.LastError = l.opts.Redactor.Clean(cause.Error())
	l.journal.Note("The server " + l.next.Cause())
}

// planRecovery shows the state that the failures so far lead to, and sets the timer for the next attempt, if any.
func (l *loop) planRecovery(wasReady bool) {
	l.timer.Stop()
	settings := l.settings.Load()
	exhausted := settings.MaxRestarts >= 0 && l.failures > settings.MaxRestarts
	again := settings.Restart && !exhausted && settings.Problem == nil
	switch {
	case l.failures >= failedAfter || l.secretFailures > 0 || exhausted || !again && !wasReady:
		l.publish(status.Failed)
	case again:
		l.publish(status.Restarting)
	default:
		l.publish(status.Idle)
	}
	if again {
		l.timer.Reset(max(l.retryDelay(settings.MaxBackoff), l.pause.Load().Left()))
	}
}

// retryDelay returns the wait before the next attempt.
func (l *loop) retryDelay(maxBackoff time.Duration) time.Duration {
	if l.secretFailures > 0 {
		return secretRetryDelay(maxBackoff, l.secretFailures)
	}
	if l.failures == 1 {
		return 0
	}
	l.delays.MaxInterval = cmp.Or(maxBackoff, time.Hour)
	return min(l.delays.NextBackOff(), l.delays.MaxInterval)
}

func (l *loop) resetFailures() {
	l.failures, l.secretFailures = 0, 0
	l.next.coolDownUntil = time.Time{}
	l.delays = backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstDelay), backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.2), backoff.WithMaxElapsedTime(0))
}
