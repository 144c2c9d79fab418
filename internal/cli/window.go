package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/call"
	"patchbay/internal/cli/tune"
	"patchbay/internal/config"
	"patchbay/internal/config/trust"
	"patchbay/internal/control"
	"patchbay/internal/control/daemon"
	"patchbay/internal/era/front"
	"patchbay/proxy"
)

// editWait is how long a window that has lost its daemon waits for an edit of the config to be finished.
const editWait = 5 * time.Second

// A window is a patchbay that serves its client through the shared daemon.
// If it loses the daemon and no other can start, it runs the servers itself, behind the same relay.
type window struct {
	cmd      *cobra.Command
	stateDir string
	joiner   daemon.Joiner
	file     *config.Follower

	joined    bool         // it has had a daemon
	crashLoop bool         // its daemons keep ending, so it starts no more
	own       *proxy.Proxy // nil unless it runs its own servers
	stopOwn   func()
}

// relay serves a window through the shared daemon. It reports false if no first daemon can be joined or started.
func (a *app) relay(cmd *cobra.Command, cfg *config.Config) bool {
	w, err := a.newWindow(cmd, cfg)
	if err == nil {
		err = w.serve(cfg.MaxMessageSize)
	}
	if err != nil {
		warnUnshared(cmd, err)
	}
	return err == nil
}

func warnUnshared(cmd *cobra.Command, cause error) {
	warnf(cmd, "this window runs its own servers, because they cannot be shared: %v", cause)
}

func (a *app) newWindow(cmd *cobra.Command, cfg *config.Config) (*window, error) {
	stateDir, err := config.StateDir()
	if err != nil {
		return nil, err
	}
	joiner, err := a.newJoiner(stateDir, cfg)
	if err != nil {
		return nil, err
	}
	return &window{cmd: cmd, stateDir: stateDir, joiner: joiner, file: config.NewFollower(cfg)}, nil
}

func (a *app) newJoiner(stateDir string, cfg *config.Config) (daemon.Joiner, error) {
	// Without a directory, the daemon would run this project's servers in its own.
	directory, err := os.Getwd()
	if err != nil {
		return daemon.Joiner{}, fmt.Errorf("its working directory cannot be found: %w", err)
	}
	// The servers are run from another directory, where a relative path would mean another file.
	if path := os.Getenv(trust.Variable); path != "" && !filepath.IsAbs(path) {
		if err := os.Setenv(trust.Variable, filepath.Join(directory, path)); err != nil {
			return daemon.Joiner{}, err
		}
	}
	return daemon.Joiner{
		Home:      control.HomeOf(stateDir, cfg.Path),
		Profile:   a.profile,
		Directory: directory,
		Args:      []string{"daemon", "--config", cfg.Path, "--state", stateDir},
	}, nil
}

func (w *window) serve(maxMessageSize int) error {
	ctx, cancel := context.WithCancel(w.cmd.Context())
	defer cancel()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go w.followConfig(ctx, hangups)

	in, out, restore := tuneStdio()
	defer restore()
	defer tune.Heap()()
	relay := daemon.Relay{Join: w.join, MaxMessageSize: maxMessageSize, OnCrashLoop: func() { w.crashLoop = true }}
	err := relay.Serve(ctx, in, out)
	if w.own != nil {
		w.stopOwn()
		w.own.Close()
	}
	return err
}

// followConfig keeps the last good config at hand, and passes SIGHUP on, until ctx ends.
func (w *window) followConfig(ctx context.Context, hangups <-chan os.Signal) {
	edits := w.file.Watch(ctx)
	for {
		select {
		case <-edits:
		case <-hangups:
			w.reloadAll(ctx)
		case <-ctx.Done():
			return
		}
		_, _ = w.file.Load(ctx) // whoever runs the servers reports a broken file
	}
}

// reloadAll has every running instance reload. A daemon that is not running reads the file when it starts.
func (w *window) reloadAll(ctx context.Context) {
	var asking sync.WaitGroup
	for _, conn := range w.joiner.Home.DialAll(ctx) {
		asking.Go(func() {
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(answerTimeout))
			_, _ = conn.Ask(control.Request{Op: control.OpReload})
		})
	}
	asking.Wait()
}

// join returns a connection to a daemon or, once there can be none, to the window's own servers.
func (w *window) join(ctx context.Context) (io.ReadWriteCloser, error) {
	if w.own == nil {
		conn, err := w.joinDaemon(ctx)
		if err == nil || !w.joined || ctx.Err() != nil {
			w.joined = true
			return conn, err
		}
		warnUnshared(w.cmd, err)
		w.startOwn()
	}
	caller := call.Caller{Directory: w.joiner.Directory, Profile: w.joiner.Profile}
	conn, _ := dialInProcess(w.own, front.Connection{Caller: caller})
	return conn, nil
}

func (w *window) joinDaemon(ctx context.Context) (io.ReadWriteCloser, error) {
	if w.crashLoop {
		return nil, errors.New("the daemon keeps ending")
	}
	if w.joined {
		// A new daemon has no earlier config to compare with, so it could take half a file for the whole.
		waiting, cancel := context.WithTimeout(ctx, editWait)
		defer cancel()
		if _, err := w.file.Load(waiting); err != nil && waiting.Err() != nil {
			return nil, fmt.Errorf("the config is being written: %w", err)
		}
	}
	return w.joiner.Join(ctx)
}

// startOwn runs the servers of the last good config as a daemon would, so that the client sees no difference.
func (w *window) startOwn() {
	if home, err := os.UserHomeDir(); err == nil {
		_ = os.Chdir(home) // servers of project and session scope are given their directory
	}
	cfg := w.file.LastGood()
	daemon.NarrowScopes(cfg)
	w.own = startProxy(cfg, proxy.Options{Log: w.cmd.ErrOrStderr(), StateDir: w.stateDir})
	reloads := newReloader(w.own, w.file, daemon.NarrowScopes)
	w.stopOwn = reloads.runWithSocket(w.cmd.Context(), w.joiner.Home.Listen)
}
