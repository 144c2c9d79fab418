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

// A healthMonitor decides whether the server of one link has stopped responding.
type healthMonitor struct {
	link     *link
	heard    uint64 // how many messages had been received at the last sign of life
	misses   int
	lastMiss time.Time
	woke     time.Time // when the machine last woke from sleep
	due      time.Time // when to probe next; zero for never
}

// watchHealth seals the connection of a server that misses twice in a row.
// A miss is a probe, or a call, that timed out while the server said nothing at all.
func (l *link) watchHealth(ctx context.Context) {
	h := healthMonitor{link: l}
	h.noteAlive()
	for h.misses < maxMisses {
		began := h.wallClock()
		wait := clockCheck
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
			h.noteAlive()
			continue
		}
		if h.slept(began, wait) {
			h.noteWake()
		}
		if !silent.IsZero() && !silent.Before(h.woke) {
			h.noteSilentCall(silent)
		}
		if h.misses < maxMisses && !h.due.IsZero() && !time.Now().Before(h.due) {
			h.check(ctx)
		}
	}
	l.Seal(errHung)
}

// slept reports whether a wait took much longer by the wall clock than it was meant to.
func (h *healthMonitor) slept(began time.Time, meant time.Duration) bool {
	return h.wallClock().Sub(began) > max(meant, 0)+sleepThreshold
}

func (h *healthMonitor) wallClock() time.Time { return h.link.instance.opts.wallClock() }

// noteWake forgets what came before a sleep, and makes a probe due.
func (h *healthMonitor) noteWake() {
	h.heard, h.misses = h.link.Heard(), 0
	h.woke = time.Now()
	h.due = h.woke
}

func (h *healthMonitor) noteAlive() {
	h.heard, h.misses = h.link.Heard(), 0
	h.postpone()
}

func (h *healthMonitor) postpone() {
	h.due = time.Time{}
	if interval := h.link.instance.settings.Load().HealthInterval; interval > 0 {
		h.due = time.Now().Add(interval)
	}
}

func (h *healthMonitor) noteMiss() {
	h.misses++
	h.lastMiss = time.Now()
	h.link.Log.Warn("no sign of life", "misses", h.misses)
}

// noteSilentCall counts a call that timed out. Calls that waited through the same silence are one miss.
func (h *healthMonitor) noteSilentCall(sent time.Time) {
	if h.link.Heard() != h.heard {
		h.noteAlive()
	}
	if h.misses == 0 || !sent.Before(h.lastMiss) {
		h.noteMiss()
	}
	h.due = time.Now()
}

func (h *healthMonitor) check(ctx context.Context) {
	timeout := h.link.instance.settings.Load().HealthTimeout
	switch {
	case h.link.Heard() != h.heard:
		h.noteAlive()
	case h.link.pause.Left() > 0:
		h.postpone()
	case h.link.Busy() || timeout == 0: // many servers handle one request at a time
		h.postpone()
	default:
		h.probe(ctx, timeout)
	}
}

func (h *healthMonitor) probe(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := h.wallClock()
	pausedUntil := h.link.pause.Until()
	err := h.link.Probe(ctx)
	h.link.sealIfLoggedOut(err)
	switch {
	case h.link.Heard() != h.heard || refusedByServer(err):
		h.noteAlive()
	case h.link.pause.Until().After(pausedUntil): // it has asked for a pause, which the probe may have waited for
		h.noteAlive()
	case h.link.Err() != nil: // the connection has ended, for a cause of its own
		h.postpone()
	case h.slept(began, timeout):
		h.noteWake()
	default:
		h.noteMiss()
		h.postpone()
	}
}

// refusedByServer reports whether a remote server itself turned a probe down, which proves that it lives.
// A probe that lacked a token counts too, since a new connection would lack it as well.
func refusedByServer(err error) bool {
	status, ok := errors.AsType[*downstream.StatusError](err)
	return ok && status.Code < http.StatusInternalServerError || downstream.Denied(err)
}
