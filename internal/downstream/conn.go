// Package downstream holds the connections to servers: stdio, streamable HTTP,
// HTTP+SSE and WebSocket. It matches answers to requests and, for a request
// that gets none, records whether it can have reached the server.
package downstream

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"patchbay/internal/wire"
)

// ErrClosed is the cause of a connection that patchbay itself closed.
var ErrClosed = errors.New("was stopped")

// A transport moves the messages of one Conn.
type transport interface {
	// request starts a request on its way, without blocking.
	request(p *pending, m wire.Message) outgoing
	// post sends a notification or a response.
	post(ctx context.Context, m wire.Message) error
	// close ends the transport. If graceful is set, the server gets a moment to clean up.
	close(graceful bool)
}

// outgoing is a request that has been given to a transport.
type outgoing interface {
	// withdraw gives the request up, and reports whether it can have reached
	// the server. If not, it never will.
	withdraw() (sent bool)
}

// Options are what every kind of connection needs.
type Options struct {
	Listener       Listener
	Log            hclog.Logger
	MaxMessageSize int
	Pause          *Pause // shared by all connections to the server
}

// Conn is one connection to one server. It is never reused for the next, so a
// late event from an old process cannot touch its successor.
type Conn struct {
	Options
	transport transport
	life      context.Context // ends when no answer can come any more
	endLife   context.CancelCauseFunc
	heard     atomic.Uint64
	version   atomic.Pointer[string]
	workers   sync.WaitGroup
	closing   sync.Once
	skipLog   rate.Sometimes // limits how often skipped output is logged

	// These are for the checks of a session.
	sessionWatch  atomic.Pointer[sessionWatch] // nil unless the server has issued one
	workingList   atomic.Pointer[string]       // the first list method that the server answered with a result
	sessionProbes atomic.Int64                 // gives each probe an id of its own

	mu        sync.Mutex
	lastID    int64
	pending   map[int64]*pending
	calls     int         // pending requests that a client made
	timer     *time.Timer // runs checkDeadlines
	timerAt   time.Time   // when the timer fires; zero while it is not set
	abandoned []abandoned
	clearedBy int64 // the first id sent after a message that awaits no answer, or 0; see unaddressed.go
	questions map[string]context.CancelFunc
	cause     error // why the connection takes no more calls
	closedFor error // why patchbay closed it, which says more than the exit that follows
	broken    chan struct{}
	drained   chan struct{}
}

func newConn(opts Options) *Conn {
	c := &Conn{
		Options:   opts,
		pending:   map[int64]*pending{},
		questions: map[string]context.CancelFunc{},
		broken:    make(chan struct{}),
		drained:   make(chan struct{}),
		skipLog:   rate.Sometimes{First: 100, Interval: time.Second},
	}
	c.life, c.endLife = context.WithCancelCause(context.Background())
	c.version.Store(new(""))
	c.timer = time.AfterFunc(time.Hour, c.checkDeadlines)
	return c
}

// Agree records the protocol version that the handshake agreed on.
func (c *Conn) Agree(version string) { c.version.Store(&version) }

// Heard counts the messages received, each of which proves that the server lives.
func (c *Conn) Heard() uint64 { return c.heard.Load() }

// Busy reports whether a client's call is in flight.
func (c *Conn) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls > 0
}

// Broken is closed once the connection takes no more calls.
func (c *Conn) Broken() <-chan struct{} { return c.broken }

// Drained is closed once the connection is broken and its calls have ended.
func (c *Conn) Drained() <-chan struct{} { return c.drained }

// Err returns why the connection is broken, or nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause
}

// Seal refuses further calls and lets those in flight finish. The first cause stands.
func (c *Conn) Seal(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return
	}
	c.cause = cause
	close(c.broken)
	if c.calls == 0 {
		close(c.drained)
	}
}

// Close asks the server to stop, and returns when nothing of the connection is left.
func (c *Conn) Close() { c.shutDown(ErrClosed, true) }

// Abort is Close for a server that has stopped responding. Calls in flight fail with cause.
func (c *Conn) Abort(cause error) { c.shutDown(cause, false) }

func (c *Conn) shutDown(cause error, graceful bool) {
	c.closing.Do(func() {
		c.mu.Lock()
		c.closedFor = cause
		c.mu.Unlock()
		c.Seal(cause)
		c.transport.close(graceful)
		c.end(cause)
		c.workers.Wait()
	})
}

// end fails whatever is still pending.
func (c *Conn) end(cause error) {
	c.Seal(cause)
	c.mu.Lock()
	defer c.mu.Unlock()
	cause = cmp.Or(c.closedFor, cause)
	c.endLife(cause)
	c.timer.Stop()
	for _, p := range c.pending {
		c.completeLocked(p, answer{err: cause})
	}
}

// Go runs f for as long as the connection lives, and makes Close wait for it.
func (c *Conn) Go(f func(ctx context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() == nil {
		c.workers.Go(func() { f(c.life) })
	}
}

// Notify sends a notification.
func (c *Conn) Notify(ctx context.Context, method string, params wire.Object) error {
	c.mu.Lock()
	c.noteUnansweredLocked()
	c.mu.Unlock()
	return c.transport.post(ctx, wire.Message{Method: method, Params: params})
}
