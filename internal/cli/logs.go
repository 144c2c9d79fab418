package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/control"
	"patchbay/internal/observe/logs"
	"patchbay/internal/observe/redact"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:               "logs SERVER",
		Short:             "Print the last lines of a server's stderr and log messages, even after it has ended",
		Example:           "  patchbay logs files --follow",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.logs(cmd, args[0], follow) },
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new lines, until patchbay ends")
	return cmd
}

// logs prints the saved logs of the instances that have ended, and then what the running ones hold.
func (a *app) logs(cmd *cobra.Command, server string, follow bool) error {
	path, stateDir, err := a.locate()
	if err != nil {
		return err
	}
	// The files are read before the instances are asked. So if a file's instance still runs, it answers,
	// and its log is not printed twice.
	saved, err := logs.ReadSaved(stateDir, path, server)
	if err != nil {
		warnf(cmd, "%v", err)
	}
	var live []string
	askErr := a.askForLogs(cmd.Context(), server, false, func(reply control.Reply) error {
		live = append(live, labeled(reply.Identity, reply.Lines)...)
		saved = slices.DeleteFunc(saved, func(s logs.Saved) bool { return s.ID == reply.Journal })
		return nil
	})
	_, nothingRuns := errors.AsType[nothingRunningError](askErr)
	if nothingRuns && len(saved) == 0 {
		return a.explainNoLog(cmd, server)
	}

	saved = lastLines(saved, logs.MaxLines-len(live))
	if len(saved) > 0 {
		cfg, _ := config.Load(path) // a config that is broken now hides no log
		if err := printSaved(cmd, saved, redactorFor(cfg)); err != nil {
			return err
		}
		if _, unknown := errors.AsType[*control.NotFoundError](askErr); unknown || nothingRuns {
			if follow {
				warnf(cmd, "there is nothing to follow: %v", askErr)
			}
			return nil
		}
		if len(live) > 0 || follow {
			fmt.Fprintln(cmd.ErrOrStderr(), "-- running now")
		}
	}
	if !follow {
		return errors.Join(printLines(cmd, live), askErr)
	}
	return a.askForLogs(cmd.Context(), server, true, func(reply control.Reply) error {
		return printLines(cmd, labeled(reply.Identity, reply.Lines))
	})
}

// askForLogs gives the replies of all running instances to take, one at a time.
func (a *app) askForLogs(ctx context.Context, server string, follow bool, take func(control.Reply) error) error {
	var taking sync.Mutex
	return a.eachInstance(ctx, func(conn *control.Conn) error {
		_ = conn.SetDeadline(time.Now().Add(answerTimeout))
		reply, err := conn.Ask(control.Request{Op: control.OpLogs, Server: server, Follow: follow})
		_ = conn.SetDeadline(time.Time{})
		for ; err == nil; reply, err = conn.Next() {
			taking.Lock()
			if take(reply) != nil {
				conn.Close()
			}
			taking.Unlock()
		}
		if errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) {
			return nil
		}
		return err
	})
}

// explainNoLog tells a server that has printed nothing from a name that is wrong.
func (a *app) explainNoLog(cmd *cobra.Command, server string) error {
	cfg, err := a.loadConfig()
	switch {
	case err != nil:
		return err
	case slices.Contains(cfg.Disabled, server):
		return usagef("server %q is disabled in the config, and has no saved log", server)
	case cfg.Server(server) == nil:
		return usagef("%s", suggest.Unknown("server", server, append(cfg.Names(), cfg.Disabled...)))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Server %q has no saved log, and no patchbay is running with %s.\n",
		server, redact.OneLine(cfg.Path))
	return nil
}

// lastLines cuts logs down to the newest count lines of them all.
func lastLines(saved []logs.Saved, count int) (kept []logs.Saved) {
	for _, s := range slices.Backward(saved) {
		if count <= 0 {
			break
		}
		s.Lines = s.Lines[max(0, len(s.Lines)-count):]
		count -= len(s.Lines)
		kept = slices.Insert(kept, 0, s)
	}
	return kept
}

// printSaved heads each log on stderr, so that an old failure does not pass for a new one.
func printSaved(cmd *cobra.Command, saved []logs.Saved, redactor *redact.Redactor) error {
	for _, s := range saved {
		written := s.Written.Format(time.DateTime)
		fmt.Fprintf(cmd.ErrOrStderr(), "-- saved by process %d, up to %s\n", s.ProxyPID, written)
		for i, line := range s.Lines {
			s.Lines[i] = redactor.Clean(line)
		}
		if err := printLines(cmd, labeled(s.Identity, s.Lines)); err != nil {
			return err
		}
	}
	return nil
}

// labeled begins each line with the identity whose instance it is from, if there is one.
func labeled(identity string, lines []string) (shown []string) {
	if identity == "" {
		return lines
	}
	for _, line := range lines {
		shown = append(shown, "["+redact.OneLine(identity)+"] "+line)
	}
	return shown
}

func printLines(cmd *cobra.Command, lines []string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), redact.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}
