package invoke

import (
	"crypto/sha256"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/identity"
	"patchbay/internal/observe/history"
	"patchbay/internal/wire"
)

// maxSuspended is how many calls without an approval are remembered for each identity.
const maxSuspended = 4096

// suspended keeps the memory of calls while their clients answer a round.
//
// The server's requestState reaches the client unchanged, so that any patchbay can forward the next round.
// An approval must not depend on a state that others may guess, so it travels under a ticket instead.
type suspended struct {
	approved call.Tickets[approvedRound]

	mu     sync.Mutex // makes a look and a change one step
	others *identity.Cache[roundKey, openRounds]
}

type approvedRound struct {
	memory
	serverState wire.Value
}

type roundKey struct {
	call  call.Fingerprint
	state [sha256.Size]byte
}

// openRounds counts identical calls that wait together, to which a server without state gives the same round.
type openRounds struct {
	memory
	count int
}

func newSuspended() *suspended {
	return &suspended{
		approved: call.Tickets[approvedRound]{Prefix: "patchbay-approved-"},
		others:   identity.NewCache[roundKey, openRounds](maxSuspended),
	}
}

func roundKeyOf(c *call.Call, state wire.Value) roundKey {
	return roundKey{c.Fingerprint(), sha256.Sum256([]byte(state.Text()))}
}

func (s *suspended) add(key roundKey, m memory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	open, _ := s.others.Get(key)
	s.others.Add(key.call.Identity(), key, openRounds{m, open.count + 1})
}

func (s *suspended) take(key roundKey) (memory, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	open, ok := s.others.Get(key)
	if open.count > 1 {
		rest := openRounds{open.memory, open.count - 1}
		rest.trail = history.Trail{} // two calls must not become one in the history
		s.others.Add(key.call.Identity(), key, rest)
	} else {
		s.others.Remove(key)
	}
	return open.memory, ok
}

// keepAsker remembers who asked in a round whose answers got no reply. The client may send them
// again. That is charged as a new call, but it too goes to the server that asked, or nowhere.
func (s *suspended) keepAsker(key roundKey, asker *Target) {
	kept := memory{asker: asker}
	kept.delivery.AssumeSent()
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, open := s.others.Get(key); !open {
		s.others.Add(key.call.Identity(), key, openRounds{memory: kept})
	}
}

// suspend hands a round to the client, and remembers the call for when the client repeats it.
func (inv *invocation) suspend(c *call.Call, round call.Reply) call.Reply {
	s, state := inv.invoker.suspended, round.Result.Get("requestState")
	kept := inv.memory
	kept.delivery = inv.delivery.ForNextRound()
	if kept.approved != nil {
		if ticket := s.approved.Issue(c, approvedRound{kept, state}); ticket != nil {
			round.Result = round.Result.With("requestState", ticket)
			return round
		}
		kept.approved = nil // there is no room for it, so the person is asked again
	}
	s.add(roundKeyOf(c, state), kept)
	return round
}

// resume recalls what has happened to a call of which this is a later round, and returns it with the
// server's own state. One that is not remembered passes every stage again, as a call that may have run.
func (inv *invocation) resume(c *call.Call) (*call.Call, *refusal) {
	if !call.IsLaterRound(c.Params) {
		return c, nil
	}
	s := inv.invoker.suspended
	if s.approved.Shown(c) {
		round, ok := s.approved.Redeem(c)
		if !ok {
			return c, &refusal{reply: call.BadState()}
		}
		inv.memory = round.memory
		return c.With(c.Params.With("requestState", round.serverState)), nil
	}
	key := roundKeyOf(c, c.Params.Get("requestState"))
	if kept, ok := s.take(key); ok {
		inv.memory, inv.resumed = kept, new(key)
	} else {
		inv.delivery.AssumeSent()
	}
	return c, nil
}
