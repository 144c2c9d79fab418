//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// outcome waits for a command that was launched, and returns its output and its exit status.
func (p *program) outcome() (output string, status int) {
	status = p.wait()
	text, err := io.ReadAll(io.MultiReader(p.stdout, p.stderr))
	require.NoError(p.t, err)
	return string(text), status
}

func TestShellCallsAreOneClient(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"narrow": object{"servers": []string{"session"}, "block": []string{"*hold"}}}
	session := r.child("session", legacy, object{"scope": "session"})
	project := r.child("project", modern, object{"scope": "project"})
	unused := r.child("unused", legacy)
	r.share()
	for _, directory := range []string{"one", "two", "one"} {
		shell := r.in(directory).with("UNRELATED", directory)
		shell.succeed("call", "--shared", "session__echo")
		shell.succeed("call", "--shared", "project__echo")
	}
	r.succeed("call", "--shared", "--profile", "narrow", "session__echo")
	assert.NotContains(t, r.succeed("tools", "--shared", "--profile", "narrow"), "hold")
	assert.Contains(t, r.succeed("tools", "--shared", "session"), "session__hold")
	_, status := r.run("call", "--shared", "--profile", "narrow", "project__echo")
	assert.Equal(t, 1, status)

	assert.Len(t, session.Processes.All(), 1)
	assert.Len(t, project.Processes.All(), 2)
	assert.Empty(t, unused.Processes.All())

	assertEchoes(t, r.window(legacy), "session")
	assert.Len(t, session.Processes.All(), 2, "a window is another client")
}

func TestAShellCallGetsNoOtherShellsEnvironment(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"inheritEnv": true})
	r.share()
	for i, account := range []string{"work", "home", "work"} {
		r.with("ACCOUNT", account).with("SHLVL", fmt.Sprint(i)).succeed("call", "--shared", "a__echo")
	}
	assert.Len(t, s.Processes.All(), 2)

	for i := range 4 {
		r.with("ACCOUNT", fmt.Sprint(i)).succeed("call", "--shared", "a__echo")
	}
	s.AwaitStart(2).AwaitExit() // only a few are kept
}

func TestAShellKeepsItsProjectsServerBesideAWindowWithAnotherEnvironment(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"inheritEnv": true, "scope": "project"})
	r.share()
	assertEchoes(t, r.window(legacy), "a")
	for range 3 {
		r.with("ACCOUNT", "other").succeed("call", "--shared", "a__echo")
	}
	assert.Len(t, s.Processes.All(), 2)
}

func TestInterruptingOneShellCallLeavesAnother(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"scope": "session"})
	r.share()
	interrupted := r.launch("call", "--shared", "a__hold")
	first := s.Await("tools/call", 1)
	other := r.launch("call", "--shared", "a__hold")
	second := s.Await("tools/call", 2)

	require.NoError(t, interrupted.cmd.Process.Signal(os.Interrupt))
	first.AwaitCancelled()
	output, status := interrupted.outcome()
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "may have reached the server")

	second.Reply(mcptest.Text("done"))
	output, status = other.outcome()
	assert.Zero(t, status)
	assert.Equal(t, "done\n", output)
	assert.Len(t, s.Processes.All(), 1)
}

func TestAShellCallIsNotSentAgainWhenTheDaemonDies(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.share()
	p := r.launch("call", "--shared", "--json", "a__hold")
	s.AwaitCall("hold")
	require.NoError(t, syscall.Kill(r.daemon(), syscall.SIGKILL))
	output, status := p.outcome()
	assert.Equal(t, 1, status)
	assert.Contains(t, output, `"patchbay/delivery": "unknown"`)
	r.succeed("call", "--shared", "a__echo")
	assert.Len(t, s.Calls("hold"), 1)
}

func TestAGuardedShellCallAsksItsOwnTerminal(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"confirm": []string{"echo"}})
	r.share()
	_, status := r.run("call", "--shared", "a__echo")
	assert.Equal(t, 1, status)
	assert.Empty(t, s.Calls("echo"))

	p := r.launch("call", "--shared", "a__echo")
	_, err := p.stdin.WriteString("y\n")
	require.NoError(t, err)
	assert.Zero(t, p.wait())
	assert.Len(t, s.Calls("echo"), 1)
}

func TestAShellCallSeesTheConfigAsItIsNow(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.share()
	r.succeed("call", "--shared", "a__echo")
	for i := range 3 {
		name := fmt.Sprint("new", i)
		r.child(name, legacy)
		r.save()
		r.succeed("call", "--shared", name+"__echo")
	}
}

func TestAShellCallMovesToItsOwnDaemonWhenAnEditBringsInItsVariable(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.share()
	r.with("ACCOUNT", "work").succeed("call", "--shared", "a__echo")
	r.set("a", object{"env": object{"ACCOUNT": "${ACCOUNT}"}})
	r.save()
	r.with("ACCOUNT", "home").succeed("call", "--shared", "a__echo")
	assert.Len(t, r.proxyPIDs(), 2)
	assert.Len(t, s.Calls("echo"), 2)

	r.succeed("shutdown")
	assert.Empty(t, r.proxyPIDs())
}

func TestShutdownReturnsWhenTheDaemonsServersAreGone(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.share()
	r.succeed("call", "--shared", "a__echo")
	plain := r.connect(legacy)
	assertEchoes(t, plain, "a")

	assert.Equal(t, "The daemon has ended.\n", r.succeed("shutdown"))
	assert.Error(t, syscall.Kill(s.AwaitStart(1).PID, 0))
	assert.Equal(t, "No daemon is running.\n", r.succeed("shutdown"))
	assertEchoes(t, plain, "a")

	window := r.window(legacy)
	assertEchoes(t, window, "a")
	assert.Contains(t, r.succeed("shutdown"), "start a new one")
	s.AwaitStart(4)
	assertEchoes(t, window, "a")
}

func TestCommandsStartOnlyTheServersThatTheyNeed(t *testing.T) {
	r := newRig(t)
	other := r.child("other", legacy)
	other.AddTool("my_a__alike", replying(mcptest.Text("found")))
	other.SetList(mcptest.Tools, tools("my_a__alike")...)
	r.child("my.a", legacy)
	r.succeed("call", "my_a__echo")
	r.succeed("call", "my_a__echo", "--help")
	r.succeed("tools", "my.a")
	r.succeed("check", "my.a")
	_, status := r.run("call", "my_a__typo")
	assert.Equal(t, 1, status)
	assert.Empty(t, other.Processes.All())

	r.succeed("check", "other")
	assert.Equal(t, "found\n", r.succeed("call", "my_a__alike"))
}

func TestACallThatItsPrefixMisledWarnsOfTheConfigOnce(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.child("b", legacy).AddTool("a__other", func(c *mcptest.Call) { c.Reply(mcptest.Text("b has it")) })
	r.settings["history"] = 5
	r.succeed("tools")

	output := r.succeed("call", "a__other")
	assert.Contains(t, output, "b has it")
	assert.Equal(t, 1, strings.Count(output, "another program's setting"), output)
}
