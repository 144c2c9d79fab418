// Package call is the vocabulary that the parts of patchbay share: who asks,
// what they ask, and what comes back. It knows no transport and no protocol era.
package call

import (
	"context"

	"patchbay/internal/wire"
)

// Handler answers calls.
type Handler interface {
	Handle(ctx context.Context, c *Call) Reply
}

// HandlerFunc is a function that serves as a Handler.
type HandlerFunc func(ctx context.Context, c *Call) Reply

// Handle implements Handler.
func (f HandlerFunc) Handle(ctx context.Context, c *Call) Reply { return f(ctx, c) }

// Call is one request of a client.
type Call struct {
	Method string
	Params wire.Object
	Caller *Caller
	Peer   Peer

	// CheckMirrors compares a tool's arguments with their copies in HTTP headers.
	// It is nil where the transport has none.
	CheckMirrors func([]Mirror) *wire.Error

	// AnswersRounds is set when the client can be given a round of questions, and will then repeat the request.
	// For any other, the invoker puts the questions through Peer.
	AnswersRounds bool

	// Server and Item are where the call is going. The invoker sets them on the copy that it sends.
	Server string
	Item   *Item
	// Withheld names the arguments whose values are secrets of the server's launch, which only its link can put in.
	Withheld []string
}

// IsLaterRound reports whether the params of a request answer an earlier round of the same call.
func IsLaterRound(params wire.Object) bool {
	return params.Get("requestState").IsSet() || params.Get("inputResponses").IsSet()
}

// With returns a copy of the call with other params.
func (c *Call) With(params wire.Object) *Call {
	next := *c
	next.Params = params
	return &next
}

// Peer is the way back to a client.
type Peer interface {
	// Notify sends a notification. It never blocks, since read loops call it.
	Notify(method string, params wire.Object)
	// Ask puts a question, which is an elicitation, a sampling or a request for roots.
	Ask(ctx context.Context, method string, params wire.Object) Reply
}

// Item is a tool, prompt, resource or template as its server defines it.
type Item struct {
	Key        string // the server's own name for it, or its URI
	Definition wire.Object
	Mirrors    []Mirror
}

// Mirror is an argument of a tool that is repeated in an HTTP header.
type Mirror struct {
	Path   []string
	Header string
}

// Hub is everything behind the endpoint, as the fronts see it.
type Hub interface {
	Handler
	// Watch sends the notices that belong to no call, until the Watcher is closed.
	// Like Peer.Notify, notify must not block.
	Watch(caller *Caller, notify func(method string, params wire.Object)) Watcher
	// RootsChanged passes on a change of the caller's roots.
	RootsChanged(caller *Caller)
}

// Watcher is a client's standing interest. Changes of the lists are always part of it.
type Watcher interface {
	Subscribe(ctx context.Context, c *Call) Reply
	Unsubscribe(uri string)
	FollowTask(ctx context.Context, id string) bool
	SetLogLevel(ctx context.Context, level string)
	Close()
}
