package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/downstream"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/wire"
)

// maxOffers bounds how many times one request is offered to connections that do not take it.
const maxOffers = 8

// offers is what has become of the earlier offers of one request.
type offers struct {
	count         int
	hadNewToken   bool
	hadNewSession bool
	hadNewHeaders bool
}

func (o *offers) add(f *downstream.Failure) {
	o.count++
	if f.TooLate { // no server has turned this request away
		return
	}
	o.hadNewToken = o.hadNewToken || downstream.Denied(f)
	o.hadNewSession = o.hadNewSession || sessionLost(f)
	o.hadNewHeaders = o.hadNewHeaders || headersRefused(f)
}

// judge is the delivery rule. A request is offered again only on proof that it never ran, and only when
// a connection or an HTTP/2 stream let it down, or a pause held it back. A server that turns it away gets it once
// more for each of three reasons: its token, its session or its mirrored headers have since been replaced.
func judge(f *downstream.Failure, earlier offers) (offerAgain bool) {
	switch {
	case f.Sent || earlier.count+1 >= maxOffers:
		return false
	case f.TooLate:
		return true
	case downstream.Denied(f):
		return errors.Is(f, oauth.ErrRenewed) && !earlier.hadNewToken
	case sessionLost(f):
		return !earlier.hadNewSession
	case headersRefused(f):
		return !earlier.hadNewHeaders
	}
	return f.Broken || f.Unprocessed || downstream.HeldBack(f)
}

func sessionLost(err error) bool { return errors.Is(err, downstream.ErrSessionExpired) }

// Delivery is what the servers have seen of one call, over all its rounds and routes. The zero value is a new call.
//
// Each try at a request is Await and then Send or Fail, and End follows the last.
type Delivery struct {
	sent      bool   // some round may have reached a server
	chargedBy string // the server whose rate limit has counted the call

	// These are about the current request.
	instance *Instance
	hasTurn  bool
	arrived  time.Time // since when it has waited for the server
	link     *link     // the one that Await found
	broken   *link     // the one that broke before it took the request
	offers   offers
}

// AssumeSent records that an earlier round, of which nothing more is known, may have reached a server.
func (d *Delivery) AssumeSent() { d.sent = true }

// MayHaveArrived reports whether some round of the call may have reached a server.
func (d *Delivery) MayHaveArrived() bool { return d.sent }

// ForNextRound returns the part of d that outlasts a request.
func (d *Delivery) ForNextRound() Delivery { return Delivery{sent: d.sent, chargedBy: d.chargedBy} }

// Await returns nil when it is the call's turn at an instance, and the server is ready.
func (d *Delivery) Await(ctx context.Context, in *Instance, c *call.Call) (err error) {
	if d.instance != in {
		d.GiveUpTurn()
		d.instance = in
	}
	if !d.hasTurn {
		d.arrived = time.Now()
	}
	if err := in.awaitSettings(ctx); err != nil {
		return err
	}
	if !d.hasTurn {
		if err := d.takeTurn(ctx, c); err != nil {
			return err
		}
	}
	d.link, err = in.awaitLink(ctx, d.arrived, d.broken)
	return err
}

func (d *Delivery) takeTurn(ctx context.Context, c *call.Call) error {
	gate, settings := &d.instance.gate, d.instance.settings.Load()
	if d.chargedBy != settings.Name {
		if err := gate.charge(); err != nil {
			return err
		}
		d.chargedBy = settings.Name
	}
	err := gate.enter(ctx, c, settings.CallTimeout)
	d.hasTurn = err == nil
	return err
}

// GiveUpTurn lets another call have this one's place at the server, if it has one.
func (d *Delivery) GiveUpTurn() {
	if d.hasTurn {
		d.hasTurn = false
		d.instance.gate.leave()
	}
}

// Send offers the request to the connection that Await found. It returns the
// reply, unless the delivery rule says that the request is to be offered again.
func (d *Delivery) Send(ctx context.Context, c *call.Call) (reply call.Reply, again bool) {
	reply, failure := d.link.forward(ctx, c)
	if failure == nil {
		d.sent = true
		return reply, false
	}
	d.sent = d.sent || failure.Sent
	if !judge(failure, d.offers) {
		return d.Fail(ctx, c, d.link.explain(failure)), false
	}
	d.offers.add(failure)
	d.arrived = time.Now()
	if failure.Broken {
		d.broken = d.link
	}
	return call.Reply{}, true
}

// Fail returns the reply to a call that got no answer. It is worded for whoever will decide on trying again.
func (d *Delivery) Fail(ctx context.Context, c *call.Call, cause error) call.Reply {
	outcome := call.NotDelivered
	if d.sent {
		outcome = call.Unknown
	}
	// These two causes are not about the server, and so do not complete a sentence about it.
	ended := context.Cause(ctx)
	if errors.Is(cause, call.ErrShutdown) || ended != nil && errors.Is(cause, ended) {
		cause = fmt.Errorf("gave no answer before the end: %w", cause)
	}
	summary, stderr := d.describe(cause.Error())
	if !d.instance.settings.Load().Scope.ShowsStderrTo(c.Caller.Identity) {
		stderr = ""
	}
	reply := call.Unanswered(c.Method, outcome, strings.TrimSpace(summary+" "+outcome.Advice()+"\n"+stderr))
	if !d.sent && needsLogin(cause) {
		reply.NeedsLogin = d.instance.settings.Load().Name
	}
	if status, ok := errors.AsType[*downstream.StatusError](cause); ok && status.Detail != "" {
		// The body of an HTTP error may repeat the arguments.
		reply.Cause, _ = d.describe(strings.Replace(cause.Error(), ": "+status.Detail, "", 1))
	}
	return reply
}

// describe returns a sentence about the server, and the further lines of a cause.
func (d *Delivery) describe(cause string) (summary, rest string) {
	summary, rest, _ = strings.Cut(d.instance.opts.Redactor.Clean(cause), "\n")
	return fmt.Sprintf("Server %q %s.", d.instance.settings.Load().Name, summary), rest
}

// End is the end of one request. The call may have further rounds.
func (d *Delivery) End() {
	d.GiveUpTurn()
	d.broken, d.offers = nil, offers{}
}

// Roots returns patchbay's own answer to roots/list, if the call last went to a server of project scope, or else nil.
func (d *Delivery) Roots() wire.Object { return d.link.Roots() }
