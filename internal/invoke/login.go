package invoke

import (
	"context"

	"patchbay/internal/call"
)

// deliverLoggedIn is deliver that lets a caller who turns out to lack a login make one.
// The request is then offered once more, which is safe, since no server has seen any round of the call.
func (inv *invocation) deliverLoggedIn(ctx context.Context, c *call.Call) call.Reply {
	reply := inv.deliver(ctx, c)
	if reply.NeedsLogin == "" || inv.delivery.MayHaveArrived() || inv.invoker.OfferLogin == nil {
		return reply
	}
	if !inv.offerLogin(ctx, c, reply.NeedsLogin) {
		return reply
	}
	return inv.deliver(ctx, c)
}

func (inv *invocation) offerLogin(ctx context.Context, c *call.Call, server string) (loggedIn bool) {
	done := inv.opts.awaitPerson()
	defer done()
	if inv.opts.Logins == nil {
		return inv.invoker.OfferLogin(ctx, c, server)
	}
	made, _, _ := inv.opts.Logins.Do(server, func() (any, error) { return inv.invoker.OfferLogin(ctx, c, server), nil })
	return made.(bool)
}
