package proxy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/instances"
	"patchbay/internal/invoke"
	"patchbay/internal/wire"
	"patchbay/registry"
	"patchbay/supervisor"
)

const maxSubscriptions = 1024

// A subscription is a client's interest in one resource. Its watcher's mutex guards it.
type subscription struct {
	instance *supervisor.Instance // nil until it has a route
	uri      string               // at the server
	accepted bool
}

func (w *watcher) Subscribe(ctx context.Context, c *call.Call) call.Reply {
	// The entry comes first, since a server may report a change before it answers.
	shown, s := c.Params.Get("uri").Text(), new(subscription)
	if reply := w.reserve(shown, s); reply != nil {
		return *reply
	}
	reply := w.invoker.Invoke(ctx, c, invoke.Options{Check: func(route invoke.Route, _ *call.Call) *call.Reply {
		w.mu.Lock()
		defer w.mu.Unlock()
		s.instance, s.uri = route.Instance, route.Key
		return nil
	}})

	w.mu.Lock()
	defer w.mu.Unlock()
	s.accepted = reply.Error == nil
	switch wanted := w.resources[shown] == s; {
	case wanted && !s.accepted:
		delete(w.resources, shown)
	case !wanted && s.accepted:
		s.instance.Unsubscribe(s.uri)
	case wanted: // a reload may have passed it over while the server was answering
		s.followServer(w.instances.View(w.caller))
	}
	return reply
}

// reserve enters a subscription, or returns the reply to a request that needs none or can have none.
func (w *watcher) reserve(shown string, s *subscription) *call.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.resources == nil:
		return new(call.Unsent(call.Subscribe, nil, "The session has ended"))
	case w.resources[shown] != nil:
		return new(call.Result())
	case len(w.resources) >= maxSubscriptions:
		return new(call.Failf(mcp.INVALID_PARAMS, "a client can subscribe to at most %d resources", maxSubscriptions))
	}
	w.resources[shown] = s
	return nil
}

func (w *watcher) Unsubscribe(uri string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsubscribeLocked(uri)
}

func (w *watcher) unsubscribeLocked(shown string) {
	if s := w.resources[shown]; s != nil && s.accepted {
		s.instance.Unsubscribe(s.uri)
	}
	delete(w.resources, shown)
}

// Reloaded moves the subscriptions whose server a reload has given a new instance.
func (w *watcher) Reloaded() {
	w.mu.Lock()
	defer w.mu.Unlock()
	v := w.instances.View(w.caller)
	for _, s := range w.resources {
		if s.accepted {
			s.followServer(v)
		}
	}
}

// followServer moves the subscription to its server's instance in the view, if that is another one.
func (s *subscription) followServer(v *instances.View) {
	if v.SourceOf(s.instance) >= 0 {
		return
	}
	server := s.instance.Status().Name
	source := slices.IndexFunc(v.Sources, func(source registry.Source) bool { return source.Settings.Name == server })
	if v.Shows(source) {
		s.instance.Unsubscribe(s.uri)
		s.instance = v.Instances[source]
		s.instance.Resubscribe(s.uri)
	}
}

// resourceUpdated passes on a change of a subscribed resource or, as the protocol allows, of one below it.
func (w *watcher) resourceUpdated(from *supervisor.Instance, params wire.Object) {
	uri := params.Get("uri").Text()
	w.mu.Lock()
	defer w.mu.Unlock()
	told := map[string]bool{}
	for shown, s := range w.resources {
		if s.instance != from || !covers(s.uri, uri) {
			continue
		}
		aliasMark := strings.TrimPrefix(shown, s.uri)
		if updated := uri + aliasMark; !told[updated] {
			told[updated] = true
			w.notify(call.ResourceUpdated, invoke.WithURI(params, updated))
		}
	}
}

// covers reports whether uri is the subscribed one, or lies below it.
func covers(subscribed, uri string) bool {
	rest, ok := strings.CutPrefix(uri, subscribed)
	return ok && (rest == "" || strings.ContainsAny(subscribed[len(subscribed)-1:]+rest[:1], "/#?"))
}

// subscriptionLost tells the client that it may miss changes. The protocol has no notice for that,
// so it gets a warning and, since a modern client has no log outside its calls, a prompt to read again.
func (w *watcher) subscriptionLost(from *supervisor.Instance, uri string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for shown, s := range w.resources {
		if s.instance != from || s.uri != uri {
			continue
		}
		w.notify(call.LogMessage, call.Warning(fmt.Sprintf(
			"Server %q has restarted and does not take the subscription to %s; patchbay keeps trying.",
			from.Status().Name, shown)))
		w.notify(call.ResourceUpdated, invoke.WithURI(nil, shown))
	}
}
