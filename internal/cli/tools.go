package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

func (a *app) toolsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "tools [SERVER]",
		Short: "List the tools that a client would see, or those of one server",
		Example: `  patchbay tools --demo
  patchbay tools files   # starts no other server
  patchbay tools --shared --json | jq '.[].name'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE:              func(cmd *cobra.Command, servers []string) error { return a.tools(cmd, servers, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the full definitions, as a JSON array")
	a.addSharedFlag(cmd)
	return cmd
}

// tools lists the tools of the named servers, or with no name those of all.
func (a *app) tools(cmd *cobra.Command, servers []string, asJSON bool) error {
	cfg, err := a.loadShellConfig()
	if err != nil {
		return err
	}
	for _, name := range servers {
		if err := a.checkServerName(cfg, name); err != nil {
			return err
		}
		warnOfSharedPrefix(cmd, cfg, cfg.Server(name))
	}
	var list toolList
	client, err := a.connect(cmd, cfg, &call.Shell{Servers: servers}, list.fetch)
	if err != nil {
		return err
	}
	defer client.close()
	for _, failure := range list.failures {
		warnf(cmd, "%s; 'patchbay check' says more", failure)
	}
	if len(servers) == 0 {
		return printTools(cmd.OutOrStdout(), list.listed, asJSON)
	}
	if len(list.failures) > 0 {
		return errReported
	}
	return printTools(cmd.OutOrStdout(), list.ofServers(), asJSON)
}

// warnOfSharedPrefix says when a server's names depend on an earlier server, which is not started to find out.
func warnOfSharedPrefix(cmd *cobra.Command, cfg *config.Config, server *config.Server) {
	for _, earlier := range cfg.Servers[:slices.Index(cfg.Servers, server)] {
		if earlier.Prefix == server.Prefix {
			warnf(cmd, "server %q has the same prefix, and keeps any name that both have; "+
				"'patchbay tools' shows the names to call", earlier.Name)
		}
	}
}

// A toolList is what the servers of a session offer, once each has had its first attempt.
type toolList struct {
	listed, searched []wire.Value
	failures         []string
}

func (l *toolList) fetch(client *terminalClient) error {
	if client.own != nil { // only then can their progress be shown
		if _, err := awaitStarts(client.cmd, client.own); err != nil {
			return err
		}
	}
	servers, err := client.request(call.AwaitServers, nil)
	if err != nil {
		return err
	}
	list, err := client.request(call.ToolsList, nil)
	l.listed, l.searched = list.Get("tools").Elements(), servers.Get("searched").Elements()
	l.failures = servers.Get("failures").Strings()
	return err
}

// ofServers returns the servers' tools, whether they are listed or found by search, without patchbay's own.
func (l *toolList) ofServers() []wire.Value {
	return slices.DeleteFunc(slices.Concat(l.listed, l.searched), func(tool wire.Value) bool {
		return strings.HasPrefix(tool.Get("name").Text(), ownToolPrefix)
	})
}

func printTools(w io.Writer, tools []wire.Value, asJSON bool) error {
	if asJSON {
		return printJSON(w, wire.Array(tools...))
	}
	var rows [][]string
	for _, tool := range tools {
		rows = append(rows, []string{tool.Get("name").Text(), summaryOf(tool.Get("description").Text())})
	}
	printTable(w, rows)
	return nil
}

func summaryOf(description string) string {
	summary, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	return summary
}
