package daemon

import (
	"crypto/rand"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/era/front"
	"patchbay/internal/wire"
)

// onDaemonLost fails the calls that were in flight at a daemon that has gone. No call is sent to the next one.
func (r *Relay) onDaemonLost(d *daemonConn) {
	d.outbox.Close()
	d.Close()
	for key, q := range r.questions {
		if q.daemon == d {
			delete(r.questions, key)
			r.client.Send(wire.Message{Method: call.Cancelled, Params: wire.Object{wire.Field("requestId", q.id)}})
		}
	}
	cause := "patchbay's shared daemon ended"
	if d.frozen() {
		cause = "patchbay's shared daemon stopped answering"
	}
	for _, asked := range r.requestsAt(d) {
		if asked.onAnswer == nil && front.Repeatable(asked.Method) {
			continue // it moves to the next daemon
		}
		delete(r.inFlight, asked.ID.Key())
		if asked.onAnswer != nil {
			continue
		}
		if d.outbox.Withdraw(asked.queued) {
			r.refuse(asked.Message, cause)
		} else {
			text := cause + " during the request. " + call.Unknown.Advice()
			r.client.Send(call.Unanswered(asked.Method, call.Unknown, text).Response(asked.ID))
		}
	}
	if d == r.daemon {
		r.countCrash()
		r.switchDaemon(d)
	}
}

// switchDaemon leaves a daemon for another. Calls finish at the old one, and repeatable requests go to the new.
func (r *Relay) switchDaemon(from *daemonConn) {
	r.daemon = nil
	var carried []wire.Message
	for _, asked := range r.requestsAt(from) {
		if front.Repeatable(asked.Method) {
			delete(r.inFlight, asked.ID.Key())
			if asked.onAnswer == nil {
				carried = append(carried, asked.Message)
			}
		}
	}
	r.closeIfUnused(from)
	_ = r.rejoin() // a request that finds no daemon tries again, and reports the error
	for _, m := range carried {
		r.fromClient(frame{raw: wire.Bytes(m), messages: []wire.Message{m}})
	}
	for _, resume := range from.held {
		resume()
	}
	from.held = nil
}

// rejoin joins a daemon, and repeats the client's handshake and settings there.
func (r *Relay) rejoin() error {
	if r.leaving {
		return call.ErrShutdown
	}
	if time.Since(r.joined) >= rejoinPause {
		r.rejoined = false
	}
	if r.rejoined {
		time.Sleep(rejoinPause - time.Since(r.joined))
	}
	conn, err := r.Join(r.joinCtx)
	if err != nil {
		return err
	}
	d := r.useConnection(conn)
	r.rejoined = true
	hello, greeted := r.memory.Handshake()
	if !greeted {
		r.restore(d)
		return nil
	}
	d.held = []func(){}
	r.ask(d, hello, func(wire.Message) {
		d.outbox.Send(wire.Message{Method: call.Initialized})
		held := d.held
		d.held = nil
		r.restore(d)
		for _, resume := range held {
			resume()
		}
	})
	return nil
}

// restore repeats the client's settings and lists, and tells it of those lists that now differ.
func (r *Relay) restore(d *daemonConn) {
	for _, m := range r.memory.Standing() {
		r.ask(d, m, func(response wire.Message) {
			for _, notice := range r.memory.Changes(m, response, r.listens()) {
				r.client.Send(notice)
			}
		})
	}
}

// ask sends a request of the relay's own. The client does not see its answer.
func (r *Relay) ask(d *daemonConn, m wire.Message, onAnswer func(wire.Message)) {
	m.ID = wire.String("patchbay-" + rand.Text())
	r.inFlight[m.ID.Key()] = &request{Message: m, daemon: d, queued: d.outbox.Send(m), onAnswer: onAnswer}
}

func (r *Relay) listens() (open []wire.Message) {
	for _, asked := range r.inFlight {
		if asked.Method == call.Listen {
			open = append(open, asked.Message)
		}
	}
	return open
}

// answerListens ends the client's subscriptions, as a server does when it shuts down.
func (r *Relay) answerListens() {
	for _, listen := range r.listens() {
		delete(r.inFlight, listen.ID.Key())
		r.client.Send(front.EndOfListen(listen.ID))
	}
}
