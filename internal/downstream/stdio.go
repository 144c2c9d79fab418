package downstream

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"patchbay/internal/lazy"
	"patchbay/internal/wire"
)

const (
	// exitGrace is how long a child that closed its stdout has to show its exit status.
	exitGrace = 500 * time.Millisecond
	// headerGrace is how long after a first Content-Length header a message may still turn out to end its line.
	headerGrace = 500 * time.Millisecond
)

var (
	lengthHeader = lazy.Regexp(`(?i)^content-length:\s*\d+\s*$`)
	errFraming   = errors.New("frames its messages with Content-Length headers, as a language server does; " +
		"over stdio, MCP is one line of JSON for each message")
)

// Child is a running server: its stdin and stdout, and its end. See process.Child.
type Child interface {
	io.ReadWriter
	Stop(timeout time.Duration)
	Kill()
	Wait() error
	Unread() int
	Close()
}

type stdio struct {
	conn        *Conn
	child       Child
	outbox      *wire.Outbox
	stopTimeout func() time.Duration

	stopping atomic.Bool
	gone     chan struct{} // closed once the child is dead and unread is known
	unread   int
}

// Attach returns a connection to a child process, and owns it from then on.
// StopTimeout is asked when the child is stopped, since a reload can change it.
func Attach(child Child, stopTimeout func() time.Duration, opts Options) *Conn {
	c := newConn(opts)
	t := &stdio{conn: c, child: child, stopTimeout: stopTimeout, gone: make(chan struct{})}
	t.outbox = wire.NewOutbox(child, wire.Lines)
	c.transport = t
	c.workers.Go(t.run)
	return c
}

// run reads all that the child wrote before it fails any call, so an answer
// written just before an exit is not lost.
func (t *stdio) run() {
	written := make(chan struct{})
	go func() {
		defer close(written)
		_ = t.outbox.Run() // it fails only when the child is ending
	}()
	t.read()

	// A child that is being stopped may close its stdout first, and keeps its time.
	killTimer := time.AfterFunc(exitGrace, func() {
		if !t.stopping.Load() {
			t.child.Kill()
		}
	})
	cause := t.child.Wait()
	if !killTimer.Stop() {
		cause = errors.New("closed its standard output")
	}
	t.outbox.Close()
	<-written
	t.unread = t.child.Unread()
	t.child.Close()
	close(t.gone)
	t.conn.end(cause)
}

func (t *stdio) read() {
	lines := wire.NewReader(t.child, t.conn.MaxMessageSize)
	lines.OnOversize = t.conn.failOversized
	sawHeader := false
	for {
		line, err := lines.Next()
		if !sawHeader && t.conn.Heard() == 0 && lengthHeader().Match(line) {
			sawHeader = true
			t.conn.Go(t.checkFraming)
		}
		if sawHeader && t.conn.Heard() == 0 && err == nil {
			// A body that runs into the next header must not count as a faulty answer, which would hide the cause.
			_ = t.conn.receive(line, nil)
			continue
		}
		if t.conn.receiveShared(line, err) != nil {
			return
		}
	}
}

// checkFraming ends a child that has sent a header and no line with a message, which would be waited for in vain.
func (t *stdio) checkFraming(ctx context.Context) {
	if sleep(ctx, headerGrace) && t.conn.Heard() == 0 {
		t.conn.end(errFraming)
	}
}

func (t *stdio) request(_ *pending, m wire.Message) outgoing {
	return stdioRequest{t, t.outbox.Send(m)}
}

func (t *stdio) post(_ context.Context, m wire.Message) error {
	if !t.outbox.Offer(m) {
		return errors.New("is not reading its standard input")
	}
	return nil
}

func (t *stdio) close(graceful bool) {
	if graceful {
		t.stopping.Store(true)
		t.child.Stop(t.stopTimeout())
	} else {
		t.child.Kill()
	}
	<-t.gone
}

type stdioRequest struct {
	*stdio
	queued *wire.QueuedFrame
}

func (s stdioRequest) withdraw() bool {
	select {
	case <-s.gone:
		return s.outbox.Reached(s.queued, s.unread)
	default:
		return !s.outbox.Withdraw(s.queued)
	}
}
