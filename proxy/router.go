package proxy

import (
	"context"
	"time"

	"patchbay/internal/builtin"
	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/instances"
	"patchbay/internal/invoke"
	"patchbay/internal/wire"
)

// handshakeWait is how long a handshake waits for the instructions of servers with no saved catalog.
const handshakeWait = 800 * time.Millisecond

// A router is the call.Hub. It answers handshakes and lists from the caller's view, and hands on the rest.
type router struct {
	instances *instances.Manager
	invoker   *invoke.Invoker
	builtin   *builtin.Tools
}

// Handle implements call.Handler.
func (r *router) Handle(ctx context.Context, c *call.Call) call.Reply {
	if c.Method == call.Discover {
		// Some clients probe a copy that they then throw away, so this starts nothing.
		return r.introduce(ctx, c.Caller)
	}
	if c.Caller.Gone() {
		return r.invoker.Invoke(ctx, c, invoke.Options{}) // which turns the call away, and records that
	}
	r.instances.Begin(c.Caller)
	switch c.Method {
	case call.ToolsCall:
		if reply, ok := r.builtin.Call(ctx, c); ok {
			return reply
		}
	case call.Initialize:
		return r.introduce(ctx, c.Caller)
	case call.FindTool:
		return r.findTool(ctx, c.Caller, c.Params.Get("name").Text())
	case call.AwaitServers:
		return r.awaitServers(ctx, c.Caller)
	case call.ToolsList:
		return r.list(ctx, c.Caller, catalog.Tools)
	case call.PromptsList:
		return r.list(ctx, c.Caller, catalog.Prompts)
	case call.ResourcesList:
		return r.list(ctx, c.Caller, catalog.Resources)
	case call.TemplatesList:
		return r.list(ctx, c.Caller, catalog.Templates)
	}
	return r.invoker.Invoke(ctx, c, invoke.Options{})
}

func (r *router) introduce(ctx context.Context, caller *call.Caller) call.Reply {
	ctx, cancel := context.WithTimeout(ctx, handshakeWait)
	defer cancel()
	scope := r.instances.Watch(ctx, caller, func(s *instances.CallerScope) bool { return !s.HoldsLists() })
	if instructions := scope.View().Instructions(); instructions != "" {
		return call.Result(wire.Field("instructions", wire.String(instructions)))
	}
	return call.Result()
}

func (r *router) list(ctx context.Context, caller *call.Caller, kind catalog.Kind) call.Reply {
	v := r.instances.AwaitLists(ctx, caller)
	v.Revalidate(kind)
	return call.Result(wire.Field(catalog.Kinds[kind].Member, v.List(kind)))
}

// Watch implements call.Hub.
func (r *router) Watch(caller *call.Caller, notify func(string, wire.Object)) call.Watcher {
	w := newWatcher(r.instances, r.invoker, caller, notify)
	r.instances.Begin(caller)
	r.instances.AddListener(w)
	return w
}

// RootsChanged implements call.Hub.
func (r *router) RootsChanged(caller *call.Caller) {
	for _, member := range r.instances.Scope(caller).Members {
		member.Instance.RootsChanged(caller)
	}
}
