package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/control"
	"patchbay/internal/observe/page"
	"patchbay/internal/upstream"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the status page of every running instance, with its controls",
		Long: `Serve the status page of every running instance of this config, on loopback, until
interrupted. Whoever has the address that it prints can read the history of calls, restart
servers and approve calls. The address has a new secret part each time, even with --port.`,
		Example: "  patchbay ui\n  patchbay ui --port 7420",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.ui(cmd, port) },
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `port` of 127.0.0.1, instead of any free one")
	return cmd
}

// ui opens no browser, because other users could read the address in its command line.
func (a *app) ui(cmd *cobra.Command, port uint16) error {
	if _, err := config.Locate(a.configFlag); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("%w; choose another port with --port", err)
	}
	handler, path := page.Private(a.snapshots, a.pageHistory(), a.sendAction)
	server := upstream.NewServer()
	server.Handler = handler
	defer context.AfterFunc(cmd.Context(), func() { server.Close() })()
	fmt.Fprintf(cmd.OutOrStdout(), "http://%s%s\n", listener.Addr(), path)
	fmt.Fprintln(cmd.ErrOrStderr(),
		"Open this address in a browser, and keep it to yourself. Ctrl-C ends the page, and no server.")
	if err := server.Serve(listener); cmd.Context().Err() == nil {
		return err
	}
	return nil
}

// snapshots returns what each running instance reports, or a silent snapshot for one that does not answer.
func (a *app) snapshots(ctx context.Context) (snapshots []page.Snapshot) {
	var collecting sync.Mutex
	_ = a.eachInstance(ctx, func(conn *control.Conn) error { // the page says so when there are none
		_ = conn.SetDeadline(time.Now().Add(answerTimeout))
		reply, err := conn.Ask(control.Request{Op: control.OpSnapshot})
		snapshot := page.Snapshot{Silent: true}
		if err == nil && reply.Snapshot != nil {
			snapshot = *reply.Snapshot
		}
		snapshot.ID = conn.Instance
		collecting.Lock()
		defer collecting.Unlock()
		snapshots = append(snapshots, snapshot)
		return nil
	})
	slices.SortFunc(snapshots, func(a, b page.Snapshot) int { return strings.Compare(a.ID, b.ID) })
	return snapshots
}

// sendAction sends the action of a pressed button to the instance that the button belongs to.
func (a *app) sendAction(ctx context.Context, press page.ButtonPress) error {
	offered := []string{
		string(control.Start), string(control.Stop), string(control.Restart),
		control.OpApprove, control.OpDeny, control.OpTrust,
	}
	if !slices.Contains(offered, press.Action) {
		return fmt.Errorf("the page has no button for %.40q", press.Action)
	}
	outcome := errors.New("that patchbay is no longer running")
	_ = a.eachInstance(ctx, func(conn *control.Conn) error {
		if conn.Instance == press.Proxy {
			_, outcome = conn.Ask(control.Request{Op: press.Action, Server: press.Server, ID: press.ID})
		}
		return nil
	})
	if outcome == nil && press.Action == control.OpTrust { // all instances share the pins
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		_ = a.tellAll(ctx, control.Request{Op: control.OpRepin, Server: press.Server})
	}
	return outcome
}
