package downstream

import (
	"slices"
	"time"

	"patchbay/internal/call"
)

const (
	// A cancelled call gets no answer, so this is how long it is assumed to run on.
	abandonedRunTime = 10 * time.Second
	maxAbandoned     = 1024
)

// Origin is what is known of the call behind a server's question or log message.
type Origin struct {
	// Call is a call of the one client that can have raised it, or nil.
	Call *call.Call

	candidates []*pending     // the calls in flight that can have raised it
	callers    []*call.Caller // of every call that the server may be working on
}

// OnlyFor reports whether the server is working for nobody but the given client, who may be nil.
func (o Origin) OnlyFor(client *call.Caller) bool {
	for _, caller := range o.callers {
		if client == nil || !client.SameClient(caller) {
			return false
		}
	}
	return true
}

// An abandoned call may still be running at the server, and may still raise questions.
type abandoned struct {
	id     int64
	caller *call.Caller
	until  time.Time
}

// origin finds the call behind a message. Only streamable HTTP names it, by the
// stream it came on. Elsewhere it is known when all calls in flight are one client's.
func (c *Conn) origin(on *pending) Origin {
	if on != nil && on.For != nil {
		return Origin{Call: on.For, candidates: []*pending{on}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandoned = slices.DeleteFunc(c.abandoned, func(a abandoned) bool { return time.Now().After(a.until) })

	var origin Origin
	for _, a := range c.abandoned {
		origin.callers = append(origin.callers, a.caller)
	}
	for _, p := range c.pending {
		if p.For != nil {
			origin.candidates = append(origin.candidates, p)
			origin.callers = append(origin.callers, p.For.Caller)
		}
	}
	if len(origin.candidates) > 0 && origin.OnlyFor(origin.callers[0]) {
		origin.Call = slices.MinFunc(origin.candidates, newestFirst).For
	}
	return origin
}

// newestFirst orders calls by how likely each is to have raised a question: servers ask at the start of their work.
func newestFirst(a, b *pending) int { return int(b.id - a.id) }

// abandonLocked ends the wait for p, unless its answer has come in the meantime.
func (c *Conn) abandonLocked(p *pending, cause error) {
	if c.pending[p.id] != p {
		return
	}
	c.completeLocked(p, answer{err: cause, gaveUp: true})
	c.noteUnansweredLocked()
	if p.For != nil {
		c.abandoned = c.abandoned[max(0, len(c.abandoned)-maxAbandoned):]
		c.abandoned = append(c.abandoned, abandoned{p.id, p.For.Caller, time.Now().Add(abandonedRunTime)})
	}
}

// forgetAbandoned notes that an abandoned call is not running after all.
func (c *Conn) forgetAbandoned(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandoned = slices.DeleteFunc(c.abandoned, func(a abandoned) bool { return a.id == id })
}
