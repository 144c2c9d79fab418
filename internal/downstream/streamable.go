package downstream

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/call/mirror"
	"patchbay/internal/wire"
)

const deleteTimeout = 300 * time.Millisecond

// streamable is the streamable HTTP transport, of either era.
type streamable struct {
	*endpoint
	conn           *Conn
	session        atomic.Pointer[string] // nil unless a legacy server issued one
	discoverDenial atomic.Pointer[Denial] // set if server/discover was refused for lack of a login
}

// DialHTTP returns a connection over streamable HTTP. Nothing is sent until its first request.
func DialHTTP(remote Remote, opts Options) (*Conn, error) {
	e, err := newEndpoint(remote, opts.Pause)
	if err != nil {
		return nil, err
	}
	c := newConn(opts)
	c.transport = &streamable{endpoint: e, conn: c}
	return c, nil
}

func (t *streamable) baseHeader(version string) http.Header {
	h := http.Header{"Accept": {"application/json, text/event-stream"}}
	if version != "" {
		h.Set(mcp.HeaderProtocolVersion, version)
	}
	if session := t.session.Load(); session != nil && !mcp.IsModernProtocol(version) {
		h.Set(mcp.HeaderSessionID, *session)
	}
	return h
}

// agreedHeader is baseHeader for the version that the handshake agreed on.
func (t *streamable) agreedHeader() http.Header { return t.baseHeader(*t.conn.version.Load()) }

func namesSession(h http.Header) bool { return h.Get(mcp.HeaderSessionID) != "" }

func (t *streamable) request(p *pending, m wire.Message) outgoing {
	h := t.baseHeader(p.Version)
	if mcp.IsModernProtocol(p.Version) {
		mirror.Set(h, m, p.mirrors())
	} else if m.Method == call.Initialize {
		mirror.Set(h, m, nil) // the server may yet turn out to be modern
	}
	return t.conn.sendInBackground(p, m, func(ctx context.Context, body *payload) error {
		return t.exchange(ctx, p, h, body)
	})
}

// exchange posts a request and reads its answer. An error fails the request, unless it has been answered.
func (t *streamable) exchange(ctx context.Context, p *pending, h http.Header, body *payload) error {
	response, err := t.send(ctx, p, h, body)
	if denial, ok := errors.AsType[*Denial](err); ok && p.Method == call.Discover {
		t.discoverDenial.Store(denial)
	}
	if namesSession(h) && t.conn.checkSessionAfterDenial(ctx, t.postOnSession, err) {
		return ErrSessionExpired
	}
	if err != nil {
		return t.conn.explainNoResponse(ctx, body, err)
	}
	defer response.Body.Close()
	if !isSuccess(response) {
		return t.handleRefusal(ctx, p, h, body, response)
	}
	if session := response.Header.Get(mcp.HeaderSessionID); session != "" && p.Method == call.Initialize {
		t.session.Store(&session)
		t.conn.watchSession()
	}
	return t.read(ctx, p, response)
}

func (t *streamable) send(ctx context.Context, p *pending, h http.Header, body *payload) (*http.Response, error) {
	if p.Method == call.Initialize || p.Method == call.Discover {
		return t.followRedirects(ctx, http.MethodPost, h, body)
	}
	return t.doWithRetry(ctx, http.MethodPost, t.current.Load(), h, body)
}

// handleRefusal decides what an HTTP error means: the request has not run, this is its answer, or it has failed.
func (t *streamable) handleRefusal(
	ctx context.Context, p *pending, sent http.Header, body *payload, response *http.Response,
) error {
	m, status := readRefusal(response, t.conn.MaxMessageSize)
	code := status.Code
	switch {
	case namesSession(sent) && t.conn.checkSession(ctx, t.postOnSession, status):
		body.markNotRun()
		return ErrSessionExpired
	case code == http.StatusUnauthorized:
		body.markNotRun()
	case Postponed(status) && p.For == nil:
		// Whatever the body says, the request may work later.
	case refusesHeaders(p, code, m):
		t.conn.heard.Add(1)
		body.markNotRun()
		return &MismatchError{Reply: call.ReplyOf(m), message: p.message(), mirrors: p.mirrors()}
	case isRedirect(response) && p.Method != call.Discover:
		t.conn.Seal(status) // the next handshake follows it
	case p.Method == call.Initialize && code < http.StatusInternalServerError && t.discoverDenial.Load() != nil:
		return t.discoverDenial.Load() // the server is modern after all, and wants a login
	case p.Method == call.Initialize:
		// The status says more than the body: it tells the old transport from a refusal.
	case m.Error != nil && (code < http.StatusInternalServerError || ownID(m.ID) == p.id):
		t.conn.heard.Add(1)
		t.conn.complete(p.id, answer{reply: call.ReplyOf(m)})
		return nil
	}
	return status
}

func (t *streamable) postOnSession(ctx context.Context, body *payload) (*http.Response, error) {
	return t.doWithRetry(ctx, http.MethodPost, t.current.Load(), t.agreedHeader(), body)
}

func (t *streamable) post(ctx context.Context, m wire.Message) error {
	if mcp.IsModernProtocol(*t.conn.version.Load()) {
		return nil // the message can only be a cancellation, and closing the response has already cancelled
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	response, err := t.postOnSession(ctx, newPayload(m))
	if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	if !isSuccess(response) {
		_, status := readRefusal(response, t.conn.MaxMessageSize)
		t.conn.suspectSession(nil, call.Reply{}, status)
		return status
	}
	if m.Method == call.Initialized {
		t.openSideStream(ctx)
	}
	return nil
}

func (t *streamable) close(graceful bool) {
	t.conn.end(ErrClosed)
	t.conn.workers.Wait()
	if graceful && t.session.Load() != nil && t.pause.Left() == 0 {
		ctx, cancel := context.WithTimeout(context.Background(), deleteTimeout)
		defer cancel()
		if response, err := t.do(ctx, http.MethodDelete, t.current.Load(), t.agreedHeader(), nil); err == nil {
			response.Body.Close()
		}
	}
	t.pool.CloseIdleConnections()
}
