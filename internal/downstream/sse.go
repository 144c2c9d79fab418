package downstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"patchbay/internal/call"
	"patchbay/internal/config/origin"
	"patchbay/internal/wire"
)

// maxReceipt is how much is read of the body that accepts a POST. It says "Accepted", or holds a short error.
const maxReceipt = 4 << 10

// sse is the HTTP+SSE transport of revision 2024-11-05: one stream carries all that the server says.
type sse struct {
	*endpoint
	sharedStreamSender
	messages *url.URL
}

// DialSSE opens a connection over the old HTTP+SSE transport.
func DialSSE(ctx context.Context, remote Remote, opts Options) (*Conn, error) {
	e, err := newEndpoint(remote, opts.Pause)
	if err != nil {
		return nil, err
	}
	c := newConn(opts)
	t := &sse{endpoint: e}
	t.sharedStreamSender = sharedStreamSender{c, t.send}
	c.transport = t

	// The stream must outlive ctx, which only bounds its opening.
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	if err := t.open(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (t *sse) open() error {
	response, err := t.followRedirects(t.conn.life, http.MethodGet, http.Header{"Accept": {eventStream}}, nil)
	if err != nil {
		return unreachable(err)
	}
	context.AfterFunc(t.conn.life, func() { response.Body.Close() })
	if !opensEventStream(response) {
		_, status := readRefusal(response, t.conn.MaxMessageSize)
		return status
	}
	events := wire.NewEventReader(response.Body, t.conn.MaxMessageSize)
	events.OnOversize = unusable
	first, err := events.Next()
	if errors.Is(err, errUnusable) {
		return err
	}
	if err != nil || first.Name != "endpoint" {
		return errors.New("opened an event stream that does not begin with an endpoint")
	}
	stream := t.current.Load()
	t.messages, err = stream.Parse(string(first.Data))
	if err != nil || !origin.Same(t.messages, stream) {
		return errors.New("named an endpoint for messages that is not on its own origin")
	}
	t.conn.watchSession()
	t.conn.Go(func(context.Context) {
		t.conn.end(fmt.Errorf("closed its event stream: %w", t.conn.receiveEvents(events)))
	})
	return nil
}

// postOnSession needs no header, because the address for messages names the session.
func (t *sse) postOnSession(ctx context.Context, body *payload) (*http.Response, error) {
	return t.doWithRetry(ctx, http.MethodPost, t.messages, nil, body)
}

func (t *sse) send(ctx context.Context, body *payload) error {
	response, err := t.postOnSession(ctx, body)
	if t.conn.checkSessionAfterDenial(ctx, t.postOnSession, err) {
		return ErrSessionExpired
	}
	if err != nil {
		return t.conn.explainNoResponse(ctx, body, err)
	}
	defer response.Body.Close()
	if isSuccess(response) {
		t.readReceipt(response.Body, body.id)
		return nil
	}
	_, status := readRefusal(response, t.conn.MaxMessageSize)
	switch {
	case t.conn.checkSession(ctx, t.postOnSession, status):
		body.markNotRun()
		return ErrSessionExpired
	case status.Code == http.StatusUnauthorized:
		body.markNotRun()
	}
	return status
}

// readReceipt reads the body that accepts a POST, which keeps the connection.
// A server that has no stream for the session can put the request's error only here.
func (t *sse) readReceipt(body io.Reader, id int64) {
	receipt, _ := io.ReadAll(io.LimitReader(body, maxReceipt)) // one that is cut short does not parse
	if m, fault := wire.Parse(receipt); fault == nil && m.Error != nil {
		t.conn.heard.Add(1)
		t.conn.complete(id, answer{reply: call.ReplyOf(m)})
	}
}

func (t *sse) close(bool) {
	t.conn.end(ErrClosed)
	t.conn.workers.Wait()
	t.pool.CloseIdleConnections()
}
