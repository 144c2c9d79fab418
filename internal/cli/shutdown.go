package cli

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/spf13/cobra"

	"patchbay/internal/control"
)

func (a *app) shutdownCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "shutdown",
		Short: "End the daemon of --shared and its servers",
		Long: `End the daemon of --shared, and return when it and its servers are gone.

Calls in flight end as unknown. Windows that are still open start a new daemon.
It is no error if none is running.`,
		Example: "  patchbay shutdown",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.shutdown(cmd) },
	}
}

func (a *app) shutdown(cmd *cobra.Command) error {
	var daemons, windows, earlier atomic.Int64
	err := a.eachInstance(cmd.Context(), func(conn *control.Conn) error {
		reply, err := conn.Ask(control.Request{Op: control.OpShutdown})
		switch {
		case reply.Unknown: // it is no daemon, and belongs to whoever started it
			return nil
		case reply.Error != "":
			earlier.Add(1)
			return nil
		case errors.Is(err, io.EOF): // it was ending anyway
			return nil
		case err != nil:
			return err
		}
		daemons.Add(1)
		windows.Add(int64(reply.Windows))
		_, err = io.Copy(io.Discard, conn) // until the end of its process closes the connection
		return err
	})
	if _, none := errors.AsType[nothingRunningError](err); err != nil && !none {
		return err
	}
	if earlier.Load() > 0 {
		warnf(cmd, "an instance of an earlier build stays; if it is a daemon, it ends with its last window")
	}
	switch {
	case windows.Load() > 0:
		say(cmd, "The daemon has ended. The windows that are still open (%d) start a new one.", windows.Load())
	case daemons.Load() > 0:
		say(cmd, "The daemon has ended.")
	case earlier.Load() == 0:
		say(cmd, "No daemon is running.")
	}
	return nil
}
