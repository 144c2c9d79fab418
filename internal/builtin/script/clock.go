package script

import (
	"sync"
	"time"

	"patchbay/internal/call"
)

// maxSuspension is how long a script waits for a person. It is as long as a modern client has to come back.
const maxSuspension = call.TicketLife

// A clock stops a script that has run for too long, or has been suspended for too long at a stretch.
type clock struct {
	expire    func(cause error)
	timer     *time.Timer
	suspended bool
	left      time.Duration // of the timeout, at since
	since     time.Time
}

func startClock(timeout time.Duration, expire func(cause error)) *clock {
	c := &clock{expire: expire, left: timeout}
	c.expireAfter(timeout, errTimeout)
	return c
}

func (c *clock) expireAfter(d time.Duration, cause error) {
	c.since, c.timer = time.Now(), time.AfterFunc(d, func() { c.expire(cause) })
}

func (c *clock) setSuspended(suspended bool) {
	if suspended == c.suspended {
		return
	}
	c.stop()
	c.suspended = suspended
	if suspended {
		c.left -= time.Since(c.since)
		c.expireAfter(maxSuspension, errUnanswered)
	} else {
		c.expireAfter(c.left, errTimeout)
	}
}

func (c *clock) stop() { c.timer.Stop() }

// Waits counts the calls of a script that wait for a person. The zero value has none.
type Waits struct {
	mu      sync.Mutex
	count   int
	changed chan struct{} // nil until somebody watches
}

// Begin counts a wait, until done is called.
func (w *Waits) Begin() (done func()) {
	w.add(1)
	return func() { w.add(-1) }
}

func (w *Waits) add(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count += n
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// state reports whether any call waits, and returns a channel that is closed when that may have changed.
func (w *Waits) state() (waiting bool, changed <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.count > 0, w.changed
}
