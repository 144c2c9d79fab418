package invoke

import (
	"fmt"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"patchbay/internal/call"
	"patchbay/internal/config"
)

// maxAllowances is how many identities' use is remembered. The one that has been quiet the longest makes way.
const maxAllowances = 65536

// An allowance is what one identity may use. A reload that changes the rate therefore begins a new one.
type allowance struct {
	identity string // its key
	rate     config.Rate
}

// refillTime is how long the allowance takes to recover from one call.
func (a allowance) refillTime() time.Duration { return a.rate.Per / time.Duration(a.rate.Count) }

// allowances keeps the rate limits of identities. Unlike a rate.Limiter, it can give back a call that was let through.
type allowances struct {
	mu     sync.Mutex                       // makes a look and a change one step
	fullAt *lru.Cache[allowance, time.Time] // when each will have recovered from all its calls
}

func newAllowances() *allowances {
	fullAt, _ := lru.New[allowance, time.Time](maxAllowances) // only a size below 1 is refused
	return &allowances{fullAt: fullAt}
}

// take counts a call and returns 0, or returns how long it is until there is room for one.
func (t *allowances) take(a allowance, now time.Time) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fullAt, _ := t.fullAt.Get(a)
	if fullAt.Before(now) {
		fullAt = now
	}
	fullAt = fullAt.Add(a.refillTime())
	if wait := fullAt.Sub(now) - a.rate.Per; wait > 0 {
		return wait
	}
	t.fullAt.Add(a, fullAt)
	return 0
}

func (t *allowances) giveBack(a allowance) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if fullAt, ok := t.fullAt.Peek(a); ok {
		t.fullAt.Add(a, fullAt.Add(-a.refillTime()))
	}
}

// charge counts a call against its caller's rate limit, once, or refuses it.
func (inv *invocation) charge(c *call.Call) *refusal {
	if inv.charged != nil || !call.RunsAtServer(c.Method) {
		return nil
	}
	rate := inv.invoker.instances.Config().HTTP.RateOf(c.Caller.Identity.Name)
	if rate.Count == 0 {
		return nil
	}
	a := allowance{c.Caller.Identity.Key, rate}
	wait := inv.invoker.allowances.take(a, time.Now())
	if wait == 0 {
		inv.charged = &a
		return nil
	}
	outcome := call.NotDelivered
	if inv.delivery.MayHaveArrived() {
		outcome = call.Unknown
	}
	text := fmt.Sprintf("You are at your rateLimit of %d in %v, and may call again in %v. %s",
		rate.Count, rate.Per, (wait + time.Second - 1).Truncate(time.Second), outcome.Advice())
	return &refusal{reply: call.Unanswered(c.Method, outcome, text)}
}

// refundIfUnsent undoes charge for a call that has ended without reaching a server.
func (inv *invocation) refundIfUnsent() {
	if inv.charged != nil && !inv.delivery.MayHaveArrived() {
		inv.invoker.allowances.giveBack(*inv.charged)
		inv.charged = nil
	}
}
