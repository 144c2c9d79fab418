package invoke

import (
	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/instances"
	"patchbay/internal/wire"
)

// A completionAddress is the prompt or template in the "ref" of a completion.
type completionAddress struct {
	address
	ref wire.Object
}

func (iv *Invoker) completionAddressOf(c *call.Call) (address, *wire.Error) {
	ref := c.Params.Get("ref").Narrow()
	if err := ref.CheckKeys("type", "name", "uri"); err != nil {
		return nil, wire.Errorf(mcp.INVALID_PARAMS, "%v", err)
	}
	switch ref.Get("type").Text() {
	case "ref/prompt":
		return &completionAddress{&nameAddress{iv, c.Caller, catalog.Prompts, ref.Get("name").Text()}, ref}, nil
	case "ref/resource":
		return &completionAddress{&uriAddress{iv.links, c.Caller.Owner(), ref.Get("uri").Text()}, ref}, nil
	}
	return nil, wire.Errorf(mcp.INVALID_PARAMS, `"ref" must be of type ref/prompt or ref/resource`)
}

func (a *completionAddress) missing(scope *instances.CallerScope) (call.Reply, Target) {
	if template, ok := a.address.(*uriAddress); ok {
		return call.Failf(mcp.INVALID_PARAMS, "unknown resource template %.200q", template.uri), Target{}
	}
	return a.address.missing(scope)
}

func (a *completionAddress) rewrite(route Route, params wire.Object) wire.Object {
	return params.With("ref", a.address.rewrite(route, a.ref).Value())
}

func (a *completionAddress) restore(_ Route, reply call.Reply) call.Reply {
	if reply.ErrorCode() == mcp.METHOD_NOT_FOUND { // patchbay has promised completions for all servers
		return call.Result(wire.Field("completion", wire.Value(`{"values":[]}`)))
	}
	return reply
}
