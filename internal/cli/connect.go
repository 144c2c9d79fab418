package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/control"
	"patchbay/internal/era/front"
	"patchbay/proxy"
)

// maxJoins is how many daemons a command tries, when each ends or sends it away before any call is sent.
const maxJoins = 3

func (a *app) addSharedFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.shared, "shared", false, "use the daemon's servers, which keep running between commands")
}

// loadShellConfig is loadConfig for a command that takes --shared.
func (a *app) loadShellConfig() (*config.Config, error) {
	if a.shared && a.demo {
		return nil, usagef("--shared needs a config file, so it cannot go with --demo")
	}
	return a.loadConfig()
}

// connect opens a session with the servers that shell needs, and runs prepare in it. The caller closes the client.
// Prepare must call no tool, because it is repeated if the daemon goes away meanwhile.
func (a *app) connect(
	cmd *cobra.Command, cfg *config.Config, shell *call.Shell, prepare func(*terminalClient) error,
) (*terminalClient, error) {
	reportWarnings(cmd, cfg)
	open := a.openOwn
	if a.shared {
		open = a.openShared
	}
	for joins := 1; ; joins++ {
		client, err := open(cmd, cfg, shell)
		if err != nil {
			return nil, err
		}
		if err = client.initialize(); err == nil {
			err = prepare(client)
		}
		if err == nil {
			return client, nil
		}
		client.close()
		if !errors.Is(err, errDisconnected) || joins == maxJoins {
			return nil, err
		}
	}
}

func (a *app) openShared(cmd *cobra.Command, cfg *config.Config, shell *call.Shell) (*terminalClient, error) {
	stateDir, err := config.StateDir()
	if err != nil {
		return nil, err
	}
	joiner, err := a.newJoiner(stateDir, cfg)
	if err != nil {
		return nil, fmt.Errorf("this command cannot use the daemon: %w", err)
	}
	joiner.Shell, joiner.ConfigDigest = shell, cfg.Digest[:]
	conn, err := joiner.JoinAsShell(cmd.Context())
	if err != nil {
		return nil, fmt.Errorf("this command cannot use the daemon: %w", err)
	}
	return newTerminalClient(cmd, conn, func() { conn.Close() }), nil
}

// openOwn runs the servers in this process, until the client is closed.
func (a *app) openOwn(cmd *cobra.Command, cfg *config.Config, shell *call.Shell) (*terminalClient, error) {
	// A call starts only the server that it reaches. A list must be fresh, so it starts all that it shows.
	lazy := cmd.Name() == "call"
	p := a.oneShot(cmd, narrowed(cfg, shell), lazy)
	directory, _ := os.Getwd()
	conn, served := dialInProcess(p, front.Connection{
		Caller:  call.Caller{Directory: directory, Profile: a.profile},
		Session: call.Session{Shell: shell},
	})
	client := newTerminalClient(cmd, conn, func() {
		conn.Close()
		<-served // so that a cancelled call is recorded
		p.Close()
	})
	client.own = control.Of(p)
	return client, nil
}

// dialInProcess connects a client to a proxy in this process.
// The proxy serves it until conn is closed, and then served is closed too.
func dialInProcess(p *proxy.Proxy, client front.Connection) (conn net.Conn, served <-chan struct{}) {
	near, far := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer far.Close()
		_ = control.Of(p).Serve(context.Background(), far, far, client) // the client sees the connection end
	}()
	return near, done
}

// narrowed returns a config with only the servers that a command needs.
func narrowed(cfg *config.Config, shell *call.Shell) *config.Config {
	narrow := *cfg
	narrow.Servers = slices.DeleteFunc(slices.Clone(cfg.Servers), func(s *config.Server) bool {
		return !shell.Needs(s.Name)
	})
	return &narrow
}

// checkServerName returns an error unless the command can start a server of that name.
func (a *app) checkServerName(cfg *config.Config, name string) error {
	switch {
	case slices.Contains(cfg.Disabled, name):
		return usagef("server %q is disabled; 'patchbay enable %s' turns it on", name, name)
	case cfg.Server(name) == nil:
		return usagef("%s", suggest.Unknown("server", name, cfg.Names()))
	case !cfg.Profile(a.profile).Has(name):
		return usagef("server %q is not in the profile %q", name, a.profile)
	}
	return nil
}
