package invoke

import (
	"context"
	"fmt"

	"patchbay/internal/call"
	"patchbay/internal/catalog/schema"
	"patchbay/internal/era"
	"patchbay/internal/policy"
)

// A stage may edit the params of the outgoing call, or refuse it. It runs again for each
// round and each route, so whatever must happen only once goes by the invocation's memory.
type stage func(ctx context.Context, inv *invocation, outgoing *call.Call) *refusal

// Confirmation comes last, so that a person agrees to the arguments that are really sent.
var stages = [...]stage{repair, check, supply, confirm}

func repair(_ context.Context, inv *invocation, c *call.Call) *refusal {
	if c.Method != call.ToolsCall || !inv.route.Settings.RepairArguments {
		return nil
	}
	if mended := schema.Root(c.Item.Definition.Get("inputSchema")).Repair(c.Params.Get("arguments")); mended != nil {
		c.Params = c.Params.With("arguments", mended)
	}
	return nil
}

func check(_ context.Context, inv *invocation, c *call.Call) *refusal {
	if inv.opts.Check == nil {
		return nil
	}
	if reply := inv.opts.Check(inv.route, c); reply != nil {
		return &refusal{*reply, noLongerLeads}
	}
	return nil
}

// supply puts in the fixed and default arguments of an override.
func supply(_ context.Context, inv *invocation, c *call.Call) *refusal {
	if c.Method != call.ToolsCall || inv.route.Preset == nil {
		return nil
	}
	arguments, err := inv.route.Preset.Apply(c.Params.Get("arguments"))
	if err != nil {
		reply := call.ToolError(fmt.Sprintf("The tool was not run: %v.", err))
		return &refusal{reply, err.Error()}
	}
	c.Params, c.Withheld = c.Params.With("arguments", arguments), inv.route.Preset.Withheld(arguments)
	return nil
}

func confirm(ctx context.Context, inv *invocation, c *call.Call) *refusal {
	if inv.progress != nil {
		c.Peer = inv.progress
	}
	target := inv.route.Target
	if c.Method != call.ToolsCall || !target.Settings.Confirm.Match(target.Key) {
		return nil
	}
	if inv.approved != nil && inv.approved.sameToApprove(target) {
		return nil
	}
	inv.delivery.GiveUpTurn() // a person may take minutes
	done := inv.opts.awaitPerson()
	defer done()
	shown := c.With(c.Params)
	if target.Preset != nil {
		shown.Params = c.Params.With("arguments", target.Preset.Masked(c.Params.Get("arguments")))
	}
	err := inv.invoker.approvals.Confirm(ctx, shown, target.Settings.ConfirmTimeout)
	c.Peer = shown.Peer
	inv.progress, _ = c.Peer.(*policy.Progress)
	if err != nil {
		return &refusal{unconfirmed(c, err), fmt.Sprintf("its tool needs confirmation now, and %v", err)}
	}
	inv.approved = new(target)
	return nil
}

// unconfirmed answers a call that nobody has agreed to. If it carries answers, it may have begun at another patchbay.
func unconfirmed(c *call.Call, why error) call.Reply {
	text := fmt.Sprintf("Tool %q of server %q needs confirmation and was not run: %v.", c.Item.Key, c.Server, why)
	if call.IsLaterRound(c.Params) {
		text += " An earlier round of this call may have taken effect, so check what happened before you repeat it."
	}
	if advice := policy.Advice(why); advice != "" {
		text += " " + advice
	}
	reply := call.ToolError(text)
	reply.Outcome, reply.Cause = call.Denied, fmt.Sprintf("The tool matches confirm, and %v.", why)
	return reply
}

// shape is the stages on the way back. They see every reply, whether it is the server's or patchbay's.
func (inv *invocation) shape(c *call.Call, reply call.Reply) call.Reply {
	if c.AnswersRounds {
		reply = era.VisitsAsRound(c, reply)
	}
	switch {
	case era.NeedsInput(reply.Result):
		return reply
	case inv.opts.AsTool != nil:
		reply = inv.opts.AsTool(reply)
	case c.Method == call.ToolsCall:
		reply.Tool = inv.route.Item
	default:
		return reply
	}
	if limit := inv.resultLimit(c); reply.Outcome == call.Answered && limit > 0 && !inv.opts.Whole {
		reply.Result = inv.invoker.results.Bound(c.Caller, reply.Tool, reply.Result, limit)
	}
	return reply
}

func (inv *invocation) resultLimit(c *call.Call) int {
	switch settings := inv.route.Settings; {
	case settings == nil:
		return 0
	case c.Method == call.ToolsCall:
		return settings.ResultLimit(inv.route.Key)
	default:
		return settings.MaxResultSize
	}
}

// A refusal is why the invoker itself ends a call.
type refusal struct {
	// reply is for a call that has not run.
	reply call.Reply
	// cause says why a later round is not sent. Without one, the reply holds for a later round too.
	cause string
}

const noLongerLeads = "the call no longer leads to it"

// refuse never lets a call whose first round has run pass for one that has not.
func (inv *invocation) refuse(c *call.Call, stop *refusal) call.Reply {
	if inv.asker == nil || stop.cause == "" {
		return stop.reply
	}
	text := fmt.Sprintf("Server %q asked for input and got none, because %s.", inv.asker.Settings.Name, stop.cause)
	return call.Unanswered(c.Method, call.Unknown, text+" "+call.Unknown.Advice())
}
