package builtin

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/builtin/script"
	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

const maxCode = 1 << 20

const scriptDescription = `Runs JavaScript that chains the tools behind patchbay__search, so that what ` +
	`passes between them stays out of your context. The code is the body of an async function. ` +
	`You get what it returns, as JSON, and what it gives console.log.

const page = await tools.call("wiki__read", {id: 7});
await tools.call("files__write_file", {path: "page.md", content: page});
return page.length;

- tools.call(name, args) gives the tool's structuredContent, else its text parsed as JSON, else its text. On a ` +
	`failure it throws, with e.outcome: "error", "denied" or "not_delivered" (neither ran), ` +
	`or "unknown" (it may have run).
- Await every call. Promise.all runs calls side by side. Those unfinished at the end are cancelled.
- await tools.search(query) gives a list of definitions, and tools.describe(name) one.
- Tools in your own list are out of reach. There are no files, network, timers or modules.
- Integers above 2^53 are BigInts, and pass exactly.
- A question to the user pauses the script. Time, memory and calls are limited.
- A script is never run again. A failure gives its line and each call's outcome: do not repeat calls that ran.`

var scriptTool = tool{
	name:    "patchbay__script",
	enabled: func(cfg *config.Config) bool { return cfg.Scripts != nil },
	define: func([]string) []mcp.ToolOption {
		return []mcp.ToolOption{mcp.WithDescription(scriptDescription), mcp.WithString("code", mcp.Required())}
	},
	answer: (*Tools).runScript,
}

// runScript runs a script to its end. A question to a modern client does not end this call: the front holds it,
// and joins the client's next round to it.
func (t *Tools) runScript(ctx context.Context, c *call.Call, arguments wire.Value) call.Reply {
	cfg, code := t.Instances.Config(), arguments.Get("code").Text()
	switch {
	case call.IsLaterRound(c.Params): // it belongs to no running script, and must not start one again
		return call.BadState()
	case cfg.Scripts == nil:
		return call.ToolError("Nothing was run: scripts have been turned off.")
	case code == "":
		return call.ToolError(`Nothing was run: patchbay__script takes {"code": "the body of an async function"}.`)
	case len(code) > maxCode:
		return call.ToolError(fmt.Sprintf("Nothing was run: the code is over %d bytes.", maxCode))
	}
	leave, ok := t.scripts.enter(ctx, c.Caller.Identity)
	if !ok {
		return call.Unsent(c.Method, c.Params, fmt.Sprintf(
			"Too many scripts are running at once (the limit is %d for a caller, and %d in all)",
			maxScriptsEach, maxScripts))
	}
	defer leave()

	host := newScriptHost(t, c)
	defer host.peer.close()
	result := script.Script{
		Code: code, Limits: *cfg.Scripts, MaxMessageSize: cfg.MaxMessageSize, Tools: host, People: &host.peer.people,
	}.Run(ctx)
	return scriptReply(ctx, result, host.bound)
}
