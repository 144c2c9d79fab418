package builtin

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/invoke"
	"patchbay/internal/wire"
)

// These four tools stand in for resources and prompts, in clients that know only tools.
var (
	listResourcesTool = listingTool("patchbay__list_resources", "Lists the resources and resource templates",
		catalog.Resources, catalog.Templates)
	listPromptsTool = listingTool("patchbay__list_prompts", "Lists the prompts", catalog.Prompts)

	readResourceTool = tool{
		name:   "patchbay__read_resource",
		serves: asTools,
		define: func([]string) []mcp.ToolOption {
			return readOnly(
				"Reads a resource that patchbay__list_resources shows, or one made by filling in a template.",
				mcp.WithString("uri", mcp.Required()))
		},
		translate: asRead,
	}

	getPromptTool = tool{
		name:   "patchbay__get_prompt",
		serves: asTools,
		define: func([]string) []mcp.ToolOption {
			return readOnly("Returns the messages of a prompt that patchbay__list_prompts shows.",
				mcp.WithString("name", mcp.Required()),
				mcp.WithObject("arguments", mcp.AdditionalProperties(wire.Value(`{"type":"string"}`))))
		},
		translate: asGet,
	}
)

func asTools(s *config.Server) bool { return s.ResourceTools }

func listingTool(name, lists string, kinds ...catalog.Kind) tool {
	define := func(servers []string) []mcp.ToolOption {
		return readOnly(lists+" of these servers: "+namesWithin(servers, serversBudget)+".",
			mcp.WithString("server", mcp.Description("List only this server's")))
	}
	answer := func(t *Tools, ctx context.Context, c *call.Call, arguments wire.Value) call.Reply {
		v, server := t.Instances.AwaitLists(ctx, c.Caller), arguments.Get("server").Text()
		if refusal, ok := checkServer(v, server, asTools); !ok {
			return refusal
		}
		chosen := func(source int) bool {
			settings := v.Sources[source].Settings
			return settings.ResourceTools && (server == "" || server == settings.Name)
		}
		var members wire.Object
		for _, kind := range kinds {
			v.Revalidate(kind)
			members = members.With(catalog.Kinds[kind].Member, wire.Array(v.Definitions(kind, chosen)...))
		}
		return structured(members...)
	}
	return tool{name: name, serves: asTools, define: define, answer: answer}
}

func asRead(c *call.Call, arguments wire.Value) (*call.Call, invoke.Options, error) {
	read := c.With(c.Params.Without("name", "arguments").With("uri", arguments.Get("uri")))
	read.Method = call.ResourcesRead
	const missing = "There is no such resource; patchbay__list_resources shows those that there are."
	return read, asTool(missing, resourceBlocks), nil
}

func resourceBlocks(result wire.Object) (blocks []wire.Value) {
	for part := range result.Get("contents").Each {
		block := wire.Object{wire.Field("type", wire.String("resource")), wire.Field("resource", part)}
		if text := part.Get("text"); text != nil {
			block = call.TextBlock("").With("text", text)
		}
		blocks = append(blocks, block.Value())
	}
	return blocks
}

func asGet(c *call.Call, arguments wire.Value) (*call.Call, invoke.Options, error) {
	get := c.With(c.Params.With("name", arguments.Get("name")).With("arguments", arguments.Get("arguments")))
	get.Method = call.PromptsGet
	const missing = "There is no such prompt; patchbay__list_prompts shows those that there are."
	return get, asTool(missing, promptBlocks), nil
}

func promptBlocks(result wire.Object) (blocks []wire.Value) {
	for message := range result.Get("messages").Each {
		if content := message.Get("content"); content.IsObject() {
			blocks = append(blocks, call.TextBlock("["+message.Get("role").Text()+"]").Value(), content)
		}
	}
	return blocks
}

// asTool keeps a read or a get to the servers that have resourceTools, and turns its reply into a tool's.
// What lies beyond those servers is said to be missing, in the same words as what does not exist.
func asTool(missing string, blocks func(result wire.Object) []wire.Value) invoke.Options {
	reached := false
	return invoke.Options{
		Check: func(route invoke.Route, _ *call.Call) *call.Reply {
			reached = route.Settings.ResourceTools
			if !reached {
				return new(call.ToolError(missing))
			}
			return nil
		},
		AsTool: func(reply call.Reply) call.Reply {
			switch {
			case reply.Outcome == call.NotDelivered || reply.Outcome == call.Unknown:
				return call.Unanswered(call.ToolsCall, reply.Outcome, wire.DecodeError(reply.Error).Message)
			case !reached:
				return call.ToolError(missing)
			case reply.Error != nil:
				return call.ToolError(wire.DecodeError(reply.Error).Error())
			}
			return call.Result(wire.Field("content", wire.Array(blocks(reply.Result)...)))
		},
	}
}
