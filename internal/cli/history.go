package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/page"
)

// listedCalls is how many calls a table has, unless --limit says otherwise.
const listedCalls = 50

type historyFlags struct {
	failed, follow, asJSON bool
	limit                  int
}

func (a *app) historyCommand() *cobra.Command {
	var flags historyFlags
	cmd := &cobra.Command{
		Use:   "history [SERVER | ID]",
		Short: "List the latest calls, or show what one sent and what came back",
		Example: `  patchbay history --failed
  patchbay history files --follow
  patchbay history k3f9ab-17
  patchbay history --json | jq 'select(.durationMs > 1000)'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.history(cmd, args, flags) },
	}
	cmd.Flags().BoolVar(&flags.failed, "failed", false, "leave out the calls that succeeded")
	cmd.Flags().BoolVarP(&flags.follow, "follow", "f", false, "keep printing calls as they end")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print a line of JSON for each call, with its payloads")
	cmd.Flags().IntVarP(&flags.limit, "limit", "n", 0,
		fmt.Sprintf("list only this `number` of the newest; 0 is all (default %d, or all with --json)", listedCalls))
	return cmd
}

func (a *app) history(cmd *cobra.Command, args []string, flags historyFlags) error {
	if flags.limit < 0 {
		return usagef("--limit cannot be negative")
	}
	cfg, _ := a.loadConfig() // a config that is broken now hides no call
	source, err := a.newHistorySource(redactorFor(cfg))
	if err != nil {
		return err
	}
	query := history.Query{Failed: flags.failed, Limit: flags.limit, Brief: !flags.asJSON}
	if !flags.asJSON && !cmd.Flags().Changed("limit") {
		query.Limit = listedCalls
	}
	if len(args) == 1 {
		query.Server = args[0]
		if !hasServer(cfg, args[0]) {
			if found := source.read(cmd.Context(), history.Query{ID: args[0], Limit: 1}); len(found) == 1 {
				return printCall(cmd.OutOrStdout(), found[0], flags.asJSON)
			}
			if len(source.read(cmd.Context(), history.Query{Server: args[0], Limit: 1, Brief: true})) == 0 {
				return unknownInHistory(cfg, args[0])
			}
		}
	}

	began := time.Now()
	records := source.read(cmd.Context(), query)
	source.warn(cmd)
	if len(records) == 0 && !flags.follow {
		fmt.Fprintln(cmd.ErrOrStderr(), source.whyEmpty(cfg))
		return nil
	}
	list := callList{out: cmd.OutOrStdout(), asJSON: flags.asJSON}
	if err := list.print(records); err != nil || !flags.follow {
		return err
	}
	return source.follow(cmd.Context(), query, began, records, list.print)
}

func hasServer(cfg *config.Config, name string) bool {
	return cfg != nil && (cfg.Server(name) != nil || slices.Contains(cfg.Disabled, name))
}

func unknownInHistory(cfg *config.Config, name string) error {
	if cfg == nil || history.IsID(name) {
		return usagef("the history has no server and no call %.100q", name)
	}
	return usagef("%s", suggest.Unknown("server", name, cfg.Names()))
}

// pageHistory gives the page the calls of all running instances and of the files on disk.
func (a *app) pageHistory() page.HistorySource {
	cfg, _ := a.loadConfig() // a config that is broken now hides no call
	secrets := redactorFor(cfg)
	return func(ctx context.Context, query history.Query) ([]history.Record, error) {
		source, err := a.newHistorySource(secrets)
		if err != nil {
			return nil, err
		}
		return source.read(ctx, query), nil
	}
}
