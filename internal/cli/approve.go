package cli

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/control"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/policy"
)

func (a *app) approveCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "approve SERVER|ID",
		Short: "Accept a pinned server's changed tools, or let a waiting call run",
		Example: `  patchbay approve files      # shows how its tools have changed, and asks
  patchbay approve k3v7qm2x   # a call that patchbay status shows as waiting`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			if found, err := a.decideCall(cmd, control.OpApprove, args[0], "approved"); found {
				return err
			}
			return a.approveTools(cmd, args[0], yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept the changed tools without asking")
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "deny ID",
		Short:             "Refuse a call that is waiting for approval",
		Example:           "  patchbay deny k3v7qm2x",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := a.decideCall(cmd, control.OpDeny, args[0], "denied")
			return err
		},
	}
}

// decideCall also reports whether an instance knew the call, even if only as one that has stopped waiting.
func (a *app) decideCall(cmd *cobra.Command, op, id, done string) (found bool, _ error) {
	// Only one instance has the call, so the errors of the others do not count.
	var answer atomic.Pointer[control.Reply]
	err := a.eachInstance(cmd.Context(), func(conn *control.Conn) error {
		reply, err := conn.Ask(control.Request{Op: op, ID: id})
		if err == nil || reply.TooLate {
			answer.Store(&reply)
		}
		return err
	})
	switch reply := answer.Load(); {
	case reply == nil:
		return false, err
	case reply.TooLate:
		return true, errors.New(reply.Error)
	}
	fmt.Fprintln(cmd.OutOrStdout(), "The call is", done+".")
	return true, nil
}

// approveTools trusts exactly the definitions that it has shown, whatever the server says in the meantime.
func (a *app) approveTools(cmd *cobra.Command, server string, yes bool) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	settings := cfg.Server(server)
	if settings == nil {
		return usagef("no call with that id is waiting, and it is an %s",
			suggest.Unknown("server", server, cfg.Names()))
	}
	if !settings.Pin {
		return usagef("server %q has no pins to approve; set pin: true for it", server)
	}
	stateDir, err := config.StateDir()
	if err != nil {
		return err
	}
	store := pin.Store{Dir: pin.Dir(stateDir, cfg.Path)}
	if pins := store.Load(server); pins != nil && pins.Err != nil {
		warnf(cmd, "every tool of %s is shown as new, because %v", server, pins.Err)
	}
	cfg.Servers = []*config.Server{settings}
	changes, err := a.changedTools(cmd, cfg)
	if err != nil {
		return err
	}

	out := cmd.OutOrStdout()
	if len(changes) == 0 {
		fmt.Fprintf(out, "The tools of %s are as they were pinned.\n", redact.OneLine(server))
	} else {
		if err := review(cmd, changes, yes); err != nil {
			return err
		}
		if err := store.Approve(server, changes); err != nil {
			return err
		}
		fmt.Fprintf(out, "The tools of %s are approved.\n", redact.OneLine(server))
	}
	// An instance that does not hear this reads the pins when the server next starts.
	_ = a.tellAll(cmd.Context(), control.Request{Op: control.OpRepin, Server: server})
	return nil
}

// changedTools asks the running instances what they withhold. If none does, it starts the config's one server to see.
func (a *app) changedTools(cmd *cobra.Command, cfg *config.Config) (changes []pin.Change, _ error) {
	var collecting sync.Mutex
	err := a.eachInstance(cmd.Context(), func(conn *control.Conn) error {
		reply, err := conn.Ask(control.Request{Op: control.OpChanges, Server: cfg.Servers[0].Name})
		collecting.Lock()
		defer collecting.Unlock()
		changes = append(changes, reply.Changes...)
		return err
	})
	if err == nil {
		return pin.Distinct(changes), nil
	}
	p := a.oneShot(cmd, cfg, false)
	defer p.Close()
	servers, err := a.startAll(cmd, control.Of(p))
	if err != nil {
		return nil, err
	}
	if s := servers[0]; s.State != status.Ready {
		return nil, fmt.Errorf("server %q %s", s.Name, s.LastError)
	}
	return servers[0].Withheld(), nil
}

func review(cmd *cobra.Command, changes []pin.Change, yes bool) error {
	fmt.Fprintln(cmd.OutOrStdout(), policy.Diff(changes))
	if !yes && !agrees(cmd, "Trust these definitions?") {
		return errors.New("nothing is approved; answer y, or pass --yes")
	}
	return nil
}
