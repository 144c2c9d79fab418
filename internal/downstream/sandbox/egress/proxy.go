package egress

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"golang.org/x/net/netutil"

	"patchbay/internal/config"
)

const (
	headerTimeout = 30 * time.Second
	maxHeader     = 64 << 10
)

// ServeProxy speaks HTTP on a listener: CONNECT for any protocol, and whole URLs for plain HTTP. It owns the listener.
func (g *Gateway) ServeProxy(listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	plain := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		// A connection is used once, or net/http might send a request again.
		Transport:     &http.Transport{DialContext: g.dialListed, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { writeError(w, err) },
		ErrorLog:      quiet,
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodConnect:
				g.tunnel(w, r)
			case r.URL.IsAbs():
				plain.ServeHTTP(w, r)
			default:
				http.Error(w, "This is the proxy of patchbay's sandbox.", http.StatusBadRequest)
			}
		}),
		BaseContext:       func(net.Listener) context.Context { return g.life },
		ReadHeaderTimeout: headerTimeout, IdleTimeout: headerTimeout, MaxHeaderBytes: maxHeader, ErrorLog: quiet,
	}
	context.AfterFunc(g.life, func() { _ = server.Close() })
	g.workers.Go(func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) })
}

func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request) {
	outside, err := g.dialListed(g.life, "tcp", r.Host)
	if err != nil {
		writeError(w, err)
		return
	}
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = outside.Close()
		return
	}
	_, _ = io.WriteString(inside, "HTTP/1.1 200 Connection established\r\n\r\n") // the relay notices a failure
	g.relay(inside, buffered, outside)
}

var errBadHost = errors.New("that is not a host and a port")

func (g *Gateway) dialListed(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := config.ParseHost(address)
	if err != nil || to.Port == 0 || to.IsWildcard() {
		return nil, errBadHost
	}
	return g.connect(ctx, to)
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[Refusal](err); refused || errors.Is(err, errBadHost) {
		status = http.StatusForbidden
	}
	http.Error(w, "patchbay's sandbox: "+err.Error(), status)
}
