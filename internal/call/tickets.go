package call

import (
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

const (
	// TicketLife is how long a client that has been asked something has to come back.
	TicketLife = 10 * time.Minute

	maxTickets = 8192
	// maxTicketsEach is how many of them one identity may have, so that others keep some.
	maxTicketsEach = 1024
)

// Tickets keeps something between the rounds of a call, under the requestState that its
// client is given. That state is unguessable, good once, and for its own caller and call only.
type Tickets[T any] struct {
	// Prefix tells these states from a server's own.
	Prefix string
	// Expired gets what nobody came back for. It may be nil.
	Expired func(T)

	mu   sync.Mutex
	open map[string]ticket[T]
	held identity.Counts
}

type ticket[T any] struct {
	kept   T
	call   Fingerprint
	expiry *time.Timer
}

// Fingerprint is equal for the rounds of one call, and for no other call or caller.
type Fingerprint struct {
	owner  Owner
	digest wire.Digest
}

// Fingerprint leaves out what differs between rounds, and the order of members, which clients do not all keep.
func (c *Call) Fingerprint() Fingerprint {
	asked := c.Params.Without("_meta", "inputResponses", "requestState").With("method", wire.String(c.Method))
	return Fingerprint{c.Caller.Owner(), asked.Value().Digest()}
}

// Identity returns the person whose call it is.
func (f Fingerprint) Identity() identity.Identity { return f.owner.identity }

// Issue returns the requestState for the next round of c, or nil if too many are open.
func (ts *Tickets[T]) Issue(c *Call, kept T) wire.Value {
	state, call := ts.Prefix+rand.Text(), c.Fingerprint()
	holder := call.Identity()
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if len(ts.open) >= maxTickets || ts.held.Of(holder) >= maxTicketsEach {
		return nil
	}
	if ts.open == nil {
		ts.open = map[string]ticket[T]{}
	}
	ts.held.Add(holder)
	ts.open[state] = ticket[T]{kept, call, time.AfterFunc(TicketLife, func() {
		if _, unused := ts.take(state, call); unused && ts.Expired != nil {
			ts.Expired(kept)
		}
	})}
	return wire.String(state)
}

// Shown reports whether c comes with what looks like one of these tickets.
func (ts *Tickets[T]) Shown(c *Call) bool {
	return strings.HasPrefix(c.Params.Get("requestState").Text(), ts.Prefix)
}

// Redeem returns what was kept for c, unless its ticket is no good.
func (ts *Tickets[T]) Redeem(c *Call) (kept T, ok bool) {
	return ts.take(c.Params.Get("requestState").Text(), c.Fingerprint())
}

func (ts *Tickets[T]) take(state string, call Fingerprint) (kept T, ok bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, ok := ts.open[state]
	if !ok || t.call != call {
		return kept, false
	}
	delete(ts.open, state)
	t.expiry.Stop()
	ts.held.Remove(call.Identity())
	return t.kept, true
}

// BadState answers a call whose requestState is no good.
func BadState() Reply {
	return Failf(mcp.INVALID_PARAMS, "the requestState is unknown, used or expired, or belongs to another call; "+
		"if a call was waiting for this answer, it may have done part of its work")
}
