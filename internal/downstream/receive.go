package downstream

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

const maxQuestions = 256

// Listener receives a server's own notifications and requests.
type Listener interface {
	// Notice is called from the read loop, and must not block.
	Notice(m wire.Message, origin Origin)
	// Question answers a request. Its context ends when the server withdraws it.
	Question(ctx context.Context, m wire.Message, origin Origin) call.Reply
	// Gap says that notices may have been missed.
	Gap()
}

// receive handles one frame. On is the request whose own stream carried it, if any.
func (c *Conn) receive(frame []byte, on *pending) *wire.Fault {
	if !wire.IsBatch(frame) {
		return c.receiveOne(frame, on)
	}
	frames, fault := wire.ParseBatch(frame)
	if fault != nil {
		return c.receiveAfterJunk(frame, on, fault) // such as [INFO]
	}
	for _, frame := range frames {
		if f := c.receiveOne(frame, on); f != nil {
			fault = f
		}
	}
	return fault
}

func (c *Conn) receiveOne(frame []byte, on *pending) *wire.Fault {
	m, fault := wire.ParseFromServer(frame)
	if fault != nil {
		return c.receiveAfterJunk(frame, on, fault)
	}
	c.dispatch(m, on)
	return nil
}

// receiveAfterJunk handles a message at the end of a frame that has a fault, or returns the fault if there is none.
func (c *Conn) receiveAfterJunk(frame []byte, on *pending, fault *wire.Fault) *wire.Fault {
	if fault.Response || fault.Request {
		return fault
	}
	m, found := wire.ParseAfterJunk(frame)
	if !found {
		return fault
	}
	c.dispatch(m, on)
	return nil
}

func (c *Conn) dispatch(m wire.Message, on *pending) {
	c.heard.Add(1)
	switch {
	case m.IsResponse():
		c.receiveResponse(m, on)
	case m.IsRequest():
		c.receiveQuestion(m, on)
	case m.Method == call.Progress:
		if p := c.lookup(ownID(m.Params.Get("progressToken"))); p != nil && p.For != nil {
			p.deadline.renew()
			p.For.Peer.Notify(m.Method, m.Params)
		}
	case m.Method == call.Cancelled:
		c.receiveCancellation(m.Params.Get("requestId"))
	default:
		c.Listener.Notice(m, c.origin(on))
	}
}

func (c *Conn) receiveResponse(m wire.Message, on *pending) {
	id := ownID(m.ID)
	madeUpID := on != nil && id == 0 // such as "server-error"
	if m.Error != nil && (!m.ID.IsSet() || madeUpID) {
		id = c.soleAddressee(on)
		if id == 0 {
			c.skipLog.Do(func() { c.Log.Warn("skipped an error that names no request", "error", excerpt(m.Error)) })
		}
	}
	if !c.complete(id, answer{reply: call.ReplyOf(m)}) {
		c.forgetAbandoned(id)
	}
}

// receiveShared handles what a read of a shared stream returned, and returns the
// error if the stream has ended. A frame that is no message is logged and skipped.
func (c *Conn) receiveShared(frame []byte, err error) error {
	fault, skippable := errors.AsType[*wire.Fault](err)
	if err == nil {
		fault = c.receive(frame, nil)
	} else if !skippable {
		return err
	}
	if fault == nil {
		return nil
	}
	c.skip(frame, fault)
	if fault.Response {
		c.heard.Add(1)
		c.complete(ownID(fault.ID), answer{err: unusable(fault)})
	}
	return nil
}

// skip passes over a frame that cannot be read. A request is answered, so that its server does not wait for ever.
func (c *Conn) skip(frame []byte, fault *wire.Fault) {
	c.skipLog.Do(func() {
		c.Log.Warn("skipped output that is not JSON-RPC", "why", fault.Error(), "line", excerpt(frame))
	})
	if fault.Request {
		c.Go(func(ctx context.Context) { _ = c.transport.post(ctx, fault.Cause.Response(fault.ID)) })
	}
}

// excerpt returns a frame for the log. A long one is left out whole, since a cut could expose part of a secret.
func excerpt(frame []byte) string {
	if len(frame) > 2<<10 {
		return fmt.Sprintf("(%d bytes)", len(frame))
	}
	return string(frame)
}

var errUnusable = errors.New("sent an answer that cannot be passed on")

// unusable returns the error for a call whose answer has a fault. It does not wrap the fault,
// because a reader returns a *wire.Fault only when reading can go on.
func unusable(fault *wire.Fault) error {
	return fmt.Errorf("%w: %s", errUnusable, fault.Error())
}

// failOversized is the wire.OversizeFunc of a shared stream. It fails the call that the frame answers, if the head
// names one, and lets the frame be skipped for the sake of the other calls.
func (c *Conn) failOversized(head *wire.Fault) error {
	if head.Response {
		c.complete(ownID(head.ID), answer{err: unusable(head)})
	}
	return nil
}

// ownID reads back an id or token of ours, which a server may have turned into a string or a float.
func ownID(v wire.Value) int64 {
	if id, ok := v.Int(); ok {
		return id
	}
	if v.IsString() {
		v = wire.Value(v.Text())
	}
	id, _ := strconv.ParseFloat(string(v), 64)
	return int64(id)
}

func (c *Conn) receiveQuestion(m wire.Message, on *pending) {
	origin := c.origin(on)
	key := string(m.ID)
	ctx, cancel := context.WithCancel(c.life)
	c.mu.Lock()
	_, repeated := c.questions[key]
	admitted := !repeated && len(c.questions) < maxQuestions
	if admitted {
		c.questions[key] = cancel
	}
	c.mu.Unlock()

	c.Go(func(life context.Context) {
		defer cancel()
		reply := call.Failf(mcp.INVALID_REQUEST, "the id is in use, or more than %d requests are open", maxQuestions)
		if admitted {
			reply = c.answerQuestion(ctx, m, origin)
			c.mu.Lock()
			delete(c.questions, key)
			c.mu.Unlock()
		}
		if ctx.Err() == nil {
			_ = c.transport.post(life, reply.Response(m.ID))
		}
	})
}

// answerQuestion gets the answer from the Listener. Meanwhile it pauses the deadline of every call
// that could be waiting for that answer.
func (c *Conn) answerQuestion(ctx context.Context, m wire.Message, origin Origin) call.Reply {
	if m.Method != call.Ping {
		for _, p := range origin.candidates {
			p.deadline.pause()
			defer p.deadline.resume()
		}
	}
	return c.Listener.Question(ctx, m, origin)
}

// receiveCancellation handles a server's cancellation: of its own question, or of our subscriptions/listen.
func (c *Conn) receiveCancellation(id wire.Value) {
	c.mu.Lock()
	cancel := c.questions[string(id)]
	c.mu.Unlock()
	if cancel != nil {
		cancel()
	} else if p := c.lookup(ownID(id)); p != nil && p.Method == call.Listen {
		c.complete(p.id, answer{})
	}
}
