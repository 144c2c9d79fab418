package builtin

import (
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/invoke"
	"patchbay/internal/wire"
)

const callForm = `{"name": "server__tool", "arguments": {"parameter": "value"}}`

var callTool = tool{
	name:   "patchbay__call",
	serves: searched,
	define: func([]string) []mcp.ToolOption {
		return []mcp.ToolOption{
			mcp.WithDescription("Runs a tool found with patchbay__search, and returns its result. " +
				"The form is " + callForm + "."),
			mcp.WithString("name", mcp.Required(),
				mcp.Description("The tool's name, exactly as the search returned it")),
			mcp.WithObject("arguments", mcp.AdditionalProperties(true),
				mcp.Description("The tool's own arguments, as its inputSchema describes them")),
		}
	},
	translate: unwrap,
}

// A misnested call is one that does not have the form of patchbay__call.
type misnested string

func (why misnested) Error() string {
	return "Nothing was run: " + string(why) + ". patchbay__call takes " + callForm + "."
}

// unwrap returns the direct call that a patchbay__call holds.
func unwrap(c *call.Call, outer wire.Value) (*call.Call, invoke.Options, error) {
	name, arguments := outer.Get("name"), outer.Get("arguments")
	if name.Text() == "" {
		return nil, invoke.Options{}, misnested(`"name" is missing`)
	}
	if stray, found := strayMember(outer); found {
		return nil, invoke.Options{}, misnested(fmt.Sprintf(`%.100q belongs inside "arguments"`, stray))
	}
	if !arguments.IsSet() {
		arguments = wire.EmptyObject
	}
	check := func(route invoke.Route, outgoing *call.Call) *call.Reply {
		if refusal := refuseListed(route, name); refusal != nil {
			return refusal
		}
		if err := checkNesting(route.Item, outgoing.Params.Get("arguments")); err != nil {
			return new(call.ToolError(err.Error()))
		}
		return nil
	}
	return c.With(c.Params.With("name", name).With("arguments", arguments)), invoke.Options{Check: check}, nil
}

// refuseListed keeps a call to the tools behind search. A client may have its own rules for a tool that it can see.
func refuseListed(route invoke.Route, name wire.Value) *call.Reply {
	if route.Searched {
		return nil
	}
	return new(call.ToolError(fmt.Sprintf("%s is in your list of tools; call it directly.", name)))
}

func checkNesting(tool *call.Item, arguments wire.Value) error {
	if !arguments.IsObject() {
		return misnested(`"arguments" must be an object`)
	}
	_, hasStray := strayMember(arguments)
	declared := tool.Definition.Get("inputSchema").Get("properties", "arguments") != nil
	if !hasStray && !declared && arguments.Get("arguments").IsObject() {
		return misnested(`"arguments" is nested twice`)
	}
	return nil
}

// strayMember returns the name of the first member that is no part of the form of patchbay__call.
func strayMember(object wire.Value) (string, bool) {
	for key := range object.Members {
		if name := key.Text(); name != "name" && name != "arguments" {
			return name, true
		}
	}
	return "", false
}
