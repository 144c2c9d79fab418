package invoke

import (
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/instances"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
	"patchbay/registry"
)

// An address is how a request says what it is about: by a name, a URI or a task's id.
// Clients and servers may know the same thing by different ones.
type address interface {
	// certain reports whether no server that is still starting can change where the address leads.
	certain(*instances.CallerScope) bool
	locate(*instances.View) (registry.Route, bool)
	// missing answers a request whose address leads nowhere. It also returns what is hidden there, if anything.
	missing(*instances.CallerScope) (call.Reply, Target)
	// rewrite returns the params in the server's terms, and restore the reply in the client's.
	rewrite(Route, wire.Object) wire.Object
	restore(Route, call.Reply) call.Reply
}

func (iv *Invoker) addressOf(c *call.Call) (address, *wire.Error) {
	switch c.Method {
	case call.ToolsCall, call.PromptsGet:
		name := c.Params.Get("name").Text()
		if name == "" {
			return nil, wire.Errorf(mcp.INVALID_PARAMS, `%s needs a "name" that is a string`, c.Method)
		}
		if c.Method == call.PromptsGet {
			return &nameAddress{iv, c.Caller, catalog.Prompts, name}, nil
		}
		return &nameAddress{iv, c.Caller, catalog.Tools, name}, nil
	case call.ResourcesRead, call.Subscribe:
		uri := c.Params.Get("uri").Text()
		if uri == "" {
			return nil, wire.Errorf(mcp.INVALID_PARAMS, `%s needs a "uri" that is a string`, c.Method)
		}
		return &uriAddress{iv.links, c.Caller.Owner(), uri}, nil
	case call.Complete:
		return iv.completionAddressOf(c)
	case call.TasksGet, call.TasksUpdate, call.TasksCancel:
		id := c.Params.Get("taskId").Text()
		task, _ := iv.FindTask(c.Caller, id)
		return &taskAddress{iv.links, c.Caller.Owner(), c.Method, id, task}, nil
	}
	return nil, wire.DecodeError(call.UnknownMethod(c.Method).Error)
}

// A nameAddress is a tool or a prompt.
type nameAddress struct {
	invoker *Invoker
	caller  *call.Caller
	kind    catalog.Kind
	name    string
}

// A name that is not known may belong to a server that is still starting, so a server's own name counts only then.
func (a *nameAddress) certain(scope *instances.CallerScope) bool {
	route, ok := scope.View().Named(a.kind, a.name)
	return ok && !scope.MayLose(route) || !scope.MayGainNames()
}

func (a *nameAddress) locate(v *instances.View) (registry.Route, bool) { return v.Find(a.kind, a.name) }

// A client must not be able to tell a hidden tool from a missing one.
func (a *nameAddress) missing(scope *instances.CallerScope) (call.Reply, Target) {
	v := scope.View()
	text := fmt.Sprintf("unknown %s %.200q", strings.TrimSuffix(catalog.Kinds[a.kind].Member, "s"), a.name)
	if source, ok := v.Prefixed(a.name); ok && v.Sources[source].Catalog == nil {
		member := scope.Members[source]
		member.Instance.Wake()
		// The instance's own Status changes a moment after the scope's, and could still say that it is starting.
		return neverListed(text, member, a.caller), Target{Settings: member.Settings}
	}
	if nearest := v.Nearest(a.kind, a.name); len(nearest) > 0 {
		text += "; the nearest are " + strings.Join(nearest, ", ")
	}
	reply := call.Failf(mcp.INVALID_PARAMS, "%s", text)
	route, hidden := v.Hidden(a.kind, a.name)
	if !hidden {
		reply.Cause = "No server offers this name."
		return reply, Target{}
	}
	target := routeIn(v, route).Target
	reply.Outcome, reply.Cause = call.Denied, ruleThatHides(route.Hidden, target, a.caller)
	return reply, target
}

// neverListed answers a request for a name of a server that has no catalog, and says what is wrong with the server.
func neverListed(text string, member *instances.Member, caller *call.Caller) call.Reply {
	server, failure := member.Status, member.LastErrorFor(caller)
	why := strings.TrimSuffix(fmt.Sprintf("%q is %s: %s", server.Name, server.State, failure), ": ")
	if server.State == status.NeedsLogin && failure != "" { // which then names the state itself
		why = fmt.Sprintf("%q %s", server.Name, failure)
	}
	reply := call.Failf(mcp.INVALID_PARAMS, "%s; server %s", text, why)
	reply.Outcome = call.NotDelivered
	reply.Cause, _, _ = strings.Cut("Server "+why, "\n") // the rest is its stderr
	if server.State == status.NeedsLogin {
		reply.NeedsLogin = server.Name
	}
	return reply
}

func ruleThatHides(why registry.Reason, target Target, caller *call.Caller) string {
	switch why {
	case registry.Blocked:
		return fmt.Sprintf("It matches %q in the server's block.", target.Settings.Filter.Block.FirstMatch(target.Key))
	case registry.NotAllowed:
		return "It matches nothing in the server's allow."
	case registry.OutsideProfile:
		return fmt.Sprintf("It is not in the profile %q.", caller.Profile)
	}
	return fmt.Sprintf("It %s.", why)
}

func (a *nameAddress) rewrite(route Route, params wire.Object) wire.Object {
	return params.With("name", route.Item.Definition.Get("name"))
}

func (a *nameAddress) restore(route Route, reply call.Reply) call.Reply {
	linker := linker{a.invoker.links, a.caller.Owner(), route}
	if a.kind == catalog.Prompts {
		reply.Result = linker.promptResult(reply.Result)
	} else {
		reply.Result = linker.toolResult(a.invoker.tasks.adopt(a.caller, route.Instance, reply.Result))
	}
	return reply
}

// A uriAddress names a resource. patchbay never tries one server after another for it, because a URI can hold
// private data that the wrong server should not see.
type uriAddress struct {
	links *links
	owner call.Owner
	uri   string
}

// known returns the route to the server that lists the URI, or else that has shown it to this client.
func (a *uriAddress) known(v *instances.View) (registry.Route, bool) {
	if route, ok := v.Listed(a.uri); ok {
		return route, true
	}
	in, _ := a.links.Get(link{a.owner, a.uri})
	source := v.SourceOf(in)
	return registry.Route{Source: source, Key: a.uri}, source >= 0
}

func (a *uriAddress) certain(scope *instances.CallerScope) bool {
	route, ok := a.known(scope.View())
	return ok && !scope.MayLose(route) || !scope.MayGainNames()
}

func (a *uriAddress) locate(v *instances.View) (registry.Route, bool) {
	if route, ok := a.known(v); ok {
		return route, true
	}
	return v.Unlisted(a.uri)
}

func (a *uriAddress) missing(*instances.CallerScope) (call.Reply, Target) {
	data := wire.Object{wire.Field("uri", wire.String(a.uri))}.Value()
	missing := &wire.Error{Code: mcp.RESOURCE_NOT_FOUND, Message: "no server has this resource", Data: data}
	reply := call.Fail(missing)
	reply.Cause = "No server has this resource."
	return reply, Target{}
}

func (a *uriAddress) rewrite(route Route, params wire.Object) wire.Object {
	return WithURI(params, route.Key)
}

func (a *uriAddress) restore(route Route, reply call.Reply) call.Reply {
	reply.Result = reply.Result.WithEach("contents", func(part wire.Object) wire.Object {
		switch {
		case part.Get("uri").Text() != route.Key:
			return linker{a.links, a.owner, route}.show(part)
		case a.uri != route.Key:
			return WithURI(part, a.uri)
		}
		return nil
	})
	return reply
}
