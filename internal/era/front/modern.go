package front

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/wire"
)

// CheckModern returns what is wrong with the _meta of a modern request, or nil.
func CheckModern(meta wire.Object) *wire.Error {
	requested, level := meta.Get(mcp.MetaKeyProtocolVersion), meta.Get(mcp.MetaKeyLogLevel)
	switch {
	case !requested.IsString():
		return wire.Errorf(mcp.INVALID_PARAMS,
			"_meta lacks %q; a client of an older revision begins with initialize", mcp.MetaKeyProtocolVersion)
	case requested.Text() != era.ModernVersion:
		supported := wire.Encode(mcp.ValidProtocolVersions)
		data := wire.Object{wire.Field("requested", requested), wire.Field("supported", supported)}
		return &wire.Error{
			Code: mcp.UNSUPPORTED_PROTOCOL_VERSION, Message: "unsupported protocol version", Data: data.Value(),
		}
	case !meta.Get(mcp.MetaKeyClientCapabilities).IsObject():
		return wire.Errorf(mcp.INVALID_PARAMS, "_meta lacks %q", mcp.MetaKeyClientCapabilities)
	case level.IsSet() && !isLogLevel(level.Text()):
		return wire.Errorf(mcp.INVALID_PARAMS, "%.40s is not a log level", level)
	}
	return nil
}

func (d *Dialogue) handleModern(ctx context.Context, r Request, meta wire.Object) call.Reply {
	if err := CheckModern(meta); err != nil {
		return call.Fail(err)
	}
	d.spokeModern.Store(true)
	caller := d.conn.Caller
	caller.Version = era.ModernVersion
	caller.Capabilities, caller.Info = meta.Get(mcp.MetaKeyClientCapabilities), meta.Get(mcp.MetaKeyClientInfo)
	caller.LogLevel = meta.Get(mcp.MetaKeyLogLevel).Text()
	c := newCall(r, meta, &caller)

	var reply call.Reply
	switch r.Method {
	case call.ToolsCall, call.PromptsGet, call.ResourcesRead:
		c.AnswersRounds = true
		reply = d.callHolding(ctx, c)
	case call.Complete:
		reply = d.hub.Handle(ctx, c)
	case call.TasksGet, call.TasksUpdate, call.TasksCancel:
		reply = d.handleTask(ctx, c)
	case call.ToolsList, call.PromptsList, call.ResourcesList, call.TemplatesList:
		reply = signed(d.hub.Handle(ctx, c), &caller)
	case call.Discover:
		reply = d.hub.Handle(ctx, c)
		reply.Result = reply.Result.
			With("supportedVersions", wire.Encode(mcp.ValidProtocolVersions)).
			With("capabilities", ownCapabilities(era.Modern))
		reply = signed(reply, &caller)
	case call.Listen:
		reply = d.listen(ctx, c, r)
	default:
		reply = call.UnknownMethod(r.Method)
	}
	return upgrade(c, reply)
}

func (d *Dialogue) handleTask(ctx context.Context, c *call.Call) call.Reply {
	if c.Caller.Capabilities.Get("extensions", era.TasksExtension).IsSet() {
		return d.hub.Handle(ctx, c)
	}
	return era.Lacks(wire.Value(`{"extensions":{"` + era.TasksExtension + `":{}}}`))
}

// signed completes a result that patchbay wrote itself. It is served from
// memory and can change at any time, so it is not worth caching.
func signed(reply call.Reply, caller *call.Caller) call.Reply {
	scope := mcp.CacheScopePublic
	if isPersonal(caller) {
		scope = mcp.CacheScopePrivate
	}
	reply.Result = reply.Result.
		With("ttlMs", wire.Int(0)).
		With("cacheScope", wire.String(string(scope))).
		WithMeta(wire.Object{wire.Field(mcp.MetaKeyServerInfo, era.OwnInfo)})
	return reply
}

func isPersonal(caller *call.Caller) bool {
	return !caller.Identity.IsOperator() || caller.Profile != ""
}

// upgrade gives a reply what the modern era demands of it.
func upgrade(c *call.Call, reply call.Reply) call.Reply {
	switch {
	case reply.ErrorCode() == mcp.RESOURCE_NOT_FOUND && c.Method == call.ResourcesRead:
		return era.WithCode(reply, mcp.INVALID_PARAMS)
	case reply.Error != nil || era.NeedsInput(reply.Result):
		return reply
	case c.Method == call.ResourcesRead:
		private := wire.String(string(mcp.CacheScopePrivate))
		reply.Result = reply.Result.WithDefault("ttlMs", wire.Int(0)).WithDefault("cacheScope", private)
		if isPersonal(c.Caller) {
			reply.Result = reply.Result.With("cacheScope", private)
		}
	}
	reply.Result = reply.Result.WithDefault("resultType", complete)
	return reply
}

var complete = wire.String(string(mcp.ResultTypeComplete))
