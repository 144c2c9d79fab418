// Package daemon lets every window use one set of servers: a daemon runs them,
// and each window's patchbay is only a relay to it.
package daemon

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/config/trust"
	"patchbay/internal/control"
	"patchbay/internal/downstream/process"
	"patchbay/internal/era/front"
)

// idleLifetime is how long a daemon outlives its last window, so that reopening one restarts nothing.
const idleLifetime = 5 * time.Second

var errCannotShare = errors.New("this daemon is of an older build, or has other variables")

// Daemon admits the windows that may share its servers.
//
// The config is expanded in the daemon's own environment, which is that of the window
// that started it. Another window is let in, and may stay, only while it agrees
// on every variable that the config uses. So none gets another's credentials.
type Daemon struct {
	target  control.Target
	quit    func()
	environ []string
	idle    *time.Timer
	// CatchUp reloads the config, and returns when that is done.
	CatchUp func()

	mu        sync.Mutex
	variables []string // the names of those that a window must agree on
	windows   map[*window]struct{}
	ending    bool      // it admits no more windows
	keptUntil time.Time // it waits this long for the next command in a shell, whatever the windows do
}

type window struct {
	environ   []string
	shell     bool          // it is one command in a shell
	dismiss   chan struct{} // closed to tell it to leave
	dismissed bool          // guarded by Daemon.mu
}

// New returns a Daemon that calls quit once it has been without windows for a while.
func New(target control.Target, cfg *config.Config, quit func()) *Daemon {
	programAtStart() // before an upgrade can replace the file
	d := &Daemon{
		target:    target,
		quit:      quit,
		environ:   os.Environ(),
		variables: cfg.Variables,
		windows:   map[*window]struct{}{},
	}
	d.idle = time.AfterFunc(idleLifetime, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if len(d.windows) == 0 && !time.Now().Before(d.keptUntil) {
			d.ending = true
			quit()
		}
	})
	return d
}

// Attach serves a window until it leaves. The window may be of an older build, but not of a newer one.
func (d *Daemon) Attach(ctx context.Context, conn *control.Conn, hello control.Window) error {
	w := &window{environ: hello.Environ, dismiss: make(chan struct{}), shell: hello.Shell != nil}
	if supersedes(hello.Program, thisProgram()) || !d.admit(w) {
		return errCannotShare
	}
	defer d.leave(w)
	if err := conn.Answer(control.Reply{}); err != nil {
		return err
	}
	// A script edits the config and calls at once, sooner than the edit would be noticed.
	if w.shell && !bytes.Equal(hello.ConfigDigest, d.target.Config().Digest[:]) {
		d.CatchUp()
	}
	// When Serve returns, the window has gone and cannot be told of an error.
	_ = d.target.Serve(ctx, conn, conn, front.Connection{
		Caller:  call.Caller{Directory: hello.Directory, Profile: hello.Profile},
		Session: call.Session{Environ: hello.Environ, Dismissed: w.dismiss, Shell: hello.Shell},
	})
	return nil
}

func (d *Daemon) admit(w *window) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ending || !d.agreesLocked(w.environ) {
		return false
	}
	d.windows[w] = struct{}{}
	return true
}

func (d *Daemon) leave(w *window) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.windows, w)
	if w.shell {
		d.keptUntil = time.Now().Add(call.ShellLinger)
	}
	d.endIfUnusedLocked()
}

func (d *Daemon) endIfUnusedLocked() {
	switch {
	case len(d.windows) > 0:
	case d.ending:
		d.quit() // at once, since the servers of its successor may need the same ports and locks
	default:
		d.idle.Reset(max(idleLifetime, time.Until(d.keptUntil)))
	}
}

// NarrowScopes gives session scope to each shared server that inherits a whole environment, so that it gets its
// window's and not the daemon's. Project scope would not do, since the server may rely on its client's roots
// and capabilities.
func NarrowScopes(cfg *config.Config) {
	for _, server := range cfg.Servers {
		common := server.Scope == config.ScopeShared || server.Scope == config.ScopeUser // all windows are one user
		if server.Launch.InheritAll && common {
			server.Scope = config.ScopeSession
			server.ScopeReason = "runs once for each window, " +
				"because inheritEnv: true gives it that window's whole environment; " +
				"with scope: project, the windows of a project share it"
		}
	}
}

// DismissDiffering sends away the windows that may not share the servers of a new config. Call it before the reload.
func (d *Daemon) DismissDiffering(cfg *config.Config) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A variable that the config drops still counts, since servers that were given it run on for a while.
	d.variables = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.variables, cfg.Variables))))
	d.dismissLocked(func(w *window) bool { return !d.agreesLocked(w.environ) })
}

func (d *Daemon) dismissLocked(chosen func(*window) bool) {
	for w := range d.windows {
		if !w.dismissed && chosen(w) {
			w.dismissed = true
			close(w.dismiss)
		}
	}
}

// agreesLocked reports whether a window with the given environment may share this daemon's servers.
func (d *Daemon) agreesLocked(environ []string) bool {
	authorities := process.Getenv(environ, trust.Variable)
	if authorities != "" && authorities != process.Getenv(d.environ, trust.Variable) {
		return false // the daemon would refuse certificates that the window trusts
	}
	return !slices.ContainsFunc(d.variables, func(name string) bool {
		return process.Getenv(environ, name) != process.Getenv(d.environ, name)
	})
}
