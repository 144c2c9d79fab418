// Package egress is the way out for a server whose sandbox lists hosts: an HTTP proxy,
// and plain relays to ports on loopback. It does not look inside TLS.
package egress

import (
	"context"
	"io"
	"net"
	"net/netip"
	"net/url"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"patchbay/internal/config"
)

// maxConnections is how many each listener serves at once. Further ones wait.
const maxConnections = 256

// Gateway serves the listeners of one confined process.
type Gateway struct {
	hosts     []config.Host
	onRefusal func(Refusal)

	lookUp  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	proxyOf func(*url.URL) (*url.URL, error) // patchbay's own way out, if it has to use a proxy itself

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
}

// New returns a Gateway to the hosts that fit the patterns.
func New(hosts []config.Host, onRefusal func(Refusal)) *Gateway {
	g := &Gateway{
		hosts: hosts, onRefusal: onRefusal, proxyOf: httpproxy.FromEnvironment().ProxyFunc(),
		lookUp: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}
	g.life, g.end = context.WithCancel(context.Background())
	return g
}

// Close ends the listeners and every connection.
func (g *Gateway) Close() {
	g.end()
	g.workers.Wait()
}

// ServeDirect joins each connection of a listener to one destination. It owns the listener.
func (g *Gateway) ServeDirect(listener net.Listener, to config.Host) {
	context.AfterFunc(g.life, func() { _ = listener.Close() })
	places := make(chan struct{}, maxConnections)
	g.workers.Go(func() {
		for {
			places <- struct{}{}
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			g.workers.Go(func() {
				defer func() { <-places }()
				defer inside.Close()
				if outside, err := g.connect(g.life, to); err == nil {
					g.relay(inside, inside, outside)
				}
			})
		}
	})
}

// relay copies both ways until both have ended, and closes both connections.
func (g *Gateway) relay(inside net.Conn, fromInside io.Reader, outside net.Conn) {
	closeBoth := func() {
		_ = inside.Close()
		_ = outside.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(g.life, closeBoth)()
	pass := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		// One side may stop writing and still wait for an answer.
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pass(outside, fromInside) })
	pass(inside, outside)
	both.Wait()
}
