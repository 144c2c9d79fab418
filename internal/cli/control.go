package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/control"
	"patchbay/internal/observe/redact"
)

// answerTimeout is how long an instance has for an answer that takes no work.
// It keeps one that has been suspended from hiding the others.
const answerTimeout = 3 * time.Second

// locate returns the paths of the config file and the state directory.
func (a *app) locate() (configPath, stateDir string, err error) {
	configPath, err = config.Locate(a.configFlag)
	if err != nil {
		return "", "", err
	}
	stateDir, err = config.StateDir()
	return configPath, stateDir, err
}

func listenForControl(configPath string) (net.Listener, error) {
	stateDir, err := config.StateDir()
	if err != nil {
		return nil, err
	}
	return control.HomeOf(stateDir, configPath).Listen()
}

var errFrozen = errors.New("one instance does not answer; it may be suspended")

// A nothingRunningError names the config that no instance serves.
type nothingRunningError string

func (e nothingRunningError) Error() string { return "no patchbay is running with " + string(e) }

// eachInstance calls f for every running instance of the config, all at once.
// It is no error if only some of the instances know the server or call that f names.
func (a *app) eachInstance(ctx context.Context, f func(*control.Conn) error) error {
	path, stateDir, err := a.locate()
	if err != nil {
		return err
	}
	home := control.HomeOf(stateDir, path)
	conns := home.DialAll(ctx)
	if len(conns) == 0 {
		return nothingRunningError(path)
	}
	var asking sync.WaitGroup
	failures := make([]error, len(conns))
	for i, conn := range conns {
		asking.Go(func() { failures[i] = askUnlessFrozen(ctx, home, conn, f) })
	}
	asking.Wait()

	unknown := 0
	for _, err := range failures {
		if _, ok := errors.AsType[*control.NotFoundError](err); ok {
			unknown++
		} else if err != nil {
			return err
		}
	}
	if unknown == len(conns) {
		return usageError{failures[0]}
	}
	return nil
}

// askUnlessFrozen calls f and closes conn. An answer may take any time, as long as the instance shows that it runs.
func askUnlessFrozen(ctx context.Context, home control.Home, conn *control.Conn, f func(*control.Conn) error) error {
	defer conn.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { conn.Close() })
	check := time.AfterFunc(answerTimeout, func() {
		if home.Frozen(ctx, conn.Instance, answerTimeout) {
			cancel(errFrozen)
		}
	})
	defer check.Stop()
	err := f(conn)
	if err != nil && errors.Is(context.Cause(ctx), errFrozen) {
		return errFrozen
	}
	return err
}

// tellAll sends every running instance a request that has no answer but success.
func (a *app) tellAll(ctx context.Context, request control.Request) error {
	return a.eachInstance(ctx, func(conn *control.Conn) error {
		_, err := conn.Ask(request)
		return err
	})
}

func (a *app) controlCommands() []*cobra.Command {
	return []*cobra.Command{
		a.statusCommand(),
		a.historyCommand(),
		a.uiCommand(),
		a.logsCommand(),
		a.approveCommand(),
		a.denyCommand(),
		a.actionCommand(control.Start,
			"Start a stopped, idle or failed server, and wait until it is ready", "is ready"),
		a.actionCommand(control.Stop, "Stop a server and withdraw its tools, until it is started again", "is stopped"),
		a.actionCommand(control.Restart, "Replace a server's process, and wait until it is ready", "is ready"),
	}
}

func (a *app) actionCommand(action control.Action, short, done string) *cobra.Command {
	return &cobra.Command{
		Use:               string(action) + " SERVER",
		Short:             short,
		Example:           "  patchbay " + string(action) + " files",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.tellAll(cmd.Context(), control.Request{Op: string(action), Server: args[0]})
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), redact.OneLine(args[0]), done)
			}
			return err
		},
	}
}
