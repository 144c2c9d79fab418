package daemon

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/era/front"
	"patchbay/internal/wire"
)

const (
	// closeGrace is how long a closing window waits for its calls, and then for their answers to be written.
	closeGrace = 300 * time.Millisecond
	// rejoinPause keeps a daemon that dies at once from being started in a tight loop.
	rejoinPause = time.Second
)

// Relay carries one client's messages to a daemon and back. When the daemon
// dies, freezes or sends it away, it joins another and restores the conversation there.
type Relay struct {
	Join           func(context.Context) (io.ReadWriteCloser, error)
	MaxMessageSize int
	// OnCrashLoop, if set, is called before the next Join when daemons start but keep ending.
	OnCrashLoop func()

	lifetime context.Context // ends when Serve returns
	joinCtx  context.Context // ends earlier, when the window begins to close
	client   *wire.Outbox
	events   chan func() // all state belongs to the goroutine that runs these

	daemon    *daemonConn // nil while there is none
	joined    time.Time
	leaving   bool
	rejoined  bool // the last join replaced another daemon
	crashes   int  // daemons in a row that ended early, with no call answered in between
	inFlight  map[string]*request
	questions map[string]question
	memory    front.Memory
}

type daemonConn struct {
	io.Closer
	outbox *wire.Outbox
	// held has the client's frames that wait until the handshake is repeated. It is nil when none is under way.
	held []func()
	// silentChecks counts the checks since the daemon last sent anything.
	silentChecks int
}

type request struct {
	wire.Message // without the params of a call, which will never be sent again
	daemon       *daemonConn
	queued       *wire.QueuedFrame
	onAnswer     func(wire.Message) // nil unless the relay itself has sent the request
}

// A question is a request from a daemon that the client has yet to answer.
type question struct {
	id     wire.Value
	daemon *daemonConn
}

// Serve relays until in or ctx ends. It fails, with nothing read, only if there is no first daemon to join.
func (r *Relay) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	first, err := r.Join(ctx)
	if err != nil {
		return err
	}
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	r.lifetime = lifetime
	r.client = wire.NewOutbox(out, wire.Lines)
	r.events = make(chan func())
	r.inFlight = map[string]*request{}
	r.questions = map[string]question{}
	r.useConnection(first)

	ctx, leave := context.WithCancel(ctx)
	defer leave()
	r.joinCtx = ctx
	written := make(chan struct{})
	go func() {
		_ = r.client.Run()
		leave()
		close(written)
	}()
	go func() {
		r.readFrames(wire.NewReader(in, r.MaxMessageSize), r.fromClient, func(size int) { r.client.Pace(size) })
		leave()
	}()
	r.runUntil(ctx, func() bool { return false })

	r.leaveDaemons()
	r.client.Close()
	select {
	case <-written:
	case <-time.After(closeGrace):
	}
	return nil
}

// leaveDaemons gives the requests in flight closeGrace to finish, fails the rest, and closes the connections.
func (r *Relay) leaveDaemons() {
	grace, cancel := context.WithTimeout(r.lifetime, closeGrace)
	defer cancel()
	r.leaving = true
	r.answerListens()
	r.runUntil(grace, func() bool { return len(r.inFlight) == 0 })
	for _, asked := range r.inFlight { // some may be at a former daemon
		r.onDaemonLost(asked.daemon)
	}
	if r.daemon != nil {
		r.onDaemonLost(r.daemon)
	}
}

func (r *Relay) runUntil(ctx context.Context, done func() bool) {
	for !done() {
		select {
		case event := <-r.events:
			event()
		case <-ctx.Done():
			return
		}
	}
}

func (r *Relay) post(event func()) {
	select {
	case r.events <- event:
	case <-r.lifetime.Done():
	}
}

// A frame is a line as it came, and what could be read of it.
type frame struct {
	raw      wire.Value
	messages []wire.Message
	fault    *wire.Fault // set if the line was too long to hold
}

// readFrames hands each line to the relay's goroutine, and lets pace hold the next one back.
func (r *Relay) readFrames(lines *wire.Reader, handle func(frame), pace func(size int)) {
	for r.lifetime.Err() == nil {
		line, err := lines.Next()
		f := frame{raw: line}
		f.fault, _ = errors.AsType[*wire.Fault](err)
		if err != nil && f.fault == nil {
			return
		}
		parts := []wire.Value{line}
		if wire.IsBatch(line) {
			parts, _ = wire.ParseBatch(line)
		}
		for _, part := range parts {
			if m, fault := wire.Parse(part); fault == nil {
				f.messages = append(f.messages, m)
			} else if fault.Response && fault.Cause.Code != mcp.PARSE_ERROR {
				// The response is valid JSON, so it ends its request. Its receiver decides what to make of it.
				f.messages = append(f.messages, fault.Cause.Response(fault.ID))
			}
		}
		r.post(func() { handle(f) })
		pace(len(line) + 1)
	}
}

func (r *Relay) awaitClient(int) {
	if behind := r.client.Behind(); behind != nil {
		<-behind
	}
}

func (r *Relay) useConnection(conn io.ReadWriteCloser) *daemonConn {
	d := &daemonConn{Closer: conn, outbox: wire.NewOutbox(conn, wire.Lines)}
	r.daemon, r.joined = d, time.Now()
	go d.outbox.Run() //nolint:errcheck // the reader sees the end too
	ended := make(chan struct{})
	go r.checkUntil(ended, d)
	go func() {
		defer close(ended)
		r.readFrames(wire.NewReader(conn, math.MaxInt), func(f frame) { r.fromDaemon(d, f) }, r.awaitClient)
		r.post(func() { r.onDaemonLost(d) })
	}()
	return d
}
