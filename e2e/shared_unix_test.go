//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// share saves the config, and has the daemons ended once the windows opened after it have gone.
func (r *rig) share() {
	r.save()
	r.t.Cleanup(func() {
		for _, pid := range r.proxyPIDs() {
			_ = syscall.Kill(pid, syscall.SIGTERM) // it may have just ended by itself
			awaitEnd(r.t, pid)
		}
	})
}

// awaitEnd waits for a process that is not our child. In a container nobody may be there to reap it.
func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	keepDoing(t, func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
	})
}

func (r *rig) window(era era, capabilities ...object) *mcptest.Client {
	return open(r.serve("--shared").client(era), capabilities...)
}

// daemon returns the pid of the only instance.
func (r *rig) daemon() int {
	r.t.Helper()
	pids := r.proxyPIDs()
	require.Len(r.t, pids, 1)
	return pids[0]
}

func TestWindowsThatStartAtOnceGetOneDaemon(t *testing.T) {
	r := newRig(t)
	r.env["PATCHBAY_STATE_DIR"] = r.path(strings.Repeat("long", 40))
	s := r.child("a", legacy)
	r.share()
	var windows []*program
	for i := range 6 {
		windows = append(windows, r.in(fmt.Sprint("project", i)).with("UNUSED", fmt.Sprint(i)).serve("--shared"))
	}
	for i, p := range windows {
		assertEchoes(t, open(p.client(eras[i%2])), "a")
	}
	r.daemon()
	require.Len(t, s.Processes.All(), 1)
	assert.Equal(t, r.realPath("."), s.AwaitStart(1).Dir)
	assert.FileExists(t, filepath.Join(filepath.Dir(r.sockets()[0]), "daemon.log"))
}

func TestTheDaemonOutlastsItsFirstWindowAndEndsAfterItsLast(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.share()
	first := r.serve("--shared")
	open(first.client(legacy))
	daemon := r.daemon()
	last := r.serve("--shared")
	c := open(last.client(modern))
	require.NoError(t, first.cmd.Process.Kill())
	first.wait()
	assert.Same(t, s.AwaitStart(1), reach(c, s))

	listen, pending := c.Listen(object{"toolsListChanged": true}), c.Begin("a__hold", nil)
	call := s.AwaitCall("hold")
	last.stdin.Close()
	assert.Zero(t, last.wait())
	assertDelivery(t, "unknown", pending.Wait())
	assert.Equal(t, listen.ID, listen.Wait().Result.Get("_meta", meta+"subscriptionId"))
	call.AwaitCancelled()
	call.Process.AwaitExit()
	awaitEnd(t, daemon)
	assert.Empty(t, r.sockets())
}

func TestAWindowChangesNothingInTransit(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", era)
		r.share()
		c := r.window(era, answersAnything)
		assertPayloadsAreUntouched(t, c, s)
		assertProgressPrecedesTheResult(t, c, s)

		pending := c.Begin("a__hold", nil)
		_, call := converse(t, pending, s.AwaitCall("hold"), elicit, form, accepted)
		pending.Cancel()
		call.AwaitCancelled()
	})
}

func TestAWindowSurvivesBadInput(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.settings["maxMessageSize"] = "64KiB"
	r.share()
	c := r.window("2025-03-26")
	c.Send("not JSON")
	assert.Equal(t, parseError, c.AwaitReply("null").Code())
	assert.True(t, refused(c.Call("a__echo", object{"ballast": strings.Repeat("x", 100<<10)})))

	ping := c.Frame(`"twice"`, "ping", nil)
	c.Send("[" + ping + "," + ping + "]")
	batch := c.Messages.Await(t, "a batch", 1, func(m mcptest.Message) bool { return m.Raw.Items() != nil })
	assert.Len(t, batch.Raw.Items(), 2)
	assertEchoes(t, c, "a")
}

func TestNoWindowGetsAnothersCredentials(t *testing.T) {
	eachCase(t, map[string]object{
		"expanded":  {"env": object{"TOKEN": "${TOKEN}"}},
		"fallback":  {"env": object{"TOKEN": "${UNSET:-${TOKEN}}"}},
		"inherited": {"inheritEnv": []string{"TOKEN"}},
	}, func(t *testing.T, r *rig, settings object) {
		s := r.child("a", legacy, settings)
		r.share()
		for _, token := range []string{"alice", "bob", "alice"} {
			assert.Equal(t, token, reach(r.with("TOKEN", token).window(legacy), s).Env["TOKEN"])
		}
		assert.Len(t, s.Processes.All(), 2)
		assert.Len(t, r.proxyPIDs(), 2)
	})
}

func TestWindowsShareAConfigThatExpandsTheirDirectory(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"env": object{"PROJECT": "${PWD}"}})
	r.share()
	work := r.in("work").with("PWD", r.path("work"))
	first := reach(work.window(legacy), s)
	assert.Equal(t, r.path("work"), first.Env["PROJECT"])
	assert.Same(t, first, reach(work.window(legacy), s))
}

func TestAReloadPartsWindowsThatNowDiffer(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", legacy)
		r.share()
		alice, bob := r.with("TOKEN", "alice").window(era), r.with("TOKEN", "bob").window(era)
		r.daemon()
		pending := bob.Start("tools/call", object{"name": "a__hold", "_meta": object{"progressToken": "p"}})
		call := s.AwaitCall("hold")

		private := r.child("private", legacy, object{"env": object{"TOKEN": "${TOKEN}"}})
		r.save()
		for token, c := range map[string]*mcptest.Client{"alice": alice, "bob": bob} {
			c.Await(mcptest.Tools.Changed, 1)
			awaitTools(c, slices.Concat(standardTools("a"), standardTools("private"))...)
			assert.Equal(t, token, reach(c, private).Env["TOKEN"])
		}
		assert.Same(t, call.Process, reach(alice, s))
		assert.Len(t, r.proxyPIDs(), 2)

		call.Progress(1)
		call.Reply(mcptest.Text("finished"))
		assert.Equal(t, "finished", pending.Wait().Text())
		assert.Len(t, bob.Received("notifications/progress"), 1)
	})
}

func TestAQuestionReachesOnlyTheWindowThatCausedIt(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.share()
	first, second := r.window(legacy, answersAnything), r.window(legacy, answersAnything)
	pending := second.Begin("a__hold", nil)
	_, call := converse(t, pending, s.AwaitCall("hold"), elicit, form, accepted)
	assertNoGuessAtWhoIsAsked(t, s, first, call)
}

func TestAServerThatInheritsEverythingRunsOnceForEachWindow(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"inheritEnv": true})
	r.share()
	leaving := r.serve("--shared")
	own, other := reach(open(leaving.client(legacy)), s), reach(r.window(modern), s)
	assert.NotSame(t, own, other)
	r.daemon()
	assert.Contains(t, r.status()[0].ScopeReason, "inheritEnv")
	assert.Contains(t, r.succeed("status"), "inheritEnv")

	leaving.stdin.Close()
	own.AwaitExit()
	assert.True(t, alive(other))
}

func TestWindowsShareAProjectWhichOutlastsThem(t *testing.T) {
	r := newRig(t)
	project, session := r.child("project", legacy, perProject), r.child("session", legacy, perSession)
	r.share()
	leaving, north := r.in("south").serve("--shared"), r.in("north").window(modern)
	south := open(leaving.client(legacy))
	kept, own := reach(south, project), reach(south, session)
	assert.NotSame(t, kept, reach(north, project))
	assertOnlyRoot(t, south, project, r.realPath("south"))
	assertOnlyRoot(t, north, project, r.realPath("north"))
	row := r.status()[0]
	assert.Equal(t, []string{"project", r.realPath("north")}, []string{row.Scope, row.Directory})

	leaving.stdin.Close()
	own.AwaitExit()
	assert.Same(t, kept, reach(r.in("south").window(legacy), project))
}

func TestAConfigThatRunsItselfAsAWindowCostsOneServer(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.add("self", object{
		"command": "patchbay", "args": []string{"serve", "--shared"}, "inheritEnv": true, "restart": false,
	})
	r.share()
	assert.Equal(t, standardTools("a"), toolNames(r.window(legacy)))
	assert.Contains(t, r.status()[1].LastError, "the same config")
}

func TestSIGHUPToAWindowReloadsTheDaemon(t *testing.T) {
	r := newRig(t)
	r.write(r.path("secrets/.env"), "TEA=oolong\n")
	s := r.child("a", legacy, object{"envFile": r.path("secrets/.env")})
	r.share()
	p := r.serve("--shared")
	open(p.client(legacy))
	r.write(r.path("secrets/.env"), "TEA=sencha\n")
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGHUP))
	select {
	case <-p.exited:
		t.Fatal("the window ended: ", p.cmd.ProcessState)
	case <-s.AwaitStart(1).Done():
	}
	assert.Equal(t, "sencha", s.AwaitStart(2).Env["TEA"])
}
