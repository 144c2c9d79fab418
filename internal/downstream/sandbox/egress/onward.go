package egress

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"patchbay/internal/config"
)

// dialAllowed dials an address that connect has allowed, through patchbay's own proxy if it has one.
func (g *Gateway) dialAllowed(ctx context.Context, to config.Host, address string) (net.Conn, error) {
	proxy, err := g.proxyOf(&url.URL{Scheme: "https", Host: to.String()})
	switch {
	case err != nil:
		return nil, errors.New("patchbay's HTTPS_PROXY is not a valid URL") // the error would quote its password
	case proxy == nil:
		return g.dial(ctx, "tcp", address)
	case proxy.Scheme != "http":
		return nil, fmt.Errorf(
			"patchbay's HTTPS_PROXY is of the kind %s, and a sandbox can use only http", proxy.Scheme)
	}
	conn, err := g.dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askForTunnel(conn, proxy.User, address); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("patchbay's own proxy: %w", err)
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	head := bufio.NewReader(byteAtATime{conn})
	response, err := http.ReadResponse(head, request) //nolint:bodyclose // it is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return err
}

// byteAtATime keeps a bufio.Reader from reading past the proxy's response, into what the server sends first.
type byteAtATime struct{ io.Reader }

func (r byteAtATime) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
