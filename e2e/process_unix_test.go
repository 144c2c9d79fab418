//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/mcptest"
)

func TestEachChildLeadsItsOwnProcessGroup(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.connect(legacy)
	group, err := unix.Getpgid(s.AwaitStart(1).PID)
	require.NoError(t, err)
	assert.Equal(t, s.AwaitStart(1).PID, group)
}

func TestShutdownEscalatesUntilStubbornChildrenAreGone(t *testing.T) {
	for name, stop := range map[string]func(*program) error{
		"end of stdin": func(p *program) error { return p.stdin.Close() },
		"SIGTERM":      func(p *program) error { return p.cmd.Process.Signal(syscall.SIGTERM) },
		"SIGINT":       func(p *program) error { return p.cmd.Process.Signal(syscall.SIGINT) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newSerialRig(t)
			s := r.child("a", legacy)
			p := r.serve()
			open(p.client(legacy))
			child := s.AwaitStart(1)
			helper := child.Fork()
			child.Stubborn()
			helper.Stubborn()

			require.NoError(t, stop(p))
			assert.Zero(t, p.wait())
			child.AwaitExit()
			helper.AwaitExit()
			assert.Subset(t, child.Events.All(), []mcptest.Event{mcptest.StdinClosed, mcptest.Terminated})
			assert.Contains(t, helper.Events.All(), mcptest.Terminated)
		})
	}
}

func TestShutdownAnswersOpenRequests(t *testing.T) {
	eachCase(t, map[string][]string{"stdio": nil, "http": {"--http", ":0"}}, func(t *testing.T, r *rig, flags []string) {
		s := r.child("a", legacy)
		p := r.serve(flags...)
		c := p.client(modern)
		if flags != nil {
			c = mcptest.NewHTTPClient(t, modern, p.url())
		}
		listen := c.Listen(object{"toolsListChanged": true})
		pending := c.Begin("a__hold", nil)
		s.AwaitCall("hold")

		require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
		assert.Zero(t, p.wait())
		assert.Equal(t, listen.ID, listen.Wait().Result.Get("_meta", meta+"subscriptionId"))
		assertDelivery(t, "unknown", pending.Wait())
	})
}

func TestServingHTTPIgnoresTheEndOfStdin(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	p := r.serve("--http", ":0")
	p.stdin.Close()
	assertEchoes(t, r.dial(p.url(), legacy), "a")
}

func TestAStoppedProcessIsReplaced(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"healthInterval": "50ms", "healthTimeout": "500ms"})
	c := r.connect(legacy)
	s.AwaitStart(1).Signal(syscall.SIGSTOP)
	s.AwaitStart(1).AwaitExit()
	assertEchoes(t, c, "a")
}

func TestWhatADeadChildNeverReadGoesToItsSuccessor(t *testing.T) {
	r := newRig(t)
	s, pass := r.child("a", legacy), newClock(r)
	deafen(s)
	c := r.connect(legacy)
	read := c.Begin("a__hold", nil)
	first := s.AwaitCall("hold").Process
	c.Call("a__deafen", nil)
	// The last is larger than the pipe, so it is only written in part.
	unread := []*mcptest.Pending{
		c.Begin("a__echo", nil), c.Begin("a__echo", nil), c.Begin("a__echo", object{"ballast": strings.Repeat("x", 1<<20)}),
	}
	pass(3)
	first.Signal(syscall.SIGKILL)

	assertDelivery(t, "unknown", read.Wait())
	for _, pending := range unread {
		assert.Equal(t, "a ran echo", pending.Wait().Text())
	}
	assert.Len(t, s.Calls("echo"), len(unread))
	assert.Len(t, s.Calls("hold"), 1)
}

func TestACommandOffThePathIsFoundThroughTheLoginShell(t *testing.T) {
	r := newRig(t)
	hidden := r.path("version manager")
	require.NoError(t, os.Mkdir(hidden, 0o700))
	r.env["SHELL"] = "/bin/sh"
	profile := fmt.Sprintf("echo 'Good morning'\necho asked >> %q\nexport PATH=%q:$PATH\n", r.path("logins"), hidden)
	require.NoError(t, os.WriteFile(r.path(".profile"), []byte(profile), 0o600))
	var servers []*mcptest.Server
	for _, name := range []string{"a", "b"} {
		s := mcptest.NewServer(t, name, legacy)
		program, args := s.Command()
		require.NoError(t, os.Symlink(program, filepath.Join(hidden, "runner-"+name)))
		r.add(name, object{"command": "runner-" + name, "args": args})
		servers = append(servers, s)
	}
	r.connect(legacy)

	for _, s := range servers {
		assert.Contains(t, filepath.SplitList(s.AwaitStart(1).Env["PATH"]), hidden)
	}
	logins, err := os.ReadFile(r.path("logins"))
	require.NoError(t, err)
	assert.Equal(t, "asked\n", string(logins))

	r.add("absent", object{"command": "runner-c"})
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, hidden, "a failure says where it looked")
}
