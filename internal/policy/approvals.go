// Package policy puts calls and changed tools before a person, for approval.
package policy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"

	"patchbay/internal/call"
	"patchbay/internal/identity"
	"patchbay/internal/observe/status"
)

const (
	maxWaiting = 512
	// maxWaitingEach is how many of the waiting calls one identity may have, so that others keep some.
	maxWaitingEach = maxWaiting / 2
	// maxMissed is how many of the calls that ended without a decision are remembered.
	maxMissed = 1024
	// progressInterval is well within the timeouts that clients renew on progress.
	progressInterval = 5 * time.Second
)

var errTooManyWaiting = errors.New("too many calls are waiting for approval")

// Approvals gets guarded calls approved: by their client's user or, if it cannot ask one, by an operator.
type Approvals struct {
	// OnVerdict hears of each guarded call that is approved, or why it is not. It must not block.
	OnVerdict func(c *call.Call, refusal error)

	log     hclog.Logger
	arrived chan struct{} // a call has begun to wait

	mu      sync.Mutex
	waiting []*waiter
	missed  *lru.Cache[string, error] // by id, why a call ended without a decision
}

type waiter struct {
	status.Waiting
	holder    identity.Identity
	ctx       context.Context
	verdict   chan error
	announced bool // on the desktop
}

// NewApprovals returns Approvals with no call waiting.
func NewApprovals(log hclog.Logger) *Approvals {
	missed, _ := lru.New[string, error](maxMissed) // only a size below 1 is refused
	return &Approvals{
		OnVerdict: func(*call.Call, error) {}, log: log, arrived: make(chan struct{}, 1), missed: missed,
	}
}

func (a *Approvals) wait(ctx context.Context, c *call.Call, arguments string) error {
	w := &waiter{holder: c.Caller.Identity, ctx: ctx, verdict: make(chan error, 1), Waiting: status.Waiting{
		ID: strings.ToLower(rand.Text()[:8]), Since: time.Now(),
		Server: c.Server, Tool: c.Item.Key, Arguments: arguments, Client: clientName(c.Caller),
	}}
	w.Deadline, _ = ctx.Deadline()
	if !a.add(w) {
		return errTooManyWaiting
	}
	defer context.AfterFunc(ctx, a.dropEnded)()

	notice := fmt.Sprintf("A call to %q of server %q is waiting for approval; 'patchbay status' shows it.",
		w.Tool, w.Server)
	a.log.Warn(notice, "id", w.ID)
	c.Peer.Notify(call.LogMessage, call.Warning(notice))
	if !wantsProgress(c) {
		return <-w.verdict
	}
	return w.awaitWithProgress(progressOf(c))
}

func (w *waiter) awaitWithProgress(progress *Progress) error {
	message := fmt.Sprintf("Waiting for a person to run 'patchbay approve %s' or 'patchbay deny %[1]s'. "+
		"'patchbay status' shows the call.", w.ID)
	for {
		progress.report(message)
		select {
		case verdict := <-w.verdict:
			return verdict
		case <-time.After(progressInterval):
		}
	}
}

// add reports whether there was room for the call.
func (a *Approvals) add(w *waiter) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	own := 0
	for _, other := range a.waiting {
		if other.holder == w.holder {
			own++
		}
	}
	if len(a.waiting) >= maxWaiting || own >= maxWaitingEach {
		return false
	}
	a.waiting = append(a.waiting, w)
	select {
	case a.arrived <- struct{}{}:
	default:
	}
	return true
}

// Waiting returns the calls that wait, oldest first.
func (a *Approvals) Waiting() (calls []status.Waiting) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.waiting {
		calls = append(calls, w.Waiting)
	}
	return calls
}

// Decide approves or denies a call, and reports whether it was waiting.
// Whoever takes a call off the list gives its verdict, so a decision and a timeout never both count.
func (a *Approvals) Decide(id string, approved bool) bool {
	a.dropEnded()
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.waiting, func(w *waiter) bool { return strings.EqualFold(w.ID, id) })
	if i < 0 {
		return false
	}
	if approved {
		a.waiting[i].verdict <- nil
	} else {
		a.waiting[i].verdict <- errDeclined
	}
	a.waiting = slices.Delete(a.waiting, i, i+1)
	return true
}

// Missed returns why a call stopped waiting before anybody decided on it, or nil if no such call is remembered.
func (a *Approvals) Missed(id string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	why, _ := a.missed.Peek(strings.ToLower(id))
	if errors.Is(why, context.Canceled) {
		return errors.New("its client cancelled it or went away")
	}
	return why
}

// dropEnded refuses the calls that have timed out or been cancelled.
func (a *Approvals) dropEnded() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = slices.DeleteFunc(a.waiting, func(w *waiter) bool {
		why := context.Cause(w.ctx)
		if why != nil {
			w.verdict <- why
			a.missed.Add(w.ID, why)
		}
		return why != nil
	})
}
