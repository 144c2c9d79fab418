package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/cli/tune"
	"patchbay/internal/config"
	"patchbay/internal/config/origin"
	"patchbay/internal/control"
	"patchbay/internal/upstream"
	"patchbay/internal/wire/polled"
	"patchbay/proxy"
)

// closeGrace is how long the answers to the last calls have to reach their clients.
const closeGrace = 200 * time.Millisecond

func (a *app) serveHTTP(cmd *cobra.Command, cfg *config.Config, address string) error {
	if cfg.HTTP.Problem != nil {
		return usagef("http cannot be served: %w", cfg.HTTP.Problem)
	}
	server := upstream.NewServer()
	scheme, certificate := "http", new(certificate)
	if cfg.HTTP.CertFile != "" {
		if err := certificate.refresh(cfg.HTTP); err != nil {
			return usagef("http.tls: %w", err)
		}
		scheme = "https"
	}
	listener, err := listen(address, cfg.HTTP.Guarded)
	if err != nil {
		return err
	}
	threads := tune.NewThreads()
	defer threads.Stop()
	// SIGTERM lets the calls in flight finish. Ctrl-C does not wait for them.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	return a.runProxy(cmd, cfg, func(p *proxy.Proxy) error {
		target := control.Of(p)
		target.Log().Info("serving", "url", fmt.Sprintf("%s://%s/mcp", scheme, listener.Addr()))
		server.Handler = threads.Around(p.Handler())
		failed := make(chan error, 1)
		if scheme == "http" {
			go func() { failed <- server.Serve(listener) }()
		} else {
			server.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
				return certificate.current(target.Config().HTTP, target.Log()), nil
			}}
			go func() { failed <- server.ServeTLS(listener, "", "") }()
		}
		select {
		case err := <-failed:
			return err
		case <-cmd.Context().Done():
		}
		return drainAndClose(interrupted, p, server)
	})
}

// drainAndClose lets the calls in flight finish, until drainTimeout passes or ctx ends, and then closes the server.
func drainAndClose(ctx context.Context, p *proxy.Proxy, server *http.Server) error {
	draining, cancel := context.WithTimeout(ctx, control.Of(p).Config().HTTP.DrainTimeout)
	defer cancel()
	p.Drain(draining)
	go p.Close() // Closing answers the calls that are left.
	grace, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	_ = server.Shutdown(grace)
	return server.Close()
}

func listen(address string, guarded bool) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return nil, usagef("--http wants :PORT or HOST:PORT")
	}
	host = cmp.Or(host, "127.0.0.1")
	if !origin.IsLoopback(host) && !guarded {
		return nil, usagef("--http %s would let other machines run your tools without authentication; "+
			"set http.tokens or http.oidc, or use :%s for this machine only", address, port)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	return polled.Listener{TCPListener: listener.(*net.TCPListener)}, nil
}
