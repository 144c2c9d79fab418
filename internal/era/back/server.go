// Package back speaks to servers, each in its own era. It finds that era, shakes hands, and adds to or strips
// from a call what the era demands.
package back

import (
	"cmp"
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/downstream"
	"patchbay/internal/era"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

const maxElicitations = 256 // of each identity

// requestKeys are the members of _meta that only a modern request has.
var requestKeys = []string{
	mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientCapabilities, mcp.MetaKeyClientInfo, mcp.MetaKeyLogLevel,
}

// Server is a connection to a server of either era, after its handshake.
type Server struct {
	*downstream.Conn
	Version      string
	Capabilities wire.Value
	Instructions string

	opts     Options
	modern   bool
	declared wire.Value
	listener listener
	// elicitations remembers who was sent to a URL, for the notice that they are done.
	elicitations *identity.Cache[string, *call.Session]

	mu       sync.Mutex
	logLevel string // as last set at a legacy server
}

func newServer(opts Options) *Server {
	elicitations := identity.NewCache[string, *call.Session](maxElicitations)
	return &Server{opts: opts, declared: opts.Audience.Declared(), elicitations: elicitations}
}

// Forward sends a client's call, in this server's era.
func (s *Server) Forward(
	ctx context.Context, c *call.Call, limits downstream.Limits,
) (call.Reply, *downstream.Failure) {
	request := downstream.Request{Method: c.Method, Params: c.Params, Meta: c.Params.Meta(), For: c, Limits: limits}
	if s.modern {
		return s.forwardModern(ctx, request)
	}
	return s.forwardLegacy(ctx, request)
}

func (s *Server) forwardModern(ctx context.Context, r downstream.Request) (call.Reply, *downstream.Failure) {
	if r.Method == call.Subscribe {
		return s.listenFor(ctx, r.Params.Get("uri").Text()), nil
	}
	caller := r.For.Caller
	r.Meta = r.Meta.
		With(mcp.MetaKeyProtocolVersion, wire.String(era.ModernVersion)).
		With(mcp.MetaKeyClientCapabilities, s.opts.Audience.limit(caller.Capabilities))
	if caller.Info != nil {
		r.Meta = r.Meta.With(mcp.MetaKeyClientInfo, caller.Info)
	}
	if caller.LogLevel != "" {
		r.Meta = r.Meta.With(mcp.MetaKeyLogLevel, wire.String(caller.LogLevel))
	}
	reply, failure := s.Call(ctx, r)
	if r.Method == call.ResourcesRead && reply.ErrorCode() == mcp.INVALID_PARAMS {
		reply = era.WithCode(reply, mcp.RESOURCE_NOT_FOUND)
	}
	return reply, failure
}

// Roots returns the answer to roots/list for a project's instance that may know its root, and otherwise nil.
func (s *Server) Roots() wire.Object {
	if s.opts.Audience.Directory == "" || s.opts.Audience.HideRoots {
		return nil
	}
	return s.opts.Audience.roots()
}

func (s *Server) forwardLegacy(ctx context.Context, r downstream.Request) (call.Reply, *downstream.Failure) {
	if r.Params.Get("requestState").IsSet() {
		return call.BadState(), nil // this server cannot have issued it
	}
	r.Params, r.Meta = r.Params.Without("inputResponses"), r.Meta.Without(requestKeys...)
	if wanted := r.For.Caller.LogLevel; wanted != "" {
		s.setLogLevel(ctx, func(current string) string { return call.Verbose(current, wanted) })
	}
	reply, failure := s.Call(ctx, r)
	// In this era, structured content is an object.
	if reply.Result.Get("structuredContent").IsEmptyArray() && !promisesArray(r.For.Item) {
		reply.Result = reply.Result.With("structuredContent", wire.EmptyObject)
	}
	if reply.ErrorCode() == mcp.URL_ELICITATION_REQUIRED {
		for _, elicitation := range reply.Error.Get("data", "elicitations").Elements() {
			s.remember(elicitation.Object(), r.For.Caller)
		}
	}
	return reply, failure
}

func promisesArray(tool *call.Item) bool {
	return tool != nil && tool.Definition.Get("outputSchema").Get("type").Text() == "array"
}

// Request sends a request of patchbay's own. A JSON-RPC error is returned as a *wire.Error.
func (s *Server) Request(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
	request := downstream.Request{Method: method, Params: params}
	if s.modern {
		request.Meta = s.ownMeta()
	}
	reply, failure := s.Call(ctx, request)
	if failure != nil {
		return nil, failure
	}
	if reply.Error != nil {
		return nil, wire.DecodeError(reply.Error)
	}
	return reply.Result, nil
}

func (s *Server) ownMeta() wire.Object {
	return wire.Object{
		wire.Field(mcp.MetaKeyProtocolVersion, wire.String(era.ModernVersion)),
		wire.Field(mcp.MetaKeyClientCapabilities, s.declared),
		wire.Field(mcp.MetaKeyClientInfo, era.OwnInfo),
	}
}

// Probe sends the lightest request that the server's era has.
func (s *Server) Probe(ctx context.Context) error {
	method := call.Ping
	if s.modern {
		method = call.Discover
	}
	_, err := s.Request(ctx, method, nil)
	return err
}

// Announces reports whether the server gives notice of changes under a capability, such as "tools".
func (s *Server) Announces(capability string) bool {
	return s.Capabilities.Get(capability, "listChanged").IsTrue() && !s.listener.refused.Load()
}

// SetLogLevel sets the level of a legacy server. A modern one is told with each call.
func (s *Server) SetLogLevel(ctx context.Context, level string) {
	s.setLogLevel(ctx, func(current string) string { return cmp.Or(level, current) })
}

func (s *Server) setLogLevel(ctx context.Context, choose func(current string) string) {
	s.mu.Lock()
	previous := s.logLevel
	level := choose(previous)
	s.logLevel = level
	s.mu.Unlock()
	if level != previous && !s.modern && s.Capabilities.Get("logging").IsSet() {
		_ = s.adjust(ctx, call.SetLevel, wire.Field("level", wire.String(level)))
	}
}

// Subscribe renews subscriptions that clients have already, and returns why for each that the server has not taken.
func (s *Server) Subscribe(ctx context.Context, uris []string) (failures map[string]error) {
	if s.modern {
		s.relisten(ctx, func(i *interest) {
			i.add(&i.uris, uris...)
			i.changed = i.changed || len(s.notGranted(uris)) > 0
		})
		return s.notGranted(uris)
	}
	failures = map[string]error{}
	for _, uri := range uris {
		if err := s.adjust(ctx, call.Subscribe, wire.Field("uri", wire.String(uri))); err != nil {
			failures[uri] = err
		}
	}
	return failures
}

// Unsubscribe ends a subscription to a resource.
func (s *Server) Unsubscribe(ctx context.Context, uri string) {
	if s.modern {
		s.relisten(ctx, func(i *interest) { i.drop(&i.uris, uri) })
		return
	}
	_ = s.adjust(ctx, call.Unsubscribe, wire.Field("uri", wire.String(uri)))
}

// FollowTasks replaces the tasks whose changes a modern server is asked to report.
func (s *Server) FollowTasks(ctx context.Context, ids []string) {
	if s.modern {
		s.relisten(ctx, func(i *interest) { i.replace(&i.tasks, ids) })
	}
}

// RootsChanged tells a legacy server to ask for the roots again. A modern one asks with each call.
func (s *Server) RootsChanged() {
	if !s.modern && s.opts.Audience.Directory == "" && s.declared.Get("roots").IsSet() {
		s.Go(func(ctx context.Context) { _ = s.Notify(ctx, call.RootsChanged, nil) })
	}
}

// adjust sends a request that changes which notices the server sends. It logs a failure too.
func (s *Server) adjust(ctx context.Context, method string, param wire.Member) error {
	ctx, cancel := context.WithTimeout(ctx, adjustWait)
	defer cancel()
	_, err := s.Request(ctx, method, wire.Object{param})
	if err != nil {
		s.Log.Debug("request failed", "method", method, "error", err)
	}
	return err
}
