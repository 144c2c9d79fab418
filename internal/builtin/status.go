package builtin

import (
	"context"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

var statusTool = tool{
	name: "patchbay__status",
	define: func([]string) []mcp.ToolOption {
		return readOnly("Reports the state of each MCP server behind patchbay: which are down, why, " +
			"and what the user can do. Use it when a tool is missing or keeps failing.")
	},
	answer: (*Tools).reportStatus,
}

// reportStatus shows the caller's own servers only.
func (t *Tools) reportStatus(_ context.Context, c *call.Call, _ wire.Value) call.Reply {
	var report strings.Builder
	s := t.Instances.Scope(c.Caller)
	for i, m := range s.Members {
		if !s.View().Shows(i) {
			continue
		}
		server := m.Report()
		fmt.Fprintf(&report, "%s: %s, %d tools", server.Name, server.State, s.View().Tools(i))
		if server.Restarts > 0 {
			fmt.Fprintf(&report, ", %d restarts", server.Restarts)
		}
		if failure := m.LastErrorFor(c.Caller); failure != "" {
			fmt.Fprintf(&report, "\n  At its last failure it %s", strings.ReplaceAll(failure, "\n", "\n  "))
		}
		if note := server.PinNote(); note != "" {
			fmt.Fprintf(&report, "\n  For the user: it %s.", note)
		}
		if note := server.SandboxNote(); note != "" {
			fmt.Fprintf(&report, "\n  For the user: it %s", note)
		}
		if advice := server.Advice(); advice != "" {
			fmt.Fprintf(&report, "\n  For the user: %s", advice)
		}
		report.WriteString("\n")
	}
	if report.Len() == 0 {
		report.WriteString("No servers are configured.\n")
	}
	if t.ConfigError() != "" {
		report.WriteString("The last edit of the config file is invalid and not in effect; " +
			"'patchbay status' shows why.\n")
	}
	return call.Text(strings.TrimSpace(report.String()))
}
