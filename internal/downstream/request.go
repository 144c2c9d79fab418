package downstream

import (
	"context"
	"errors"
	"strings"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// Request is a request to a server.
type Request struct {
	Method string
	Params wire.Object
	// Version is the protocol version to send it under; empty means the agreed one.
	Version string
	// For is the client's call that it carries, or nil when it is patchbay's own.
	For *call.Call
	// Meta holds the members of _meta. A call's progress token is added to them.
	Meta wire.Object
	Limits

	checksSession bool // its own errors lead to no further check
}

// Failure is why a request got no answer.
type Failure struct {
	Cause error
	// Sent is false only when the request provably never arrived, and never will.
	Sent bool
	// Broken is set when the connection is to blame, so that another could do better.
	Broken bool
	// TooLate is set when the connection had ended before the request came. Cause is then about something else.
	TooLate bool
	// Unprocessed is set when an HTTP/2 server refused the request before processing it.
	// The connection is still good, and can be offered the request again.
	Unprocessed bool
	// Silent is set when the server said nothing at all while the request waited.
	Silent bool
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// A pending request is in the table of its Conn. Whoever takes it out gives it its one answer.
type pending struct {
	Request
	id       int64
	answer   answer
	done     chan struct{}
	deadline deadline
}

type answer struct {
	reply call.Reply
	err   error
	// gaveUp is set when the wait ended on our side, and the server does not know yet.
	gaveUp bool
}

// Call sends a request and waits for its answer. When ctx ends or a limit is
// reached first, the request is cancelled at the server or, if it can be, never sent.
func (c *Conn) Call(ctx context.Context, r Request) (call.Reply, *Failure) {
	if ctx.Err() != nil {
		return call.Reply{}, &Failure{Cause: context.Cause(ctx)}
	}
	p, err := c.register(r)
	if err != nil {
		return call.Reply{}, &Failure{Cause: err, Broken: true, TooLate: true}
	}
	heard := c.Heard()
	request := c.transport.request(p, p.message())

	a := c.await(ctx, p)
	if !r.checksSession {
		c.suspectSession(r.For, a.reply, a.err)
	}
	if a.err == nil {
		if r.For == nil && a.reply.Error == nil && strings.HasSuffix(r.Method, "/list") {
			c.workingList.CompareAndSwap(nil, new(r.Method))
		}
		return a.reply, nil
	}
	failure := &Failure{Cause: a.err, Sent: request.withdraw(), Silent: c.Heard() == heard}
	if a.gaveUp {
		c.cancel(p, failure)
	} else {
		failure.Broken = c.Err() != nil
		failure.Unprocessed = errors.Is(a.err, errUnprocessed)
	}
	return call.Reply{}, failure
}

func (c *Conn) register(r Request) (*pending, error) {
	p := &pending{Request: r, done: make(chan struct{})}
	p.deadline.begin(r.Limits)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return nil, c.cause
	}
	if p.Version == "" {
		p.Version = *c.version.Load()
	}
	c.lastID++
	p.id = c.lastID
	c.pending[p.id] = p
	c.checkDeadlineLocked(p, p.deadline.began)
	if p.For != nil {
		c.calls++
	}
	return p, nil
}

// message builds the request under the connection's own id. That id is also its progress token.
// Progress renews a tool call's timeout, so one that has a timeout asks for it whether or not the client does.
func (p *pending) message() wire.Message {
	id, meta := wire.Int(p.id), p.Meta
	if p.For != nil && (p.Method == call.ToolsCall && p.Timeout > 0 || meta.Get("progressToken") != nil) {
		meta = meta.With("progressToken", id)
	}
	return wire.Message{ID: id, Method: p.Method, Params: p.Params.WithMeta(meta)}
}

// await returns the answer to p, or the reason for giving up on it.
func (c *Conn) await(ctx context.Context, p *pending) answer {
	select {
	case <-p.done:
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		c.abandonLocked(p, context.Cause(ctx))
	}
	return p.answer
}

// cancel tells the server that nobody waits for p any more.
func (c *Conn) cancel(p *pending, failure *Failure) {
	if !failure.Sent {
		c.forgetAbandoned(p.id)
		return
	}
	// A handshake may not be cancelled, and a probe is not worth it.
	if p.Method == call.Initialize || p.Method == call.Discover || p.Method == call.Ping {
		return
	}
	reason := "the client cancelled the request"
	if !errors.Is(failure.Cause, context.Canceled) {
		reason = failure.Error()
	}
	params := wire.Object{wire.Field("requestId", wire.Int(p.id)), wire.Field("reason", wire.String(reason))}
	c.Go(func(ctx context.Context) { _ = c.Notify(ctx, call.Cancelled, params) })
}

// complete answers a request, unless it has ended already.
func (c *Conn) complete(id int64, a answer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.pending[id]
	if ok {
		c.noteAnswerLocked(id)
		c.completeLocked(p, a)
	}
	return ok
}

// completeLocked takes p out of the table and answers it.
func (c *Conn) completeLocked(p *pending, a answer) {
	delete(c.pending, p.id)
	p.answer = a
	close(p.done)
	if p.For == nil {
		return
	}
	c.calls--
	if c.calls == 0 && c.cause != nil {
		close(c.drained)
	}
}

func (c *Conn) lookup(id int64) *pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[id]
}
