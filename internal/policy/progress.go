package policy

import (
	"strconv"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// progressStep is so small that a server's own progress is soon above that of any wait, and then passes unchanged.
const progressStep = 1e-6

// Progress is the Peer of a call that has waited for approval. The protocol wants each progress value of a request
// to be above the last, but the server counts from its own start and knows nothing of what patchbay sent before.
type Progress struct {
	call.Peer

	mu   sync.Mutex
	last float64 // the highest value that the client has had
	// serverLeads is set once the server's values have passed patchbay's.
	serverLeads bool
}

// Notify implements call.Peer. It raises a progress value that has not passed patchbay's own yet.
func (p *Progress) Notify(method string, params wire.Object) {
	if method != call.Progress {
		p.Peer.Notify(method, params)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	value, err := strconv.ParseFloat(string(params.Get("progress")), 64)
	switch {
	case err != nil: // what is no number is passed on as it is
	case value > p.last:
		p.last, p.serverLeads = value, true
	case !p.serverLeads:
		params = params.With("progress", p.nextLocked())
	}
	p.Peer.Notify(method, params)
}

// report sends progress of patchbay's own.
func (p *Progress) report(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.serverLeads = false
	p.Peer.Notify(call.Progress, wire.Object{
		wire.Field("progress", p.nextLocked()), wire.Field("message", wire.String(message)),
	})
}

func (p *Progress) nextLocked() wire.Value {
	p.last += progressStep
	return strconv.AppendFloat(nil, p.last, 'f', 7, 64)
}

// progressOf makes a Progress the Peer of a call, unless it has one.
func progressOf(c *call.Call) *Progress {
	progress, ok := c.Peer.(*Progress)
	if !ok {
		progress = &Progress{Peer: c.Peer}
		c.Peer = progress
	}
	return progress
}

func wantsProgress(c *call.Call) bool { return c.Params.Meta().Get("progressToken").IsSet() }
