package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/control"
	"patchbay/internal/state"
)

const (
	joinTimeout  = 15 * time.Second
	helloTimeout = 3 * time.Second
)

// Joiner finds the daemon for this window, and starts one if there is none.
type Joiner struct {
	Home    control.Home
	Profile string
	// Directory is where the window was started. It stays the same, whatever becomes of that folder.
	Directory string
	// Args run this program as a daemon.
	Args []string
	// Shell and ConfigDigest are set for a command in a shell.
	Shell        *call.Shell
	ConfigDigest []byte
}

// Join returns a connection that carries MCP.
func (j Joiner) Join(ctx context.Context) (io.ReadWriteCloser, error) {
	conn, err := j.joinOrStart(ctx)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// joinOrStart attaches to a daemon that takes this window, and starts one if none does.
func (j Joiner) joinOrStart(ctx context.Context) (*control.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	if err := j.Home.Create(); err != nil {
		return nil, err
	}
	// Windows that open together take turns, so that the second finds the first one's daemon.
	unlock, err := state.Lock(ctx, j.Home.Path("join.lock"))
	if err != nil {
		return nil, fmt.Errorf("waiting for another window to start the daemon: %w", err)
	}
	defer unlock()

	if conn := j.attach(ctx); conn != nil {
		go j.takeOver(context.WithoutCancel(ctx), conn.Instance)
		return conn, nil
	}
	if err := j.spawn(ctx); err != nil {
		return nil, err
	}
	conn := j.attach(ctx)
	if conn == nil {
		return nil, errors.New("the daemon started, but does not answer")
	}
	// The new daemon starts its servers for the first request, and should know by then which are to stay stopped.
	taken := make(chan struct{})
	go func() {
		defer close(taken)
		j.takeOver(context.WithoutCancel(ctx), conn.Instance)
	}()
	select {
	case <-taken:
	case <-time.After(takeoverWait):
	}
	return conn, nil
}

// window is how this window introduces itself.
func (j Joiner) window() *control.Window {
	program := thisProgram()
	return &control.Window{
		Build:        fmt.Sprint(program.Version, " ", program.Size),
		Program:      &program,
		Directory:    j.Directory,
		Profile:      j.Profile,
		Environ:      os.Environ(),
		Shell:        j.Shell,
		ConfigDigest: j.ConfigDigest,
	}
}

// attach returns a connection to the first instance that takes this window, or nil.
// It asks them all at once, so that one that is frozen delays nobody.
func (j Joiner) attach(ctx context.Context) *control.Conn {
	hello := control.Request{Op: control.OpAttach, Window: j.window()}
	if j.Shell != nil {
		hello.Op = control.OpAttachShell
	}
	conns := j.Home.DialAll(ctx)
	answers := make(chan *control.Conn, len(conns)) // nil for a refusal
	for _, conn := range conns {
		go func() {
			_ = conn.SetDeadline(time.Now().Add(helloTimeout))
			if _, err := conn.Ask(hello); err != nil {
				answers <- nil
				return
			}
			_ = conn.SetDeadline(time.Time{})
			answers <- conn
		}()
	}
	var attached *control.Conn
	for waiting := len(conns); waiting > 0 && attached == nil; waiting-- {
		attached = <-answers
	}
	for _, conn := range conns {
		if conn != attached {
			conn.Close()
		}
	}
	return attached
}

// spawn starts a daemon that outlives this window. The daemon says Ready on its stderr, or why it cannot run.
func (j Joiner) spawn(ctx context.Context) error {
	self, err := executable()
	if err != nil {
		return err
	}
	stderr, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd, err := startDetached(func() *exec.Cmd {
		cmd := exec.Command(self, j.Args...)
		cmd.Dir, _ = os.UserHomeDir() // so that the servers do not depend on which window came first
		cmd.Env = os.Environ()        // or exec would change PWD, which the config may expand
		cmd.Stderr = writeEnd
		return cmd
	})
	writeEnd.Close()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		_ = cmd.Process.Kill()
		stderr.Close() // a child of its own may hold the pipe open
	})()
	said := make([]byte, len(Ready))
	n, _ := io.ReadFull(stderr, said)
	if string(said) == Ready {
		go cmd.Wait() //nolint:errcheck // only to reap it
		return nil
	}
	rest, _ := io.ReadAll(stderr)
	reason := strings.TrimSpace(string(said[:n]) + string(rest))
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("the daemon ended (%w): %s", err, reason)
	}
	return fmt.Errorf("the daemon ended: %s", reason) // on Windows, the status is only that of its launcher
}

// Ready is what a daemon writes to its stderr once its socket is open.
const Ready = "ready\n"
