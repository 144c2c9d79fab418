// Package process runs servers as child processes: it finds the program as a
// terminal would, gives it a least-privilege environment, and makes sure that
// nothing it started outlives it or patchbay.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"patchbay/internal/wire/polled"
)

// stderrGrace is how long a killed group has to close stderr. Only a
// detached descendant makes patchbay wait that long.
const stderrGrace = 100 * time.Millisecond

// A Spec says what to run.
type Spec struct {
	// Command is a name to look for on the PATH, or a path. A relative path
	// starts from Dir.
	Command string
	Args    []string
	Dir     string
	// Verbatim passes Args without quoting on Windows, where cmd.exe has rules of its own.
	Verbatim bool

	// Environ is the environment to inherit from; nil means this process's own.
	Environ []string
	// Env is set on top of what is inherited.
	Env map[string]string
	// Inherit names variables to pass on beyond the safe base, and InheritAll
	// passes on all of them.
	Inherit    []string
	InheritAll bool

	// Unhurried lets the start wait as long as it takes for the login shell's PATH.
	// Set it when no client's list is waiting for this server.
	Unhurried bool

	// Stderr receives the child's stderr. It must not block, and may be nil.
	Stderr io.Writer
}

// A Child is a process that leads a group of its own. When it exits, the rest of
// the group is killed: at once, unless Stop has asked the whole group to end.
type Child struct {
	cmd   *exec.Cmd
	group *group

	stdin        *os.File
	writer       io.Writer // to stdin
	stdinReadEnd *os.File  // the child's end of stdin
	stdout       *output

	widener widener
	closed  sync.Once

	terminated          atomic.Bool // Stop has asked the group to end
	killed, stdoutEnded latch

	done chan struct{}
	// These are set before done closes.
	exit      error
	succeeded bool
}

// A latch is a channel that may be closed more than once.
type latch struct {
	closed <-chan struct{}
	close  func()
}

func newLatch() latch {
	closed := make(chan struct{})
	return latch{closed, sync.OnceFunc(func() { close(closed) })}
}

// Start runs spec. ctx bounds only the start, never the child's life.
func Start(ctx context.Context, spec Spec) (*Child, error) {
	cmd, err := Prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	if spec.Verbatim {
		passVerbatim(cmd)
	}
	child, err := Spawn(cmd, spec.Stderr)
	if errors.Is(err, fs.ErrNotExist) { // the program itself was there a moment ago
		return nil, fmt.Errorf("cannot run %q: its interpreter is missing; see the first line of %s",
			spec.Command, cmd.Path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", spec.Command, rootCause(err))
	}
	return child, nil
}

// Spawn runs a command that is ready, such as one from Prepare. Stderr is as in a Spec.
func Spawn(cmd *exec.Cmd, stderr io.Writer) (*Child, error) {
	if stderr == nil {
		stderr = io.Discard
	}
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(outW, errW)

	var g *group
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
		g, err = startGroup(cmd)
	}
	if err != nil {
		closeAll(inR, inW, outR, errR)
		return nil, err
	}
	if !canTakeBack {
		closeAll(inR)
	}
	c := &Child{
		cmd:          cmd,
		group:        g,
		stdin:        inW,
		writer:       polled.Writer(inW),
		stdinReadEnd: inR,
		stdout:       newOutput(outR),
		killed:       newLatch(),
		stdoutEnded:  newLatch(),
		done:         make(chan struct{}),
	}
	go c.watch(newOutput(errR), stderr)
	return c, nil
}

// watch copies stderr for as long as the child lives, and cleans up after it.
func (c *Child) watch(stderr *output, to io.Writer) {
	defer close(c.done)
	defer closeAll(stderr.file)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.CopyBuffer(to, stderr, make([]byte, 4<<10)) // Wait tells how the child ended
	}()

	c.reap()
	if c.terminated.Load() {
		// SIGTERM ends a wrapper such as npx or sh at once. The server behind it may still be cleaning up,
		// so it gets until it closes its output, or until Stop kills the group.
		for _, ended := range []<-chan struct{}{c.stdoutEnded.closed, copied} {
			select {
			case <-ended:
			case <-c.killed.closed:
			}
		}
	}
	c.group.end()
	closeAll(c.stdin)
	c.stdout.endAfter(0)
	stderr.endAfter(stderrGrace)
	<-copied
}

// reap waits for the child's exit, and records how it ended.
func (c *Child) reap() {
	state, err := wait(c.cmd.Process)
	if err != nil {
		c.exit = fmt.Errorf("ended in an unknown way: %w", err)
		return
	}
	if signal := fatalSignal(state); signal != "" {
		c.exit = fmt.Errorf("was killed by %s", signal)
		return
	}
	c.exit = fmt.Errorf("exited with status %d", state.ExitCode())
	c.succeeded = state.Success()
}

// Read reads the child's stdout. After the exit it returns what the child had
// written and then io.EOF, even if a detached descendant holds the pipe open.
// Only one goroutine may read at a time.
func (c *Child) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	c.widener.observe(c.stdout.file, n)
	if err != nil {
		c.stdoutEnded.close()
	}
	return n, err
}

// Write writes to the child's stdin. A blocked Write returns, with the true
// count, once the child has exited or Stop or Kill was called.
func (c *Child) Write(p []byte) (int, error) { return c.writer.Write(p) }

// CloseStdin tells the child that no input will come.
func (c *Child) CloseStdin() { closeAll(c.stdin) }

// Succeeded reports whether the child exited with status 0. It waits as Wait does.
func (c *Child) Succeeded() bool {
	<-c.done
	return c.succeeded
}

// PID returns the child's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// Stop closes the child's stdin, asks its group to end when half of the timeout has passed, and kills
// it when all has. It returns when Wait would, and may be called again or concurrently.
func (c *Child) Stop(timeout time.Duration) {
	closeAll(c.stdin)
	for _, escalate := range []func(){c.terminate, c.Kill} {
		select {
		case <-c.done:
			return
		case <-time.After(timeout / 2):
			escalate()
		}
	}
	<-c.done
}

func (c *Child) terminate() {
	c.terminated.Store(true)
	c.group.terminate()
}

// Kill kills the child's group at once, and does not wait.
func (c *Child) Kill() {
	c.group.kill()
	c.killed.close()
	closeAll(c.stdin)
}

// Wait blocks until the child has exited, the rest of its group has been killed
// and its stderr is copied. The error is never nil, and completes a sentence that
// begins with the child's name: "exited with status 0", "was killed by SIGKILL".
func (c *Child) Wait() error {
	<-c.done
	return c.exit
}

// Unread takes back the bytes at the end of stdin that nobody read, and counts
// them. It is 0 where that cannot be proved. Call it once, after Wait and the
// last Write have returned. It never blocks.
func (c *Child) Unread() int {
	closeAll(c.stdin)
	return takeBack(c.stdinReadEnd)
}

// Close releases the descriptors that outlast the child.
func (c *Child) Close() {
	c.closed.Do(func() {
		closeAll(c.stdin, c.stdinReadEnd, c.stdout.file)
		c.widener.release()
	})
}

// closeAll closes ends of pipes, which may be nil or closed already.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
