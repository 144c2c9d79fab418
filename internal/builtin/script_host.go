package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"patchbay/internal/builtin/script"
	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/era"
	"patchbay/internal/invoke"
	"patchbay/internal/wire"
)

// A scriptHost is the script.Tools of one script. It acts as the script's caller.
type scriptHost struct {
	tools  *Tools
	caller *call.Caller
	meta   wire.Object // of the outer call, whose trace the inner ones continue
	peer   *scriptPeer
	logins singleflight.Group // or each call under Promise.all would ask for the link, and then for the code

	mu           sync.Mutex
	resultLimits []int // the maxResultSize of each call that was sent
}

func newScriptHost(t *Tools, outer *call.Call) *scriptHost {
	caller := *outer.Caller
	caller.Capabilities = era.WithoutTasks(caller.Capabilities) // a script needs the result, and cannot poll for it
	return &scriptHost{tools: t, caller: &caller, meta: outer.Params.Meta(), peer: newScriptPeer(outer.Peer)}
}

// Call implements script.Tools.
func (h *scriptHost) Call(ctx context.Context, name string, arguments wire.Value) script.Answer {
	if !arguments.IsObject() {
		return script.Answer{Outcome: call.Denied, Message: "The arguments of a tool must be an object."}
	}
	quoted := wire.String(name)
	params := wire.Object{wire.Field("name", quoted), wire.Field("arguments", arguments)}.WithMeta(h.meta)
	inner := &call.Call{Method: call.ToolsCall, Params: params, Caller: h.caller, Peer: h.peer}
	receipt := h.tools.Invoker.InvokeWithReceipt(ctx, inner, invoke.Options{
		Check:          func(route invoke.Route, _ *call.Call) *call.Reply { return refuseListed(route, quoted) },
		Whole:          true,
		AwaitingPerson: h.peer.people.Begin,
		Logins:         &h.logins,
	})
	if receipt.Sent {
		h.mu.Lock()
		h.resultLimits = append(h.resultLimits, receipt.ResultLimit)
		h.mu.Unlock()
	}
	outcome := outcomeOf(ctx, receipt)
	if outcome == call.OK {
		return script.Answer{Outcome: outcome, Value: valueOf(receipt.Result)}
	}
	return script.Answer{Outcome: outcome, Message: fmt.Sprintf("%s (%s): %s", name, outcome, failureOf(receipt.Reply))}
}

// outcomeOf gives a hidden tool the outcome of a missing one, since a client must not be able to tell them apart.
func outcomeOf(ctx context.Context, r invoke.Receipt) call.Outcome {
	switch {
	case r.Outcome == call.NotDelivered || r.Outcome == call.Unknown:
		return r.Outcome
	case !r.Sent && ctx.Err() != nil:
		return call.NotDelivered
	case !r.Sent:
		return call.Denied
	case r.Error != nil || r.Result.Get("isError").IsTrue():
		return call.Errored
	case era.IsTask(r.Result): // the server has ignored that it may not answer so
		return call.Unknown
	}
	return call.OK
}

// valueOf returns a result's structured content, else its text as JSON or as a string, else its other content.
func valueOf(result wire.Object) wire.Value {
	if structured := result.Get("structuredContent"); structured.IsSet() {
		return structured
	}
	text, found := textOf(result)
	if content := result.Get("content"); !found && content.IsSet() && !content.IsEmptyArray() {
		return content
	}
	if parsed, err := wire.ParseValue([]byte(text)); err == nil {
		return parsed
	}
	return wire.String(text)
}

func textOf(result wire.Object) (text string, found bool) {
	var texts []string
	for block := range result.Get("content").Each {
		if block.Get("type").Text() == "text" {
			texts = append(texts, block.Get("text").Text())
		}
	}
	return strings.Join(texts, "\n"), texts != nil
}

func failureOf(reply call.Reply) string {
	if reply.Error != nil { // its data may be all that helps, such as a URL to visit
		return strings.TrimSpace(wire.DecodeError(reply.Error).Message + " " + string(reply.Error.Get("data")))
	}
	if text, found := textOf(reply.Result); found {
		return text
	}
	return string(reply.Result.Value())
}

// Search implements script.Tools.
func (h *scriptHost) Search(ctx context.Context, arguments wire.Value) script.Answer {
	reply := h.tools.search(ctx, &call.Call{Caller: h.caller}, arguments)
	if found := reply.Result.Get("structuredContent").Get("tools"); found != nil {
		return script.Answer{Outcome: call.OK, Value: found}
	}
	return script.Answer{Outcome: call.Errored, Message: failureOf(reply)}
}

// Describe implements script.Tools.
func (h *scriptHost) Describe(ctx context.Context, name string) script.Answer {
	v := h.tools.Instances.AwaitLists(ctx, h.caller)
	route, found := v.Named(catalog.Tools, name)
	if !found || !route.Searched || route.Hidden != "" {
		return script.Answer{Outcome: call.Errored, Message: fmt.Sprintf("No tool named %q is within reach.", name)}
	}
	return script.Answer{Outcome: call.OK, Value: route.Definition.With("name", wire.String(name)).Value()}
}

// bound applies to a script's result the least maxResultSize of the tools that it has called,
// or, if it has called none, of its caller's servers.
func (h *scriptHost) bound(result wire.Object) wire.Object {
	limits := h.resultLimits
	if limits == nil {
		v := h.tools.Instances.View(h.caller)
		for i, source := range v.Sources {
			if v.Shows(i) {
				limits = append(limits, source.Settings.MaxResultSize)
			}
		}
	}
	limits = slices.DeleteFunc(limits, func(limit int) bool { return limit == 0 })
	if len(limits) == 0 {
		return result
	}
	return h.tools.Results.Bound(h.caller, nil, result, slices.Min(limits))
}
