package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"patchbay/internal/config/trust"
	"patchbay/internal/control"
	"patchbay/internal/downstream/process"
	"patchbay/internal/observe/status"
)

// takeoverWait is how long a window that has started a daemon waits for the older ones to yield.
const takeoverWait = time.Second

var errStaying = errors.New("this daemon has no reason to yield")

// takeOver asks the other daemons to send their windows to the one that this window has joined.
// Each decides for itself. It is called only after the join, so a build that cannot run disturbs nobody.
func (j Joiner) takeOver(ctx context.Context, joined string) {
	var asking sync.WaitGroup
	for _, conn := range j.Home.DialAll(ctx) {
		asking.Go(func() {
			defer conn.Close()
			if conn.Instance == joined {
				return
			}
			_ = conn.SetDeadline(time.Now().Add(helloTimeout))
			if reply, err := conn.Ask(control.Request{Op: control.OpYield, Window: j.window()}); err == nil {
				j.keepStopped(ctx, joined, reply.Rows)
			}
		})
	}
	asking.Wait()
}

// keepStopped stops, in the daemon that took over, the servers that a person had stopped in the former one.
func (j Joiner) keepStopped(ctx context.Context, joined string, former []control.Row) {
	for _, row := range former {
		if row.State != status.Stopped {
			continue
		}
		conn, err := j.Home.Dial(ctx, joined)
		if err != nil {
			return
		}
		_ = conn.SetDeadline(time.Now().Add(helloTimeout))
		_, _ = conn.Ask(control.Request{Op: string(control.Stop), Server: row.Name}) // it may be gone from the config
		conn.Close()
	}
}

// Yield sends every window away if the given one is of a build that supersedes this daemon's.
// Their calls in flight finish here, and the daemon ends with the last of them.
func (d *Daemon) Yield(hello control.Window) error {
	self := thisProgram()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ending || !supersedes(hello.Program, self) {
		return errStaying
	}
	// A window that the new daemon refuses starts another from its own file.
	// If that file is still this build, yielding would only restart its servers.
	if !self.Replaced && !d.interchangeableLocked(hello.Environ) {
		return errStaying
	}
	d.target.Log().Info("another build takes over", "version", hello.Program.Version, "path", hello.Program.Path)
	d.ending = true
	d.dismissLocked(func(*window) bool { return true })
	d.endIfUnusedLocked()
	return nil
}

// interchangeableLocked reports whether a daemon with the given environment would admit the same windows.
func (d *Daemon) interchangeableLocked(environ []string) bool {
	sameAuthorities := process.Getenv(environ, trust.Variable) == process.Getenv(d.environ, trust.Variable)
	return sameAuthorities && d.agreesLocked(environ)
}
