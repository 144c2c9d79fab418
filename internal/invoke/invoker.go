// Package invoke is the one path from a client's request to a server.
//
// It resolves the request and runs the stages. It alone sends a request again: for another round when the server
// asks for one, for another try when the delivery rule allows one, and once after a login that the caller lacked.
package invoke

import (
	"context"

	"golang.org/x/sync/singleflight"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/instances"
	"patchbay/internal/observe"
	"patchbay/internal/observe/history"
	"patchbay/internal/policy"
	"patchbay/internal/policy/spill"
	"patchbay/internal/wire"
	"patchbay/supervisor"
)

// Invoker takes calls to their servers. It is re-entrant, so a tool that it runs may call it.
type Invoker struct {
	// OfferLogin lets a caller log in to a server, and reports whether it has. It may be nil.
	OfferLogin func(ctx context.Context, c *call.Call, server string) bool

	instances *instances.Manager
	approvals *policy.Approvals
	results   *spill.Store
	events    *observe.Stream

	links      *links
	tasks      *tasks
	suspended  *suspended
	allowances *allowances
}

// New returns an Invoker.
func New(m *instances.Manager, approvals *policy.Approvals, results *spill.Store, events *observe.Stream) *Invoker {
	return &Invoker{
		instances: m, approvals: approvals, results: results, events: events,
		links: newLinks(), tasks: newTasks(), suspended: newSuspended(), allowances: newAllowances(),
	}
}

// Options adapt a call that patchbay makes on a client's behalf. A client's own call needs none.
type Options struct {
	// Check sees each route that the call takes, and the call as it would be sent. A reply from it ends the call.
	Check func(Route, *call.Call) *call.Reply
	// AsTool turns the reply to a prompt or a resource into that of a tool, to which maxResultSize then applies.
	AsTool func(call.Reply) call.Reply
	// Whole exempts the result from maxResultSize, because no model reads it.
	Whole bool
	// AwaitingPerson is called when the call begins to wait for an approval or a login, and done when that wait ends.
	AwaitingPerson func() (done func())
	// Logins, if it is set, lets the calls that lack a login to one server at the same time share one offer of it.
	Logins *singleflight.Group
}

func (o Options) awaitPerson() (done func()) {
	if o.AwaitingPerson == nil {
		return func() {}
	}
	return o.AwaitingPerson()
}

// An invocation is one call on its way.
type invocation struct {
	invoker *Invoker
	opts    Options
	address address
	route   Route       // zero until the call is resolved
	sent    wire.Object // the params of this round as the stages have left them, once it has a route
	resumed *roundKey   // the suspended round that the request answers, unless it came with a ticket
	memory

	progress *policy.Progress // the way back to the client, once it has had progress about a wait for approval
}

// memory is what has happened to a call so far. It lasts through reroutes and rounds.
type memory struct {
	delivery supervisor.Delivery // whether it has been charged to a rate, and whether it has been sent
	charged  *allowance          // the caller's rate limit, once that has counted the call
	approved *Target             // what a person has agreed to call
	asker    *Target             // the server that has asked a question, and alone may get the answer
	trail    history.Trail
}

// Invoke takes a call to its server, and returns the last reply or a round for the client to answer.
func (iv *Invoker) Invoke(ctx context.Context, c *call.Call, opts Options) call.Reply {
	inv := invocation{invoker: iv, opts: opts}
	return inv.run(ctx, c)
}

// Receipt is a reply, with what the invoker knows of the way that its call took.
type Receipt struct {
	call.Reply
	// Sent is set if the call may have reached a server.
	Sent bool
	// ResultLimit is the maxResultSize of what was called, or 0.
	ResultLimit int
}

// InvokeWithReceipt is Invoke for a caller that has to account for the call.
func (iv *Invoker) InvokeWithReceipt(ctx context.Context, c *call.Call, opts Options) Receipt {
	inv := invocation{invoker: iv, opts: opts}
	reply := inv.run(ctx, c)
	return Receipt{Reply: reply, Sent: inv.delivery.MayHaveArrived(), ResultLimit: inv.resultLimit(c)}
}

func (inv *invocation) run(ctx context.Context, c *call.Call) call.Reply {
	if !call.RunsAtServer(c.Method) {
		return inv.deliver(ctx, c)
	}
	c, stop := inv.resume(c)
	for rounds := 0; ; rounds++ {
		reply := inv.observedRound(ctx, c, stop)
		if reply.Outcome == call.Unknown && inv.resumed != nil {
			inv.invoker.suspended.keepAsker(*inv.resumed, inv.asker)
		}
		if !era.NeedsInput(reply.Result) {
			return reply
		}
		inv.asker = new(inv.route.Target)
		if c.AnswersRounds && !inv.canAnswerAlone(reply.Result) {
			return inv.suspend(c, reply)
		}
		c, stop = inv.nextRound(ctx, c, reply.Result, rounds)
	}
}

// observedRound makes one round and reports it. With a refusal, that is how the round ends.
func (inv *invocation) observedRound(ctx context.Context, c *call.Call, stop *refusal) call.Reply {
	ctx, c, round := inv.invoker.events.BeginRound(ctx, c)
	inv.sent = nil
	var reply call.Reply
	if stop != nil {
		reply = inv.refuse(c, stop)
	} else {
		reply = inv.deliverLoggedIn(ctx, c)
	}
	reply = inv.shape(c, reply)
	server, name := inv.destination()
	round.End(ctx, observe.Ending{Server: server, Name: name, Sent: inv.sent, Reply: reply}, &inv.trail)
	return reply
}

// deliver gets one request to its server, at most once.
func (inv *invocation) deliver(ctx context.Context, c *call.Call) call.Reply {
	delivery := &inv.delivery
	defer delivery.End()
	defer inv.refundIfUnsent()
	for {
		outgoing, stop := inv.prepare(ctx, c)
		if stop != nil {
			return inv.refuse(c, stop)
		}
		err := delivery.Await(ctx, inv.route.Instance, outgoing)
		if ctx.Err() == nil && !inv.routeHolds(c.Caller) {
			continue // a call that had to wait goes only to what it was checked against
		}
		if err != nil {
			return delivery.Fail(ctx, outgoing, err)
		}
		if reply, again := delivery.Send(ctx, outgoing); !again {
			return inv.address.restore(inv.route, reply)
		}
	}
}

// prepare returns the call as its server is to get it, once it has a route, has passed the stages and is charged.
func (inv *invocation) prepare(ctx context.Context, c *call.Call) (*call.Call, *refusal) {
	if !inv.routeHolds(c.Caller) {
		if stop := inv.resolve(ctx, c); stop != nil {
			return nil, stop
		}
	}
	outgoing := c.With(inv.address.rewrite(inv.route, c.Params))
	outgoing.Server, outgoing.Item = inv.route.Settings.Name, inv.route.Item
	for _, stage := range stages {
		stop := stage(ctx, inv, outgoing)
		inv.sent = outgoing.Params
		if stop != nil {
			return nil, stop
		}
	}
	return outgoing, inv.charge(outgoing)
}

// destination returns the server that the call was meant for and its name there, as far as they are known.
func (inv *invocation) destination() (server, name string) {
	target := &inv.route.Target
	if inv.asker != nil {
		target = inv.asker
	}
	if target.Settings != nil {
		server = target.Settings.Name
	}
	if target.Item != nil {
		name = target.Item.Key
	}
	return server, name
}

// Answer reports a call to one of patchbay's own tools, which answer runs.
func (iv *Invoker) Answer(ctx context.Context, c *call.Call, tool string, answer call.HandlerFunc) call.Reply {
	ctx, c, round := iv.events.BeginRound(ctx, c)
	reply := answer(ctx, c)
	round.End(ctx, observe.Ending{Name: tool, Reply: reply}, new(history.Trail))
	return reply
}
