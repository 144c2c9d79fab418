package front

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/wire"
)

// Arrived must see each request in its turn, before Handle. A script does not
// wait for the answer to initialize, and its next request needs what that declared.
func (d *Dialogue) Arrived(m wire.Message) {
	requested := m.Params.Get("protocolVersion")
	if m.Method == call.Initialize && requested.IsString() && !DeclaresModern(m.Params.Meta()) {
		caller := d.conn.Caller
		caller.Version = mcp.NegotiateLegacyVersion(requested.Text())
		caller.Capabilities = era.WithoutTasks(m.Params.Get("capabilities"))
		caller.Info = m.Params.Get("clientInfo")
		d.greeted.Store(&caller)
	}
}

func (d *Dialogue) initialize(ctx context.Context, r Request) call.Reply {
	if !r.Params.Get("protocolVersion").IsString() {
		return call.Failf(mcp.INVALID_PARAMS, `initialize needs a "protocolVersion"`)
	}
	caller := d.legacyCaller()
	reply := d.hub.Handle(ctx, newCall(r, nil, caller))
	if reply.Error != nil {
		return reply
	}
	return call.Result(append(wire.Object{
		wire.Field("protocolVersion", wire.String(caller.Version)),
		wire.Field("capabilities", ownCapabilities(era.Legacy)),
		wire.Field("serverInfo", era.OwnInfo),
	}, reply.Result...)...)
}

// watch begins the notices of a legacy client, once. It returns nil when the client has gone.
func (d *Dialogue) watch() call.Watcher {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watcher == nil && !d.closed {
		d.watcher = d.hub.Watch(d.legacyCaller(), sessionPeer{d}.Notify)
		close(d.ready)
	}
	return d.watcher
}

// legacyCaller also serves somebody who types a request without shaking hands first.
func (d *Dialogue) legacyCaller() *call.Caller {
	if caller := d.greeted.Load(); caller != nil {
		return caller
	}
	caller := d.conn.Caller
	caller.Version = mcp.LATEST_LEGACY_PROTOCOL_VERSION
	return &caller
}

func (d *Dialogue) handleLegacy(ctx context.Context, r Request, meta wire.Object) call.Reply {
	if r.Method == call.Ping {
		return call.Result()
	}
	watcher := d.watch()
	if watcher == nil {
		return call.Unsent(r.Method, r.Params, "The session has ended")
	}
	r.Params = r.Params.Without("task") // the experimental tasks are not offered
	c := newCall(r, meta, d.legacyCaller())
	switch r.Method {
	case call.ToolsCall, call.PromptsGet, call.ResourcesRead:
		reply := d.hub.Handle(ctx, c)
		reply.Result = downgradeResult(c, reply)
		return reply
	case call.ToolsList:
		reply := d.hub.Handle(ctx, c)
		reply.Result = d.downgradeList(reply.Result)
		return reply
	case call.PromptsList, call.ResourcesList, call.TemplatesList, call.Complete:
		reply := d.hub.Handle(ctx, c)
		reply.Result = withoutModernMembers(reply.Result)
		return reply
	case call.FindTool, call.AwaitServers:
		if c.Caller.Shell() != nil {
			return d.hub.Handle(ctx, c)
		}
	case call.Subscribe:
		return watcher.Subscribe(ctx, c)
	case call.Unsubscribe:
		watcher.Unsubscribe(r.Params.Get("uri").Text())
		return call.Result()
	case call.SetLevel:
		return d.setLevel(ctx, watcher, r.Params.Get("level").Text())
	}
	return call.UnknownMethod(r.Method)
}

func (d *Dialogue) setLevel(ctx context.Context, watcher call.Watcher, level string) call.Reply {
	if !isLogLevel(level) {
		return call.Failf(mcp.INVALID_PARAMS, "%.40q is not a log level", level)
	}
	caller := *d.legacyCaller()
	caller.LogLevel = level
	d.greeted.Store(&caller)
	watcher.SetLogLevel(ctx, level)
	return call.Result()
}
