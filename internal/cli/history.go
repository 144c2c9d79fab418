package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/control"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/page"
	"patchbay/internal/observe/redact"
)

const (
	// listedCalls is how many calls a table has, unless --limit says otherwise.
	listedCalls = 50
	// followInterval is how often --follow looks. Asking again also finds the instances that have started since.
	followInterval = 100 * time.Millisecond
	// fileTimeGrain covers file systems that round the time of a change down.
	fileTimeGrain = 2 * time.Second
)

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
	source, err := a.newHistorySource(secretsOf(cfg))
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
	secrets := secretsOf(cfg)
	return func(ctx context.Context, query history.Query) ([]history.Record, error) {
		source, err := a.newHistorySource(secrets)
		if err != nil {
			return nil, err
		}
		return source.read(ctx, query), nil
	}
}

// A historySource is all the places where the calls of one config are.
type historySource struct {
	app          *app
	files        *history.Files
	secrets      *redact.Redactor // the config may have more now than when a file was written
	changedSince time.Time        // older files have been read before

	// These are about the last read.
	nothingRunning error
	remarks        []string
}

func (a *app) historyFiles() (*history.Files, error) {
	path, err := config.Locate(a.configFlag)
	if err != nil {
		return nil, err
	}
	stateDir, err := config.StateDir()
	return history.FilesOf(stateDir, path), err
}

func (a *app) newHistorySource(secrets *redact.Redactor) (*historySource, error) {
	files, err := a.historyFiles()
	return &historySource{app: a, files: files, secrets: secrets}, err
}

func (s *historySource) read(ctx context.Context, query history.Query) []history.Record {
	var collecting sync.Mutex
	var inMemory []history.Record
	s.remarks = nil
	s.nothingRunning = s.app.eachInstance(ctx, func(conn *control.Conn) error {
		_ = conn.SetDeadline(time.Now().Add(statusTimeout))
		records, err := conn.History(query)
		collecting.Lock()
		defer collecting.Unlock()
		inMemory = append(inMemory, records...)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.remarks = append(s.remarks, errFrozen.Error())
		} else if err != nil {
			s.remarks = append(s.remarks, fmt.Sprintf("one instance gives no history, and may be older: %v", err))
		}
		return nil
	})
	onDisk := s.files.Select(query, s.changedSince)
	for i := range onDisk {
		onDisk[i] = onDisk[i].Masked(s.secrets)
	}
	// The disk goes first, since it may still have a payload that memory has dropped.
	return history.Merge(append(onDisk, inMemory...), query.Limit)
}

func (s *historySource) warn(cmd *cobra.Command) {
	for _, remark := range append(s.remarks, s.files.Damage()) {
		if remark != "" {
			warnf(cmd, "%s", remark)
		}
	}
}

func (s *historySource) whyEmpty(cfg *config.Config) string {
	switch {
	case cfg != nil && cfg.History == config.HistoryOff:
		return "No calls are kept, because the config has history: off."
	case s.nothingRunning != nil && (cfg == nil || cfg.History != config.HistoryDisk):
		return "There are no calls: " + oneLine(s.nothingRunning.Error()) + ". With history: disk, they outlive it."
	}
	return "There are no such calls."
}

// follow prints the calls that end after those of a first read, until ctx ends.
func (s *historySource) follow(
	ctx context.Context, query history.Query, began time.Time, first []history.Record,
	show func([]history.Record) error,
) error {
	query.Limit, query.Since, query.After = 0, began, history.Position{}
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for records := first; ; {
		for i := range records {
			query.After.Pass(&records[i])
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		s.changedSince, began = began.Add(-fileTimeGrain), time.Now()
		records = s.read(ctx, query)
		if err := show(records); err != nil {
			return err
		}
	}
}
