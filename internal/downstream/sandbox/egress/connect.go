package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/downstream/ipaddr"
)

const dialTimeout = 30 * time.Second

// Refusal is a connection that the sandbox's list does not allow.
type Refusal struct {
	To config.Host
	// Private says that only a wildcard fits it, and that its address is not a public one.
	Private bool
}

func (r Refusal) Error() string {
	if r.Private {
		return fmt.Sprintf("%s is at a private address, which a wildcard does not allow", r.To)
	}
	return fmt.Sprintf("%s is not among the hosts that this server may reach", r.To)
}

// connect is the one place that decides whether a connection is made.
func (g *Gateway) connect(ctx context.Context, to config.Host) (net.Conn, error) {
	fitting := slices.DeleteFunc(slices.Clone(g.hosts), func(pattern config.Host) bool { return !pattern.Matches(to) })
	if len(fitting) == 0 {
		return nil, g.refuse(Refusal{To: to}) // before any lookup, since a name can carry data out
	}
	if slices.ContainsFunc(fitting, func(pattern config.Host) bool { return !pattern.IsWildcard() }) {
		return g.dialAllowed(ctx, to, to.String())
	}

	// Whoever owns a name chooses its addresses, so the ones that were checked are the ones that are dialled.
	addresses, err := g.lookUp(ctx, "ip", to.Name)
	if err != nil {
		return nil, err
	}
	addresses = slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !ipaddr.IsPublic(address) })
	if len(addresses) == 0 {
		return nil, g.refuse(Refusal{To: to, Private: true})
	}
	var failures []error
	for _, address := range addresses {
		attempt, cancel := context.WithTimeout(ctx, dialTimeout/time.Duration(min(len(addresses), 6)))
		conn, err := g.dialAllowed(attempt, to, netip.AddrPortFrom(address.Unmap(), to.Port).String())
		cancel()
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (g *Gateway) refuse(refusal Refusal) error {
	if g.onRefusal != nil {
		g.onRefusal(refusal)
	}
	return refusal
}
