package invoke

import (
	"bytes"
	"context"
	"reflect"

	"patchbay/internal/call"
	"patchbay/internal/call/mirror"
	"patchbay/internal/catalog/preset"
	"patchbay/internal/config"
	"patchbay/internal/instances"
	"patchbay/internal/wire"
	"patchbay/registry"
	"patchbay/supervisor"
)

// Target is a tool, prompt, resource or task at one instance of a server.
type Target struct {
	Instance *supervisor.Instance
	Settings *config.Server
	Key      string            // its name, URI or id at the server
	Item     *call.Item        // nil unless it is a tool or a prompt
	Preset   *preset.Arguments // nil unless it is a tool with fixed or default arguments
}

// Route is a Target as one view leads to it.
type Route struct {
	Target
	// Searched is set for a tool that is found by search, and not listed.
	Searched bool

	shown  wire.Object // the definition as the caller has it
	view   *instances.View
	source int
}

func routeIn(view *instances.View, found registry.Route) Route {
	target := Target{
		Instance: view.Instances[found.Source], Settings: view.Sources[found.Source].Settings,
		Key: found.Key, Item: found.Item, Preset: found.Preset,
	}
	return Route{Target: target, Searched: found.Searched, shown: found.Definition, view: view, source: found.Source}
}

// mirrors returns the arguments that the caller has been told to repeat in headers.
func (r *Route) mirrors() []call.Mirror {
	switch {
	case r.Item == nil:
		return nil
	case r.Settings.Overrides[r.Key] == nil:
		return r.Item.Mirrors
	}
	marks, _ := mirror.Marks(r.shown.Get("inputSchema")) // a client follows no mark of a schema that has a bad one
	return marks
}

// samePlace reports whether two targets are one thing at one server. A reload
// that changes a launch keeps the instance, and makes another server of it all the same.
func (t *Target) samePlace(other Target) bool {
	return t.Instance == other.Instance && t.Key == other.Key &&
		(t.Settings == other.Settings || reflect.DeepEqual(t.Settings.Launch, other.Settings.Launch))
}

func (t *Target) sameDefinition(other Target) bool {
	return t.Item == other.Item ||
		t.Item != nil && other.Item != nil && bytes.Equal(t.Item.Definition.Value(), other.Item.Definition.Value())
}

// sameToApprove reports whether a person who has agreed to a call to t has agreed to one to other:
// it is the same tool of the same server, and gets the same arguments.
func (t *Target) sameToApprove(other Target) bool {
	return t.samePlace(other) && t.sameDefinition(other) &&
		t.Settings.RepairArguments == other.Settings.RepairArguments && t.Preset.Equal(other.Preset)
}

// resolve gives the call a route. It waits while a server that is starting could change the answer.
func (inv *invocation) resolve(ctx context.Context, c *call.Call) *refusal {
	inv.route = Route{}
	if c.Caller.Gone() {
		return &refusal{reply: call.Unsent(c.Method, c.Params, call.SessionReplaced)}
	}
	address, err := inv.invoker.addressOf(c)
	if err != nil {
		return &refusal{reply: call.Fail(err)}
	}
	scope := inv.invoker.instances.Await(ctx, c.Caller, address.certain)
	view := scope.View()
	found, ok := address.locate(view)
	if !ok {
		reply, hidden := address.missing(scope)
		if inv.delivery.MayHaveArrived() {
			reply = call.Unsent(c.Method, c.Params, "The call no longer leads to a server")
		}
		inv.route.Target = hidden // for the record only: without a view it is no route
		return &refusal{reply, noLongerLeads}
	}
	route := routeIn(view, found)
	if inv.asker != nil && !inv.asker.samePlace(route.Target) {
		return &refusal{cause: noLongerLeads}
	}
	inv.address, inv.route = address, route
	if c.CheckMirrors != nil {
		if err := c.CheckMirrors(route.mirrors()); err != nil {
			return &refusal{reply: call.Fail(err)}
		}
	}
	return nil
}

// routeHolds reports whether the call has a route, and the caller's view still leads there on the same terms.
func (inv *invocation) routeHolds(caller *call.Caller) bool {
	if inv.route.view == nil {
		return false
	}
	view := inv.invoker.instances.View(caller)
	if view == inv.route.view {
		return true
	}
	found, ok := inv.address.locate(view)
	if !ok {
		inv.delivery.GiveUpTurn() // resolving the call again may take a wait
		return false
	}
	now := routeIn(view, found)
	if now.Settings != inv.route.Settings || !now.samePlace(inv.route.Target) || !now.sameDefinition(inv.route.Target) {
		return false
	}
	inv.route = now
	return true
}
