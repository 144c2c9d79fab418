package call

import (
	"errors"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/wire"
)

// ErrShutdown is the cause of a context that ends because patchbay does.
var ErrShutdown = errors.New("patchbay is shutting down")

// Outcome is why a call has no answer from a server.
type Outcome string

// The outcomes. The last two are also what clients are told about delivery.
const (
	Answered     Outcome = ""
	Denied       Outcome = "denied"
	NotDelivered Outcome = "not_delivered"
	Unknown      Outcome = "unknown"
)

// Advice tells the reader of a NotDelivered or Unknown reply whether to try again.
func (o Outcome) Advice() string {
	if o == NotDelivered {
		return "The request never reached the server, so it is safe to try again."
	}
	return "The request may have reached the server and taken effect, so it was not sent again. " +
		"Check what happened before you repeat it, unless repeating is harmless."
}

// codeUndelivered lies outside the range that JSON-RPC and MCP reserve.
const codeUndelivered = -31000

// Reply is a result or a JSON-RPC error.
type Reply struct {
	Result  wire.Object
	Error   wire.Value
	Outcome Outcome
	// Cause is why patchbay itself has ended the call, for the operator. It quotes no payload.
	Cause string
	// NeedsLogin names the server, if the call did not reach it for want of a login.
	NeedsLogin string
	// Tool is the server's tool that the reply is from, if any. An older client needs its output schema.
	Tool *Item
}

// ReplyOf returns what a response carries.
func ReplyOf(response wire.Message) Reply {
	return Reply{Result: response.Result, Error: response.Error}
}

// Response returns the message that answers the request id.
func (r Reply) Response(id wire.Value) wire.Message {
	return wire.Message{ID: id, Result: r.Result, Error: r.Error}
}

// ErrorCode returns the code of the reply's error, or 0.
func (r Reply) ErrorCode() int {
	code, _ := r.Error.Get("code").Int()
	return int(code)
}

// Result returns a reply with the given members.
func Result(members ...wire.Member) Reply { return Reply{Result: members} }

// Fail returns a reply that is the given error.
func Fail(err *wire.Error) Reply { return Reply{Error: wire.Encode(err)} }

// Failf returns a reply that is a JSON-RPC error.
func Failf(code int, format string, args ...any) Reply {
	return Fail(wire.Errorf(code, format, args...))
}

// UnknownMethod answers a request that patchbay does not serve.
func UnknownMethod(method string) Reply {
	return Failf(mcp.METHOD_NOT_FOUND, "unknown method %.100q", method)
}

// Text returns the result of a tool that says one thing.
func Text(text string) Reply {
	return Result(wire.Field("content", wire.Array(TextBlock(text).Value())))
}

// ToolError returns a failure that the model gets to read, which a JSON-RPC error is not.
func ToolError(text string) Reply {
	return Reply{Result: Text(text).Result.With("isError", wire.True)}
}

// TextBlock returns a content block of text.
func TextBlock(text string) wire.Object {
	return wire.Object{wire.Field("type", wire.String("text")), wire.Field("text", wire.String(text))}
}

// Unanswered tells a client that its request is NotDelivered or Unknown, and why.
func Unanswered(method string, delivery Outcome, text string) Reply {
	var reply Reply
	if verdict := wire.String(string(delivery)); method == ToolsCall {
		reply.Result = ToolError(text).Result.WithMeta(wire.Object{wire.Field("patchbay/delivery", verdict)})
	} else {
		data := wire.Object{wire.Field("delivery", verdict)}
		reply = Fail(&wire.Error{Code: codeUndelivered, Message: text, Data: data.Value()})
	}
	reply.Outcome = delivery
	reply.Cause, _, _ = strings.Cut(text, " "+delivery.Advice())
	return reply
}

// SessionReplaced is the cause for Unsent when a client's session ends under its request.
const SessionReplaced = "The connection to patchbay was being replaced"

// Unsent answers a request that patchbay turns away before any server sees it. Cause is a sentence without
// its full stop. A later round is Unknown all the same, since its call has been at a server before.
func Unsent(method string, params wire.Object, cause string) Reply {
	if IsLaterRound(params) {
		return Unanswered(method, Unknown, cause+", so the answers were not sent. "+Unknown.Advice())
	}
	return Unanswered(method, NotDelivered, cause+", so the request was not sent. It is safe to try again.")
}

// Warning returns the params of a log message from patchbay itself.
func Warning(text string) wire.Object {
	return wire.Object{
		wire.Field("level", wire.String("warning")),
		wire.Field("logger", wire.String("patchbay")),
		wire.Field("data", wire.String(text)),
	}
}
