package upstream_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"patchbay/internal/upstream"
)

// A pipeServer is the real HTTP server on a fake clock. Its connections are pipes, which
// have no buffers, so a client that does not read holds up the very first write.
type pipeServer struct {
	*site
	connections, handlers atomic.Int32 // those that are open, and running

	listener pipeListener
	stallAt  int // if set, a client of inBothProtocols reads no more of its connection after so many bytes
}

func onPipeServer(t *testing.T, test func(t *testing.T, s *pipeServer)) {
	onSite(t, func(t *testing.T, site *site) {
		s := &pipeServer{site: site, listener: make(pipeListener)}
		server := upstream.NewServer()
		server.Protocols = new(http.Protocols)
		server.Protocols.SetHTTP1(true)
		server.Protocols.SetUnencryptedHTTP2(true)
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.handlers.Add(1)
			defer s.handlers.Add(-1)
			site.handler.ServeHTTP(w, r)
		})
		go func() { _ = server.Serve(s.listener) }() // it ends with Close
		defer server.Close()
		test(t, s)
	})
}

func inBothProtocols(t *testing.T, test func(t *testing.T, s *pipeServer, client *http.Client)) {
	for name, enable := range map[string]func(*http.Protocols, bool){
		"HTTP1": (*http.Protocols).SetHTTP1, "HTTP2": (*http.Protocols).SetUnencryptedHTTP2,
	} {
		t.Run(name, func(t *testing.T) {
			onPipeServer(t, func(t *testing.T, s *pipeServer) {
				transport := &http.Transport{Protocols: new(http.Protocols)}
				transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
					return &stallingConn{Conn: s.dial(), server: s}, nil
				}
				enable(transport.Protocols, true)
				test(t, s, &http.Client{Transport: transport})
			})
		})
	}
}

func (s *pipeServer) dial() net.Conn {
	ours, theirs := net.Pipe()
	s.t.Cleanup(func() { ours.Close() })
	s.connections.Add(1)
	s.listener <- watchedConn{theirs, sync.OnceFunc(func() { s.connections.Add(-1) })}
	return ours
}

// send opens a connection, writes text, and reads nothing.
func (s *pipeServer) send(text string) net.Conn {
	conn := s.dial()
	go func() { _, _ = io.WriteString(conn, text) }() // the server may hang up first
	return conn
}

func (s *pipeServer) request(session string, body io.Reader) *http.Request {
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://localhost/mcp", body)
	require.NoError(s.t, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set(mcp.HeaderSessionID, session)
	return r
}

// call calls a tool in a new session, and returns the body of the response unread.
func (s *pipeServer) call(client *http.Client, tool string) io.Reader {
	r := s.request(s.open(), strings.NewReader(toolCall("1", tool)))
	response, err := client.Do(r)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

// pass lets time go by, and the server do all that it then has to.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (pipeListener) Addr() net.Addr { return new(net.TCPAddr) }

type watchedConn struct {
	net.Conn
	closed func()
}

func (c watchedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

type stallingConn struct {
	net.Conn
	server *pipeServer
	read   int
}

func (c *stallingConn) Read(p []byte) (int, error) {
	if c.server.stallAt > 0 && c.read >= c.server.stallAt {
		<-c.server.t.Context().Done()
	}
	n, err := c.Conn.Read(p)
	c.read += n
	return n, err
}
