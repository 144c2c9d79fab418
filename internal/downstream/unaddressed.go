package downstream

import (
	"slices"
	"time"

	"patchbay/internal/call"
)

// Some servers answer with an error whose id is null. They also do that to a notification that they do not know, and
// to a request that has been given up. So the connection keeps track of whether one of those could still be answered.

// noteUnansweredLocked records a notification, or a request that has been given up: nobody awaits an answer to it.
func (c *Conn) noteUnansweredLocked() { c.clearedBy = c.lastID + 1 }

// noteAnswerLocked clears that record with the answer to a later request, since servers read in order.
func (c *Conn) noteAnswerLocked(id int64) {
	if id >= c.clearedBy {
		c.clearedBy = 0
	}
}

// soleAddressee returns the id of the one request that an error without an id can belong to, or 0.
// On is the request whose own stream carried the error, if any.
func (c *Conn) soleAddressee(on *pending) (id int64) {
	if on != nil {
		return on.id
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	mayRun := func(a abandoned) bool { return time.Now().Before(a.until) }
	if c.clearedBy != 0 || slices.ContainsFunc(c.abandoned, mayRun) {
		return 0
	}
	for _, p := range c.pending {
		if p.Method == call.Listen { // which is always open, and so would stand in the way of every call
			continue
		}
		if id != 0 {
			return 0
		}
		id = p.id
	}
	return id
}
