package builtin

import (
	"context"
	"sync"
	"time"

	"patchbay/internal/builtin/script"
	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// aliveInterval is how long a client that wants progress goes without any.
const aliveInterval = time.Second

// A scriptPeer is the way back to the client for all the calls of one script.
type scriptPeer struct {
	client call.Peer
	people script.Waits

	mu     sync.Mutex
	steps  int64
	alive  *time.Timer
	closed bool
}

func newScriptPeer(client call.Peer) *scriptPeer {
	p := &scriptPeer{client: client}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alive = time.AfterFunc(aliveInterval, func() { p.progress(nil) })
	return p
}

// Notify implements call.Peer. Each call counts its progress from its own start, so only its message is passed on.
func (p *scriptPeer) Notify(method string, params wire.Object) {
	if method == call.Progress {
		p.progress(params.Get("message"))
	} else {
		p.client.Notify(method, params)
	}
}

func (p *scriptPeer) progress(message wire.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.steps++
	p.client.Notify(call.Progress, wire.Object{wire.Field("progress", wire.Int(p.steps))}.With("message", message))
	p.alive.Reset(aliveInterval)
}

// Ask implements call.Peer.
func (p *scriptPeer) Ask(ctx context.Context, method string, params wire.Object) call.Reply {
	done := p.people.Begin()
	defer done()
	return p.client.Ask(ctx, method, params)
}

// close ends the progress, none of which may follow the reply.
func (p *scriptPeer) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.alive.Stop()
}
