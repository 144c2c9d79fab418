package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
)

func host(t *testing.T, text string) config.Host {
	h, err := config.ParseHost(text)
	require.NoError(t, err)
	return h
}

func newGateway(t *testing.T, patterns ...string) *Gateway {
	g := New(nil, nil)
	for _, pattern := range patterns {
		g.hosts = append(g.hosts, host(t, pattern))
	}
	g.proxyOf = func(*url.URL) (*url.URL, error) { return nil, nil }
	t.Cleanup(g.Close)
	return g
}

// offline gives a gateway a resolver that knows one answer, and a dialer that only takes notes.
func offline(g *Gateway, answer string) (looked, dialled *[]string) {
	looked, dialled = new([]string), new([]string)
	g.lookUp = func(_ context.Context, _, name string) (addresses []netip.Addr, err error) {
		*looked = append(*looked, name)
		for address := range strings.FieldsSeq(answer) {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
	g.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		*dialled = append(*dialled, address)
		return nil, errors.New("offline")
	}
	return looked, dialled
}

func TestAWildcardLeadsToNoPrivateAddress(t *testing.T) {
	const private = `127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.7 100.64.0.1
		224.0.0.1 255.255.255.255 fe80::1%eth0 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::`
	for _, pattern := range []string{"*.example.org", "*"} {
		g := newGateway(t, pattern)
		_, dialled := offline(g, private)
		_, err := g.connect(t.Context(), host(t, "a.example.org:443"))
		assert.Equal(t, Refusal{host(t, "a.example.org:443"), true}, err)
		assert.Empty(t, *dialled)

		looked, dialled := offline(g, private+" ::ffff:203.0.113.7")
		_, _ = g.connect(t.Context(), host(t, "a.example.org:443"))
		assert.Len(t, *looked, 1)
		assert.Equal(t, []string{"203.0.113.7:443"}, *dialled, "the address that was checked, and not the name")
	}
}

func TestWhichHostsFitTheList(t *testing.T) {
	g := newGateway(t, "API.example.com.", "*.example.org:443", "[2001:db8::1]:80", "localhost:5432")
	for to, allowed := range map[string]bool{
		"api.example.com:1": true, "Api.Example.Com.:443": true, "x.api.example.com:443": false,
		"a.example.org:443": true, "a.b.example.org:443": true, "a.example.org:80": false, "example.org:443": false,
		"badexample.org:443": false, "a.example.org.test:443": false, "[2001:DB8:0::1]:80": true,
		"127.0.0.1:5432": true, "127.0.0.1:5433": false, "*.example.org:443": false, "a.example.org": false,
	} {
		looked, dialled := offline(g, "203.0.113.7")
		_, _ = g.dialListed(t.Context(), "tcp", to)
		assert.Equal(t, allowed, len(*dialled) > 0, to)
		assert.True(t, allowed || len(*looked) == 0, "%s was looked up", to)
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// shouter greets, reads to the end, and only then answers.
func shouter(t *testing.T) (address string) {
	listener := listen(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "hi ")
			heard, _ := io.ReadAll(conn)
			fmt.Fprint(conn, strings.ToUpper(string(heard)))
		}
	}()
	return listener.Addr().String()
}

func serveProxy(t *testing.T, g *Gateway) (address string) {
	listener := listen(t)
	g.ServeProxy(listener)
	return listener.Addr().String()
}

// exchange sends all its text, and then reads to the end.
func exchange(t *testing.T, address, text string) string {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprint(conn, text)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(answer)
}

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

func connectTo(address string) string { return "CONNECT " + address + " HTTP/1.1\r\nHost: x\r\n\r\n" }

func TestATunnelAndARelayCarryBothHalvesToTheirEnds(t *testing.T) {
	to := shouter(t)
	assert.Equal(t, established+"hi EARLY", exchange(t, serveProxy(t, newGateway(t, to)), connectTo(to)+"early"))

	to, inside := shouter(t), listen(t)
	newGateway(t, to).ServeDirect(inside, host(t, to))
	assert.Equal(t, "hi THERE", exchange(t, inside.Addr().String(), "there"))
}

func TestATunnelGoesOnThroughPatchbaysOwnProxy(t *testing.T) {
	to := shouter(t)
	onward, g := serveProxy(t, newGateway(t, to)), newGateway(t, to)
	g.proxyOf = func(*url.URL) (*url.URL, error) { return url.Parse("http://user:password@" + onward) }
	var dialled []string
	g.dial = func(_ context.Context, network, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		return net.Dial(network, address)
	}
	assert.Equal(t, established+"hi THERE", exchange(t, serveProxy(t, g), connectTo(to)+"there"))
	assert.Equal(t, []string{onward}, dialled)
}

func TestPlainHTTPIsCheckedForEachRequest(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.RequestURI)
	}))
	defer site.Close()
	conn, err := net.Dial("tcp", serveProxy(t, newGateway(t, site.Listener.Addr().String())))
	require.NoError(t, err)
	defer conn.Close()
	responses := bufio.NewReader(conn)
	get := func(address string) (status int, body string) {
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", address, site.Listener.Addr())
		response, err := http.ReadResponse(responses, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(text)
	}

	_, body := get(site.URL + "/a%2Fb?x=1;y")
	assert.Equal(t, "/a%2Fb?x=1;y", body)
	status, _ := get("http://" + listen(t).Addr().String())
	assert.Equal(t, http.StatusForbidden, status)
}

func TestClosingEndsOpenTunnels(t *testing.T) {
	to := shouter(t)
	g := newGateway(t, to)
	conn, err := net.Dial("tcp", serveProxy(t, g))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprint(conn, connectTo(to))
	_, err = io.ReadFull(conn, make([]byte, len(established+"hi ")))
	require.NoError(t, err)

	g.Close()
	_, err = conn.Read(make([]byte, 1))
	assert.Error(t, err)
}

func TestAnOversizedHeaderIsRefusedAndTheProxyGoesOn(t *testing.T) {
	const slack = 4096 // which net/http adds to the limit
	to := shouter(t)
	proxy := serveProxy(t, newGateway(t, to))
	request := "CONNECT " + to + " HTTP/1.1\r\nA: " + strings.Repeat("a", maxHeader+slack)
	request = request[:maxHeader+slack] // any byte that stayed unread would reset the connection
	assert.Contains(t, exchange(t, proxy, request), "431 Request Header Fields Too Large")
	assert.Equal(t, established+"hi THERE", exchange(t, proxy, connectTo(to)+"there"))
}

// A countingListener knows the most connections that it has had open at once.
type countingListener struct {
	net.Listener
	open, most atomic.Int64
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.most.Store(max(l.most.Load(), l.open.Add(1)))
	return countedConn{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func TestAConnectionPastTheLimitWaitsForAPlace(t *testing.T) {
	const to = "localhost:5432"
	for _, proxied := range []bool{true, false} {
		g, inside := newGateway(t, to), &countingListener{Listener: listen(t)}
		g.dial = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go fmt.Fprint(far, "hi")
			return near, nil
		}
		request, greeting := "", "hi"
		if proxied {
			request, greeting = connectTo(to), established+"hi"
			g.ServeProxy(inside)
		} else {
			g.ServeDirect(inside, host(t, to))
		}
		var conns []net.Conn
		for i := range maxConnections + 1 {
			conn, err := net.Dial("tcp", inside.Addr().String())
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			conns = append(conns, conn)
			fmt.Fprint(conn, request)
			if i == maxConnections {
				require.NoError(t, conns[0].Close())
			}
			_, err = io.ReadFull(conn, make([]byte, len(greeting)))
			require.NoError(t, err)
		}
		assert.EqualValues(t, maxConnections, inside.most.Load())
	}
}
