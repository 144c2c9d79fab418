package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gobwas/glob"
	"github.com/spf13/cobra"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/control"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
	"patchbay/registry"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [SERVER]",
		Short: "Validate the config, start every server and report on each",
		Long: `Validate the config, start every server and report on each. It also saves their
catalogs, so that a client's first list is complete and immediate. With a name,
it starts only that server.

The exit status is 1 if a server failed, and 2 if the config is invalid.`,
		Example: `  patchbay check
  patchbay check files
  patchbay check --config ./mcp.json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE:              func(cmd *cobra.Command, names []string) error { return a.check(cmd, names...) },
	}
}

// check reports on the named servers, or with no name on all.
func (a *app) check(cmd *cobra.Command, names ...string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := a.checkServerName(cfg, name); err != nil && !slices.Contains(cfg.Disabled, name) {
			return err
		}
	}
	chosen := &call.Shell{Servers: names}
	p := a.oneShot(cmd, narrowed(cfg, chosen), false)
	defer p.Close()
	target := control.Of(p)
	servers, err := a.startAll(cmd, target)
	if err != nil {
		return err
	}

	out := cmd.OutOrStdout()
	printTable(out, checkTable(cfg, servers, chosen))
	if cfg.HTTP.CertFile != "" {
		if err := new(certificate).refresh(cfg.HTTP); err != nil {
			warnf(cmd, "http cannot be served: http.tls: %v", err)
		}
	}
	if failed := reportServers(cmd.Context(), out, cfg, servers); failed {
		return errReported
	}
	if len(names) > 0 {
		return nil // a profile's pattern or a script may be meant for a server that was not started
	}
	reportProfiles(out, target, servers)
	if cfg.Scripts != nil && !slices.ContainsFunc(servers, mayHaveSearchedTool) {
		fmt.Fprintf(out, "\nscripts has a warning.\n%s\n",
			indent("no tool is within reach, since a script can call only those with expose: search"))
	}
	return nil
}

// checkTable has a row for each server that was started, and for each chosen one that is disabled.
func checkTable(cfg *config.Config, servers []status.Instance, chosen *call.Shell) [][]string {
	rows := [][]string{{"SERVER", "STATE", "ERA", "TOOLS", "START"}}
	for _, s := range servers {
		row := []string{s.Name, string(status.Failed), "-", "-", "-"}
		switch s.State {
		case status.Ready:
			took := s.StartTime.Round(time.Millisecond)
			row = []string{s.Name, string(s.State), s.Era, strconv.Itoa(len(s.Tools())), took.String()}
		case status.NeedsLogin:
			row[1] = string(s.State)
		}
		if isLeftToUsers(cfg, s) {
			row[1] = "per-user"
		}
		rows = append(rows, row)
	}
	for _, name := range cfg.Disabled {
		if chosen.Needs(name) {
			rows = append(rows, []string{name, "disabled", "-", "-", "-"})
		}
	}
	return rows
}

// reportServers prints the warnings and failures of each server, and reports whether any failed.
func reportServers(ctx context.Context, out io.Writer, cfg *config.Config, servers []status.Instance) (failed bool) {
	for _, s := range servers {
		switch {
		case s.State == status.Ready:
			reportRemarks(out, s)
		case isLeftToUsers(cfg, s):
			fmt.Fprintf(out, "\n%s is not checked, since it runs with each person's own credentials.\n%s\n",
				redact.OneLine(s.Name), indent("For the operator it "+s.LastError))
		default:
			cause, advice := indent("It "+s.LastError), indent("Next: "+s.Advice())
			fmt.Fprintf(out, "\n%s failed.\n%s\n%s\n", redact.OneLine(s.Name), cause, advice)
			if note := s.SandboxNote(); note != "" {
				fmt.Fprintln(out, indent("It "+note))
			}
			failed = true
		}
		reportLackingUsers(ctx, out, cfg, s.Name)
	}
	return failed
}

// mayHaveSearchedTool goes by the settings for a server that is left to its users, since its tools are unknown.
func mayHaveSearchedTool(s status.Instance) bool {
	if s.State != status.Ready {
		return s.Settings.SearchesAny()
	}
	return slices.ContainsFunc(s.Tools(), s.Settings.Searches)
}

// isLeftToUsers reports whether a server of user scope lacks only a person's own login or variables.
// On a team's endpoint that is no failure, since the operator need not have any.
func isLeftToUsers(cfg *config.Config, s status.Instance) bool {
	personal := s.State == status.NeedsLogin || s.Settings.LacksOnlyUserVariables()
	return personal && cfg.HTTP.Guarded && s.Settings.Scope == config.ScopeUser
}

// reportLackingUsers names the people who have no value for a server's ${user:KEY}, which also shows a misspelled key.
// That is no failure, since a server need not be for everybody.
func reportLackingUsers(ctx context.Context, out io.Writer, cfg *config.Config, server string) {
	var lines []string
	var redactor redact.Redactor // a file's path may hold a person's value
	for lack, names := range cfg.Lacking(ctx, server, redactor.Add) {
		slices.Sort(names)
		cause := redactor.Clean(lack.Cause)
		line := fmt.Sprintf("%s has no value for %s: %s", lack.Reference, strings.Join(names, ", "), cause)
		lines = append(lines, strings.TrimSuffix(line, ": "))
	}
	if len(lines) > 0 {
		slices.Sort(lines)
		fmt.Fprintf(out, "\n%s will refuse some people.\n%s\n", redact.OneLine(server), indent(strings.Join(lines, "\n")))
	}
}

func reportProfiles(out io.Writer, target control.Target, servers []status.Instance) {
	directory, _ := os.Getwd()
	names, profiles := target.Names(directory), target.Config().Profiles
	finding := "matches no tool or prompt"
	if slices.ContainsFunc(servers, func(s status.Instance) bool { return isLeftToUsers(target.Config(), s) }) {
		finding += " of the servers that were checked; it may be meant for a per-user one"
	}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		filter := profiles[name].Filter
		for _, pattern := range slices.Concat(filter.Allow, filter.Block).Unmatched(names) {
			fmt.Fprintf(out, "\nProfile %s has a warning.\n  the pattern %q %s\n", name, pattern, finding)
		}
	}
}

func toolNames(s status.Instance) (names []string) {
	for _, tool := range s.Catalog.Items(catalog.Tools) {
		names = append(names, tool.Key)
	}
	return names
}

// reportRemarks says what is amiss with a server that works.
func reportRemarks(out io.Writer, s status.Instance) {
	var remarks []string
	for _, list := range s.Catalog.Lists {
		remarks = append(remarks, list.Notes...)
	}
	for _, globs := range []config.Globs{s.Settings.Filter.Allow, s.Settings.Filter.Block, s.Settings.Confirm} {
		for _, pattern := range globs.Unmatched(toolNames(s)) {
			remarks = append(remarks, fmt.Sprintf("the pattern %q matches none of its tools", pattern))
		}
	}
	remarks = slices.Concat(remarks, doubtsAboutOverrides(s), objectionsTo(s))
	if note := s.PinNote(); note != "" {
		remarks = append(remarks, "it "+note)
	}
	if note := s.SandboxNote(); note != "" {
		remarks = append(remarks, "it "+note)
	}
	if len(remarks) > 0 {
		fmt.Fprintf(out, "\n%s has warnings.\n", redact.OneLine(s.Name))
	}
	for _, remark := range remarks {
		fmt.Fprintln(out, indent(remark))
	}
}

// objectionsTo names the listed tools that model APIs or clients will refuse, and gives the line that hides them.
func objectionsTo(s status.Instance) (remarks []string) {
	var patterns []string
	for _, pattern := range s.Settings.Filter.Block {
		patterns = append(patterns, pattern.String())
	}
	for _, tool := range registry.Transform(s.Source(), catalog.Tools, nil) {
		reasons := catalog.Objections(tool.Definition)
		if tool.Hidden != "" || tool.Searched || len(reasons) == 0 { // no API sees the schema of a searched tool
			continue
		}
		remarks = append(remarks, fmt.Sprintf("the tool %.100q %s", tool.Item.Key, strings.Join(reasons, "; and it ")))
		patterns = append(patterns, glob.QuoteMeta(tool.Item.Key))
	}
	if remarks == nil {
		return nil
	}
	advice := fmt.Sprintf("to hide such tools, give the server this line: block: %s", wire.Encode(patterns))
	return append(remarks, advice, "to keep one, give it another inputSchema under overrides")
}
