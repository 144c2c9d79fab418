package demo

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// A server is a call.Hub with nothing but tools. mcp-go's server package is not used,
// since a library that it imports would add 5 ms to every start of the program.
type server struct {
	instructions string
	tools        []tool
}

// A tool answers in text. Its errors become results, where a model can read them and correct its arguments.
type tool struct {
	definition mcp.Tool
	run        func(arguments []byte) (string, error)
}

// Handle implements call.Handler.
func (s server) Handle(_ context.Context, c *call.Call) call.Reply {
	switch c.Method {
	case call.Initialize, call.Discover:
		return call.Result(wire.Field("instructions", wire.String(s.instructions)))
	case call.ToolsList:
		definitions := make([]wire.Value, len(s.tools))
		for i, t := range s.tools {
			definitions[i] = wire.Encode(t.definition)
		}
		return call.Result(wire.Field("tools", wire.Array(definitions...)))
	case call.ToolsCall:
		return s.call(c.Params.Get("name").Text(), c.Params.Get("arguments"))
	case call.PromptsList:
		return call.Result(wire.Field("prompts", wire.Array()))
	case call.ResourcesList:
		return call.Result(wire.Field("resources", wire.Array()))
	case call.TemplatesList:
		return call.Result(wire.Field("resourceTemplates", wire.Array()))
	}
	return call.UnknownMethod(c.Method)
}

func (s server) call(name string, arguments wire.Value) call.Reply {
	i := slices.IndexFunc(s.tools, func(t tool) bool { return t.definition.Name == name })
	if i < 0 {
		return call.Failf(mcp.INVALID_PARAMS, "unknown tool %.100q", name)
	}
	if !arguments.IsSet() {
		arguments = wire.Value("{}")
	}
	if err := s.tools[i].validate(arguments); err != nil {
		return call.ToolError(err.Error())
	}
	text, err := s.tools[i].run(arguments)
	if err != nil {
		return call.ToolError(err.Error())
	}
	return call.Text(text)
}

func (t tool) validate(arguments []byte) error {
	var schema jsonschema.Schema
	if err := json.Unmarshal(wire.Encode(t.definition.InputSchema), &schema); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(arguments, &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}

// withArguments gives a function its arguments as a struct.
func withArguments[Args any](run func(Args) (string, error)) func([]byte) (string, error) {
	return func(arguments []byte) (string, error) {
		var args Args
		if err := json.Unmarshal(arguments, &args); err != nil {
			return "", err
		}
		return run(args)
	}
}

// Watch implements call.Hub.
func (server) Watch(*call.Caller, func(string, wire.Object)) call.Watcher { return noNotices{} }

// RootsChanged implements call.Hub.
func (server) RootsChanged(*call.Caller) {}

// noNotices is the call.Watcher of a server in which nothing ever changes.
type noNotices struct{}

func (noNotices) Subscribe(_ context.Context, c *call.Call) call.Reply {
	return call.UnknownMethod(c.Method)
}
func (noNotices) Unsubscribe(string)                      {}
func (noNotices) FollowTask(context.Context, string) bool { return false }
func (noNotices) SetLogLevel(context.Context, string)     {}
func (noNotices) Close()                                  {}
