package daemon

import (
	"fmt"

	"patchbay/internal/call"
	"patchbay/internal/era/front"
	"patchbay/internal/wire"
)

// fromClient sends a frame to the daemon, and notes the requests in it.
func (r *Relay) fromClient(f frame) {
	if f.fault != nil && f.fault.Response {
		failure := f.fault.Cause.Response(f.fault.ID)
		f = frame{raw: wire.Bytes(failure), messages: []wire.Message{failure}}
	} else if f.fault != nil {
		r.client.Send(f.fault.Cause.Response(f.fault.ID))
		return
	}
	if len(f.messages) == 1 && !f.messages[0].IsRequest() && r.routeToItsDaemon(f.messages[0], f.raw) {
		return
	}
	if r.daemon == nil {
		if err := r.rejoin(); err != nil {
			for _, m := range f.messages {
				r.refuse(m, fmt.Sprintf("patchbay's shared daemon cannot be started (%v)", err))
			}
			return
		}
	}
	d := r.daemon
	if d.held != nil {
		d.held = append(d.held, func() { r.fromClient(f) })
		return
	}
	queued := d.outbox.Send(f.raw)
	for _, m := range f.messages {
		if key := m.ID.Key(); m.IsRequest() && r.inFlight[key] == nil {
			if !front.Repeatable(m.Method) {
				m.Params = nil
			}
			r.inFlight[key] = &request{Message: m, daemon: d, queued: queued}
		}
	}
}

// routeToItsDaemon sends an answer or a cancellation to the daemon that it concerns, which may be a former one.
func (r *Relay) routeToItsDaemon(m wire.Message, raw wire.Value) (handled bool) {
	if m.IsResponse() {
		if q, open := r.questions[m.ID.Key()]; open {
			delete(r.questions, m.ID.Key())
			q.daemon.outbox.Send(raw)
		}
		return true
	}
	key := m.Params.Get("requestId").Key()
	if cancelled := r.inFlight[key]; m.Method == call.Cancelled && cancelled != nil {
		cancelled.daemon.outbox.Send(raw)
		r.finishRequest(key)
		return true
	}
	return false
}

// fromDaemon passes on whole messages only, and so not the part of a line that a dying daemon left.
func (r *Relay) fromDaemon(d *daemonConn, f frame) {
	d.silentChecks = 0
	var forClient wire.Batch
	for _, m := range f.messages {
		if r.track(d, m) {
			forClient = append(forClient, m)
		}
	}
	switch len(forClient) {
	case 0:
	case len(f.messages):
		r.client.Send(f.raw)
	default:
		r.client.Send(forClient)
	}
}

// track notes what a daemon's message changes, and reports whether the client is to get it.
func (r *Relay) track(d *daemonConn, m wire.Message) (forClient bool) {
	key := m.ID.Key()
	current := d == r.daemon
	switch asked := r.inFlight[key]; {
	case m.Method == call.Dismissed:
		if current {
			r.switchDaemon(d)
		}
		return false
	case m.IsRequest():
		r.questions[key] = question{m.ID, d}
	case m.Method == call.Cancelled:
		delete(r.questions, m.Params.Get("requestId").Key())
	case !m.IsResponse():
		return (current || m.Method == call.Progress) && !r.memory.Repeats(m)
	case asked == nil || asked.daemon != d:
		return current // A former daemon's answer is dropped, since the request was repeated at the new one.
	case asked.Method == call.Listen && m.Error == nil:
		return false // the daemon is ending, and the next one takes the subscription over
	case asked.onAnswer != nil:
		r.finishRequest(key)
		asked.onAnswer(m)
		return false
	default:
		r.noteAnswered(asked.Method)
		r.memory.Note(asked.Message, m)
		r.finishRequest(key)
	}
	return true
}

// finishRequest forgets a request. If it was the last one at a former daemon, that connection is closed.
func (r *Relay) finishRequest(key string) {
	d := r.inFlight[key].daemon
	r.memory.End(r.inFlight[key].Message)
	delete(r.inFlight, key)
	r.closeIfUnused(d)
}

func (r *Relay) closeIfUnused(d *daemonConn) {
	if d != r.daemon && len(r.requestsAt(d)) == 0 {
		d.Close()
	}
}

func (r *Relay) requestsAt(d *daemonConn) (requests []*request) {
	for _, asked := range r.inFlight {
		if asked.daemon == d {
			requests = append(requests, asked)
		}
	}
	return requests
}

// refuse answers a request that no daemon has seen.
func (r *Relay) refuse(m wire.Message, cause string) {
	if m.IsRequest() {
		r.client.Send(call.Unsent(m.Method, m.Params, cause).Response(m.ID))
	}
}
