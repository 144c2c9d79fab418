package invoke

import (
	"context"

	"patchbay/internal/call"
)

// deliverLoggedIn is deliver that lets a caller who turns out to lack a login make one.
// The request is then offered once more, which is safe, since no server has seen any round of the call.
func (inv *invocation) deliverLoggedIn(ctx context.Context, c *call.Call) call.Reply {
	reply := inv.deliver(ctx, c)
	offer := inv.invoker.OfferLogin
	if reply.NeedsLogin == "" || inv.delivery.MayHaveArrived() || offer == nil {
		return reply
	}
	done := inv.opts.awaitPerson()
	loggedIn := offer(ctx, c, reply.NeedsLogin)
	done()
	if !loggedIn {
		return reply
	}
	return inv.deliver(ctx, c)
}
