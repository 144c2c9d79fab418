// Package builtin holds patchbay's own tools. Those that reach a server do so through the invoker.
package builtin

import (
	"context"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/instances"
	"patchbay/internal/invoke"
	"patchbay/internal/logins"
	"patchbay/internal/policy/spill"
	"patchbay/internal/wire"
	"patchbay/registry"
)

const prefix = "patchbay__"

// Tools runs patchbay's own tools.
type Tools struct {
	Instances *instances.Manager
	Invoker   *invoke.Invoker
	Results   *spill.Store
	Logins    *logins.Service
	// ConfigError returns why the last edit of the config is not in effect, or "".
	ConfigError func() string

	scripts scriptPlaces
}

// A tool is one of patchbay's own. It has either answer or translate.
type tool struct {
	name string
	// serves picks the servers that the tool is for. With none it is not offered. Nil means that it always is.
	serves func(*config.Server) bool
	// enabled reports whether a config turns the tool on. Nil means that every config does.
	enabled func(*config.Config) bool
	define  func(servers []string) []mcp.ToolOption
	// answer runs a tool that is recorded under its own name.
	answer func(t *Tools, ctx context.Context, c *call.Call, arguments wire.Value) call.Reply
	// translate returns the request to a server that a call stands for, and is recorded as.
	// Its error is for the model to read.
	translate func(c *call.Call, arguments wire.Value) (*call.Call, invoke.Options, error)
}

var all = []tool{
	statusTool, searchTool, callTool, readTool, listResourcesTool, readResourceTool, listPromptsTool, getPromptTool,
	loginTool, scriptTool,
}

// Definitions returns the definitions of the tools that a view has use for.
func Definitions(cfg *config.Config, v *registry.View) (definitions []wire.Value) {
	for _, tool := range all {
		if tool.enabled != nil && !tool.enabled(cfg) {
			continue
		}
		servers := v.Servers(func(s *config.Server) bool { return tool.serves != nil && tool.serves(s) })
		if tool.serves == nil || len(servers) > 0 {
			definitions = append(definitions, wire.Encode(mcp.NewTool(tool.name, tool.define(servers)...)))
		}
	}
	return definitions
}

// Call runs a tools/call, if it names a tool of this package that its caller is offered.
func (t *Tools) Call(ctx context.Context, c *call.Call) (reply call.Reply, ok bool) {
	name := c.Params.Get("name").Text()
	if !strings.HasPrefix(name, prefix) {
		return call.Reply{}, false
	}
	offers := func(s *instances.CallerScope) bool { return slices.Contains(s.View().Own(), name) }
	known := func(s *instances.CallerScope) bool { return offers(s) || s.Listable() }
	if !offers(t.Instances.Await(ctx, c.Caller, known)) {
		return call.Reply{}, false
	}
	return t.run(ctx, c, all[slices.IndexFunc(all, func(tool tool) bool { return tool.name == name })]), true
}

func (t *Tools) run(ctx context.Context, c *call.Call, tool tool) call.Reply {
	arguments := c.Params.Get("arguments")
	if tool.answer != nil {
		return t.Invoker.Answer(ctx, c, tool.name, func(ctx context.Context, c *call.Call) call.Reply {
			return tool.answer(t, ctx, c, arguments)
		})
	}
	request, opts, err := tool.translate(c, arguments)
	if err != nil {
		return t.Invoker.Answer(ctx, c, tool.name, func(context.Context, *call.Call) call.Reply {
			return call.ToolError(err.Error())
		})
	}
	request.CheckMirrors = nil // the client's headers describe the outer call
	return t.Invoker.Invoke(ctx, request, opts)
}

// checkServer checks the "server" argument of a tool, which may be absent.
func checkServer(v *instances.View, server string, serves func(*config.Server) bool) (refusal call.Reply, ok bool) {
	servers := v.Servers(serves)
	if server == "" || slices.Contains(servers, server) {
		return call.Reply{}, true
	}
	return call.ToolError(suggest.Unknown("server", server, servers)), false
}

// readOnly describes a tool that only looks at patchbay itself or its servers' offer.
func readOnly(description string, parameters ...mcp.ToolOption) []mcp.ToolOption {
	return append(parameters, mcp.WithDescription(description),
		mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false),
		mcp.WithIdempotentHintAnnotation(true), mcp.WithOpenWorldHintAnnotation(false))
}

// structured returns a result as text and as structured content, since each client shows the model only one of them.
func structured(members ...wire.Member) call.Reply {
	value := wire.Object(members).Value()
	return call.Reply{Result: call.Text(string(value)).Result.With("structuredContent", value)}
}

// count reads a whole number, which models also write as a string.
func count(v wire.Value, fallback int64) (int64, bool) {
	if !v.IsSet() {
		return fallback, true
	}
	if v.IsString() {
		v = wire.Value(v.Text())
	}
	n, ok := v.Int()
	return n, ok && n >= 0
}
