package back

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/downstream"
	"patchbay/internal/era"
	"patchbay/internal/wire"
)

// Host takes what a server says that belongs to no one call. Its methods must not block.
type Host interface {
	// Changed says that the list named by a list_changed notification is stale.
	Changed(notification string)
	// Logged records a log message, whoever else gets it.
	Logged(params wire.Object)
	// Broadcast passes a notice on to the clients that want it.
	Broadcast(method string, params wire.Object)
}

// Notice implements downstream.Listener.
func (s *Server) Notice(m wire.Message, origin downstream.Origin) {
	host := s.opts.Host
	switch m.Method {
	case call.ToolsChanged, call.PromptsChanged, call.ResourcesChanged:
		host.Changed(m.Method)
	case call.Acknowledged:
		s.acknowledged(m.Params.Get("notifications"))
	case call.ResourceUpdated, call.TaskChanged:
		host.Broadcast(m.Method, m.Params.WithMeta(m.Params.Meta().Without(mcp.MetaKeySubscriptionID)))
	case call.ElicitationDone:
		if session, ok := s.elicitations.Get(m.Params.Get("elicitationId").Text()); ok {
			session.Peer.Notify(m.Method, m.Params)
		}
	case call.LogMessage:
		host.Logged(m.Params)
		if origin.Call != nil {
			origin.Call.Peer.Notify(m.Method, m.Params)
		} else if origin.OnlyFor(s.opts.Audience.Owner) {
			host.Broadcast(m.Method, m.Params)
		}
	default:
		// What patchbay does not know, it can only pass to the client whose call it belongs to.
		if origin.Call != nil {
			origin.Call.Peer.Notify(m.Method, m.Params)
		}
	}
}

// Gap implements downstream.Listener.
func (s *Server) Gap() {
	for _, list := range era.ListFilters {
		s.opts.Host.Changed(list.Notification)
	}
}

// Question implements downstream.Listener.
func (s *Server) Question(ctx context.Context, m wire.Message, origin downstream.Origin) call.Reply {
	audience := s.opts.Audience
	switch {
	case m.Method == call.Ping:
		return call.Result()
	case m.Method == call.ListRoots && !s.declared.Get("roots").IsSet():
		return era.CannotAnswer(m.Method)
	case m.Method == call.ListRoots && audience.Directory != "":
		return call.Reply{Result: audience.roots()}
	case origin.Call != nil:
		s.remember(m.Params, origin.Call.Caller)
		return origin.Call.Peer.Ask(ctx, m.Method, m.Params)
	case audience.Owner != nil && audience.Owner.Session != nil && origin.OnlyFor(audience.Owner):
		s.remember(m.Params, audience.Owner)
		return audience.Owner.Session.Peer.Ask(ctx, m.Method, m.Params)
	}
	return call.Failf(mcp.INTERNAL_ERROR, "patchbay cannot tell which of its clients this %s is for", m.Method)
}

func (s *Server) remember(elicitation wire.Object, caller *call.Caller) {
	if id := elicitation.Get("elicitationId").Text(); id != "" && caller.Session != nil {
		s.elicitations.Add(caller.Identity, id, caller.Session)
	}
}
