//go:build unix

package process

import (
	"cmp"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A group is a child's process group.
type group struct {
	id int

	mu    sync.Mutex
	ended bool // the id may be somebody else's now
}

// Enclose does nothing here, where the watchdog guards a child that is being started.
func Enclose() {}

// passVerbatim does nothing here, where arguments are never quoted.
func passVerbatim(*exec.Cmd) {}

func startGroup(cmd *exec.Cmd) (*group, error) {
	// A session is a group that its leader cannot leave, and it has no terminal:
	// a password prompt fails, where in a background group it would hang.
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setsid = true
	err := groupWatchdog.watch(func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	})
	if err != nil {
		return nil, err
	}
	return &group{id: cmd.Process.Pid}, nil
}

func (g *group) terminate() { g.signal(unix.SIGTERM) }

func (g *group) kill() { g.signal(unix.SIGKILL) }

func (g *group) signal(signal unix.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.ended {
		_ = unix.Kill(-g.id, signal) // the group may be empty
	}
}

// end kills what the leader left behind, and forgets the group.
func (g *group) end() {
	g.kill()
	g.mu.Lock()
	g.ended = true
	g.mu.Unlock()
	groupWatchdog.remove(g.id)
}

// fatalSignal names the signal that ended a process, if one did.
func fatalSignal(state *os.ProcessState) string {
	status, ok := state.Sys().(syscall.WaitStatus)
	if !ok || !status.Signaled() {
		return ""
	}
	if name := unix.SignalName(status.Signal()); name != "" {
		return name
	}
	return status.Signal().String()
}
