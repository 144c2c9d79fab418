package supervisor

import (
	"context"
	"errors"
	"net/http"
	"time"

	"patchbay/internal/downstream"
)

const (
	maxMisses = 2
	// Timers stand still while a machine sleeps, so only a look at the wall
	// clock shows that it did. This is how often to look.
	clockCheck = 2 * time.Second
	// sleepThreshold is how late a timer must be for the delay to count as sleep.
	sleepThreshold = 2 * time.Second
)

var errHung = errors.New("stopped responding")

// health is what one link's monitor knows.
type health struct {
	*link
	heard    uint64
	misses   int
	lastMiss time.Time
	woke     time.Time // from the last sleep
	due      time.Time // of the next probe; zero for none
}

// watchHealth seals the connection of a server that misses twice in a row.
// A miss is a probe, or a call, that timed out while the server said nothing at all.
func (l *link) watchHealth(ctx context.Context) {
	h := health{link: l}
	h.alive()
	for h.misses < maxMisses {
		wait, began := clockCheck, h.wallClock()
		if !h.due.IsZero() {
			wait = min(wait, time.Until(h.due))
		}
		var silent time.Time
		select {
		case <-l.Broken():
			return
		case <-l.settingsChanged:
			h.postpone()
		case silent = <-l.silentCalls:
		case <-time.After(wait):
		}
		l.followLogin()
		if l.instance.settings.Load().HealthInterval == 0 {
			h.alive()
			continue
		}
		if h.slept(began, wait) {
			h.wake()
		}
		if !silent.IsZero() && !silent.Before(h.woke) {
			h.silence(silent)
		}
		if h.misses < maxMisses && !h.due.IsZero() && !time.Now().Before(h.due) {
			h.check(ctx)
		}
	}
	l.Seal(errHung)
}

// slept reports whether a wait took much longer by the wall clock than it was meant to.
func (h *health) slept(began time.Time, meant time.Duration) bool {
	return h.wallClock().Sub(began) > max(meant, 0)+sleepThreshold
}

func (h *health) wallClock() time.Time { return h.instance.opts.wallClock() }

// wake forgets what came before a sleep, and makes a probe due.
func (h *health) wake() {
	h.heard, h.misses, h.woke, h.due = h.Heard(), 0, time.Now(), time.Now()
}

func (h *health) alive() {
	h.heard, h.misses = h.Heard(), 0
	h.postpone()
}

func (h *health) postpone() {
	h.due = time.Time{}
	if interval := h.instance.settings.Load().HealthInterval; interval > 0 {
		h.due = time.Now().Add(interval)
	}
}

func (h *health) miss() {
	h.misses, h.lastMiss = h.misses+1, time.Now()
	h.Log.Warn("no sign of life", "misses", h.misses)
}

// silence counts a call that timed out. Calls that waited through the same silence are one miss.
func (h *health) silence(sent time.Time) {
	if h.Heard() != h.heard {
		h.alive()
	}
	if h.misses == 0 || !sent.Before(h.lastMiss) {
		h.miss()
	}
	h.due = time.Now()
}

func (h *health) check(ctx context.Context) {
	timeout := h.instance.settings.Load().HealthTimeout
	switch {
	case h.Heard() != h.heard:
		h.alive()
	case h.pause.Left() > 0:
		h.postpone()
	case h.Busy() || timeout == 0: // many servers handle one request at a time
		h.postpone()
	default:
		h.probe(ctx, timeout)
	}
}

func (h *health) probe(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := h.wallClock()
	pausedUntil := h.pause.Until()
	err := h.Probe(ctx)
	h.sealIfLoggedOut(err)
	switch {
	case h.Heard() != h.heard || refused(err):
		h.alive()
	case h.pause.Until().After(pausedUntil): // it has asked for a pause, which the probe may have waited for
		h.alive()
	case h.Err() != nil: // the connection has ended, for a cause of its own
		h.postpone()
	case h.slept(began, timeout):
		h.wake()
	default:
		h.miss()
		h.postpone()
	}
}

// refused reports whether a remote server itself turned a probe down, which proves life as well as an answer does.
// A probe that lacked a token counts too, since a new connection would lack it as well.
func refused(err error) bool {
	status, ok := errors.AsType[*downstream.StatusError](err)
	return ok && status.Code < http.StatusInternalServerError || downstream.Denied(err)
}
