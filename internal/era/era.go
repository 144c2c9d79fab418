// Package era translates between the two eras of MCP. Legacy is revisions
// 2024-11-05 to 2025-11-25, with a handshake, sessions and requests from the
// server. Modern is 2026-07-28, which is stateless and has none of the three.
//
// Package front faces clients, package back faces servers, and this one holds
// what both need. Between them a call is of neither era: a question is either put
// through call.Peer or returned as an input_required result, and a missing
// resource is error -32002.
package era

import (
	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/version"
	"patchbay/internal/wire"
)

// Era is one of the two, or empty while it is not known.
type Era string

// The eras.
const (
	Legacy Era = "legacy"
	Modern Era = "modern"
)

// The modern revision, and the extensions that patchbay carries.
const (
	ModernVersion = mcp.ProtocolVersion20260728

	TasksExtension = "io.modelcontextprotocol/tasks"
	AppsExtension  = "io.modelcontextprotocol/ui"
)

// OwnInfo is how patchbay names itself to clients and servers.
var OwnInfo = wire.Object{
	wire.Field("name", wire.String("patchbay")), wire.Field("version", wire.String(version.String())),
}.Value()

// Of returns the era of a protocol version.
func Of(protocolVersion string) Era {
	switch {
	case protocolVersion == "":
		return ""
	case mcp.IsModernProtocol(protocolVersion):
		return Modern
	}
	return Legacy
}

// NeedsInput reports whether a result is a round of questions, and so not the end of its call.
func NeedsInput(result wire.Object) bool {
	return result.Get("resultType").Text() == string(mcp.ResultTypeInputRequired)
}

// IsTask reports whether a result is the handle of a task.
func IsTask(result wire.Object) bool { return result.Get("resultType").Text() == "task" }

// WithCode changes the code of an error and nothing else of it.
func WithCode(reply call.Reply, code int) call.Reply {
	reply.Error = reply.Error.Object().With("code", wire.Int(int64(code))).Value()
	return reply
}

// ListFilters names the member of a filter that asks for each list_changed notification.
var ListFilters = []struct{ Capability, Member, Notification string }{
	{"tools", "toolsListChanged", call.ToolsChanged},
	{"prompts", "promptsListChanged", call.PromptsChanged},
	{"resources", "resourcesListChanged", call.ResourcesChanged},
}
