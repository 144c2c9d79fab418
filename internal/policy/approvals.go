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

	"patchbay/internal/call"
	"patchbay/internal/observe/status"
)

const maxWaiting = 256

var errTooManyWaiting = errors.New("too many calls are waiting for approval")

// Approvals gets guarded calls approved: by their client's user or, if it cannot ask one, by an operator.
type Approvals struct {
	// OnVerdict hears of each guarded call that is approved, or why it is not. It must not block.
	OnVerdict func(c *call.Call, refusal error)

	log hclog.Logger

	mu      sync.Mutex
	waiting []*waiter
}

type waiter struct {
	status.Waiting
	verdict chan error
}

// NewApprovals returns Approvals with no call waiting.
func NewApprovals(log hclog.Logger) *Approvals {
	return &Approvals{OnVerdict: func(*call.Call, error) {}, log: log}
}

func (a *Approvals) wait(ctx context.Context, c *call.Call, arguments string) error {
	w := &waiter{verdict: make(chan error, 1), Waiting: status.Waiting{
		ID: strings.ToLower(rand.Text()[:8]), Since: time.Now(),
		Server: c.Server, Tool: c.Item.Key, Arguments: arguments, Client: clientName(c.Caller),
	}}
	w.Deadline, _ = ctx.Deadline()
	a.mu.Lock()
	full := len(a.waiting) >= maxWaiting
	if !full {
		a.waiting = append(a.waiting, w)
	}
	a.mu.Unlock()
	if full {
		return errTooManyWaiting
	}

	notice := fmt.Sprintf("A call to %q of server %q is waiting for approval; 'patchbay status' shows it.",
		w.Tool, w.Server)
	a.log.Warn(notice, "id", w.ID)
	c.Peer.Notify(call.LogMessage, call.Warning(notice))
	defer context.AfterFunc(ctx, func() { a.decide(w.ID, context.Cause(ctx)) })()
	return <-w.verdict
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
func (a *Approvals) Decide(id string, approved bool) bool {
	if approved {
		return a.decide(id, nil)
	}
	return a.decide(id, errDeclined)
}

func (a *Approvals) decide(id string, verdict error) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.waiting, func(w *waiter) bool { return strings.EqualFold(w.ID, id) })
	if i >= 0 {
		a.waiting[i].verdict <- verdict
		a.waiting = slices.Delete(a.waiting, i, i+1)
	}
	return i >= 0
}
