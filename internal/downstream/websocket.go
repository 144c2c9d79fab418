package downstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"patchbay/internal/config/origin"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/wire"
)

// socket is the WebSocket transport: one JSON-RPC frame in each message.
type socket struct {
	sharedStreamSender
	ws      *websocket.Conn
	writing chan struct{} // a lock that a withdrawn request can stop waiting for
}

// DialWebSocket opens a connection over a WebSocket.
func DialWebSocket(ctx context.Context, remote Remote, opts Options) (*Conn, error) {
	e, err := newEndpoint(remote, opts.Pause)
	if err != nil {
		return nil, err
	}
	defer e.pool.CloseIdleConnections()
	e.client.CheckRedirect = origin.Stay
	latest := latestSend(ctx, nil)
	ws, err := e.upgrade(ctx, latest, opts.MaxMessageSize)
	if errors.Is(err, oauth.ErrRenewed) || Postponed(err) {
		ws, err = e.upgrade(ctx, latest, opts.MaxMessageSize)
	}
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(-1) // its own limit would close the connection

	c := newConn(opts)
	t := &socket{ws: ws, writing: make(chan struct{}, 1)}
	t.sharedStreamSender = sharedStreamSender{c, t.send}
	c.transport = t
	c.Go(func(ctx context.Context) {
		var err error
		for err == nil {
			err = c.receiveShared(t.next(ctx))
		}
		c.end(fmt.Errorf("closed its WebSocket: %w", err))
	})
	return c, nil
}

// upgrade opens the socket, unless the server wants a pause beyond latest.
func (e *endpoint) upgrade(ctx context.Context, latest time.Time, limit int) (*websocket.Conn, error) {
	if err := e.pause.Wait(ctx, latest); err != nil {
		return nil, err
	}
	header, err := e.header(ctx, e.configured)
	if err != nil {
		return nil, err
	}
	options := &websocket.DialOptions{
		HTTPClient: e.client, HTTPHeader: header, Host: header.Get("Host"), Subprotocols: []string{"mcp"},
	}
	ws, response, err := websocket.Dial(ctx, e.configured.String(), options) //nolint:bodyclose // Dial closes it
	if response != nil {
		if denial := e.review(ctx, e.configured, response); denial != nil {
			return nil, denial
		}
		if response.StatusCode != http.StatusSwitchingProtocols {
			_, status := readRefusal(response, limit)
			e.pause.extend(status.retryAt)
			return nil, status
		}
	}
	if err != nil {
		return nil, unreachable(withoutURL(err))
	}
	return ws, nil
}

func (t *socket) next(ctx context.Context) ([]byte, error) {
	_, message, err := t.ws.Reader(ctx)
	if err != nil {
		return nil, err
	}
	return wire.ReadAll(message, t.conn.MaxMessageSize, t.conn.failOversized)
}

func (t *socket) send(ctx context.Context, body *payload) error {
	select {
	case t.writing <- struct{}{}:
		defer func() { <-t.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !body.markSent() {
		return io.ErrClosedPipe
	}
	// Not under ctx: the library answers a cancelled write by closing the socket on every call.
	if err := t.ws.Write(t.conn.life, websocket.MessageText, body.data); err != nil {
		err = fmt.Errorf("broke off the connection: %w", err)
		t.conn.end(err)
		return err
	}
	return nil
}

func (t *socket) close(bool) { _ = t.ws.CloseNow() }
