package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
	"patchbay/internal/version"
)

func (r *rig) sockets() []string {
	paths, err := filepath.Glob(filepath.Join(r.env["PATCHBAY_STATE_DIR"], "run", "*", "*.sock"))
	require.NoError(r.t, err)
	return paths
}

func TestStatusDescribesEachServer(t *testing.T) {
	r := newRig(t)
	well := r.child("well", modern, object{"block": []string{"hold"}})
	r.child("ill", legacy, object{"restart": false}).OnStart(failToStart)
	r.save()
	p := r.serve()
	c := open(p.client(legacy))
	c.Call("well__crash", nil)
	assertEchoes(t, c, "well")

	rows := r.status()
	require.Len(t, rows, 2)
	assert.Equal(t, statusRow{
		Name: "well", State: "ready", PID: well.AwaitStart(2).PID, ProxyPID: p.cmd.Process.Pid, Tools: 2, Restarts: 1,
		Era: "modern", Scope: "shared", Since: rows[0].Since, LastError: rows[0].LastError, Version: version.String(),
	}, rows[0])
	_, err := time.Parse(time.RFC3339, rows[0].Since)
	require.NoError(t, err)
	assert.Contains(t, rows[0].LastError, mcptest.LastWords)
	assert.Equal(t, "failed", rows[1].State)
	assert.Zero(t, rows[1].PID)
	require.NotEmpty(t, rows[1].Advice)

	table, told := r.succeed("status"), c.Call("patchbay__status", nil).Text()
	assert.Regexp(t, fmt.Sprintf(`well +ready +%d +2 +1 .* %d`, rows[0].PID, rows[0].ProxyPID), table)
	assert.Contains(t, told, "well: ready")
	for _, report := range []string{table, told} {
		assert.Regexp(t, `ill:? +failed`, report)
		assert.Contains(t, report, noDatabase)
		assert.Contains(t, report, rows[1].Advice)
	}
}

func TestTheStatusToolIsReadOnlyAndHidesSecrets(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		const secret = "correct-horse-battery"
		s := r.child("a", legacy, object{"restart": false, "env": object{"API_TOKEN": secret}})
		s.OnStart(func(p *mcptest.Process) { p.Exit(1, "refused: "+secret) })
		r.save()
		c := r.client(f)

		listed := c.List(mcptest.Tools)
		at := slices.Index(listed.Each("name"), "patchbay__status")
		require.NotEqual(t, -1, at)
		assert.Equal(t, raw("true"), listed.Items()[at].Get("annotations", "readOnlyHint"))
		reports := []string{c.Call("patchbay__status", nil).Text(), r.status()[0].LastError, r.succeed("logs", "a")}
		for _, report := range reports {
			assert.Contains(t, report, "refused: ")
			assert.NotContains(t, report, secret)
		}
	})
}

func TestStopStartAndRestartReturnWhenComplete(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.save()
	c := r.connect(legacy)
	pending := c.Begin("a__hold", nil)
	first := s.AwaitCall("hold").Process

	r.succeed("stop", "a")
	assert.Empty(t, toolNames(c))
	assertDelivery(t, "unknown", pending.Wait())
	first.AwaitExit()
	c.Await(mcptest.Tools.Changed, 1)
	assert.True(t, refused(c.Call("a__echo", nil)))
	assert.Contains(t, c.Call("patchbay__status", nil).Text(), "patchbay start a")
	assert.Len(t, s.Processes.All(), 1)

	for _, step := range []struct {
		command string
		starts  int
	}{{"start", 2}, {"start", 2}, {"restart", 3}} {
		r.succeed(step.command, "a")
		require.Len(t, s.Received("tools/list"), step.starts, step.command)
		assert.Equal(t, standardTools("a"), toolNames(c))
		assert.Same(t, s.AwaitStart(step.starts), reach(c, s))
	}

	s.OnStart(failToStart)
	output, status := r.run("restart", "a")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, noDatabase)
}

func TestAStoppedServerStaysStoppedThroughAReload(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.save()
	c := r.connect(legacy)
	r.succeed("stop", "a")
	r.set("a", object{"env": object{"TEA": "oolong"}})
	r.child("b", legacy)
	r.save()
	awaitTools(c, standardTools("b")...)
	assert.Equal(t, "stopped", r.status()[0].State)

	r.succeed("start", "a")
	assert.Equal(t, "oolong", s.AwaitStart(2).Env["TEA"])
}

func TestCommandsReachEveryInstanceOfOneConfig(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.save()
	r.write(r.path("other.json"), r.configText())
	stranger := r.with("PATCHBAY_CONFIG", r.path("other.json")).connect(legacy)
	onStdio, onHTTP := r.serve(), r.serve("--http", ":0")
	clients := []*mcptest.Client{open(onStdio.client(legacy)), r.dial(onHTTP.url(), modern)}
	assert.ElementsMatch(t, []int{onStdio.cmd.Process.Pid, onHTTP.cmd.Process.Pid}, r.proxyPIDs())

	r.succeed("stop", "a")
	for _, c := range clients {
		assert.Empty(t, toolNames(c))
	}
	assertEchoes(t, stranger, "a")
}

func TestAnUnknownServerGetsTheNearestNames(t *testing.T) {
	r := newRig(t)
	r.child("github", legacy)
	r.child("off", legacy, object{"disabled": true})
	r.save()
	r.connect(legacy)
	for _, command := range []string{"start", "stop", "restart", "logs"} {
		output, status := r.run(command, "gihtub")
		assert.Equal(t, 2, status, command)
		assert.Contains(t, output, "github", command)
		output, _ = r.run(command, "off")
		assert.Contains(t, output, `server "off" is disabled`, command)
	}
}

func TestWithNothingRunningTheCommandsSaySo(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	assert.Contains(t, r.succeed("status"), "No patchbay is running")
	assert.Equal(t, []statusRow{}, r.status())
	assert.Contains(t, r.succeed("logs", "a"), "no patchbay is running")
	output, status := r.run("start", "a")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "no patchbay is running")
}

func TestLogsHoldTheLastHundredLinesAsPlainText(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.save()
	r.connect(legacy)
	for i := range 150 {
		s.AwaitStart(1).Stderr(fmt.Sprintf("\x1b[31mline %d\n", i))
	}
	var output string
	keepDoing(t, func() bool {
		output = r.succeed("logs", "a")
		return strings.Contains(output, "line 149")
	})
	lines := strings.Split(strings.TrimSpace(output), "\n")
	require.Len(t, lines, 100)
	assert.Contains(t, lines[0], "line 50")
	assert.NotContains(t, output, "\x1b")
}

func TestLogsAreFollowedAcrossProcessesUntilPatchbayEnds(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.save()
	p := r.serve()
	c := open(p.client(legacy))
	s.AwaitStart(1).Stderr("before the follower\n")
	follower := r.launch("logs", "a", "--follow")
	go func() {
		for lines := bufio.NewScanner(follower.stdout); lines.Scan(); {
			follower.log.Add(lines.Text())
		}
	}()
	follower.awaitLog("before the follower")

	s.Notify("notifications/message", object{"level": "warning", "data": "a log message"})
	follower.awaitLog("a log message")
	c.Call("a__crash", nil)
	s.AwaitStart(2).Stderr("after a crash\n")
	follower.awaitLog("after a crash")
	r.set("a", object{"scope": "session"})
	r.save()
	s.AwaitStart(3).Stderr("from a new instance\n")
	follower.awaitLog("from a new instance")

	p.stdin.Close()
	assert.Zero(t, follower.wait())
	assert.Len(t, follower.log.Filter(func(line string) bool { return strings.Contains(line, "before the follower") }), 1)
}

func TestSocketsArePrivateAndNoneIsLeftBehind(t *testing.T) {
	stateDirs := map[string]string{"short path": "s", "long path": strings.Repeat("a long name ", 15) + "x"}
	eachCase(t, stateDirs, func(t *testing.T, r *rig, state string) {
		r.env["PATCHBAY_STATE_DIR"] = r.path(state)
		r.child("a", legacy)
		r.save()
		killed, survivor := r.serve(), r.serve()
		open(killed.client(legacy))
		open(survivor.client(legacy))
		require.Len(t, r.sockets(), 2)
		for path := r.sockets()[0]; path != r.home && runtime.GOOS != "windows"; path = filepath.Dir(path) {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}

		require.NoError(t, killed.cmd.Process.Kill())
		killed.wait()
		assert.Equal(t, []int{survivor.cmd.Process.Pid}, r.proxyPIDs())
		assert.Len(t, r.sockets(), 1)
		survivor.stdin.Close()
		survivor.wait()
		assert.Empty(t, r.sockets())
	})
}

func TestPatchbayServesWithoutAStateDirectory(t *testing.T) {
	eachCase(t, map[string][]string{"alone": nil, "shared": {"--shared"}}, func(t *testing.T, r *rig, flags []string) {
		r.child("a", legacy)
		r.write(r.path("state"), "a file in the way")
		p := r.serve(flags...)
		assertEchoes(t, open(p.client(legacy)), "a")
		p.awaitLog("no control socket")
		if flags != nil {
			p.awaitLog("runs its own servers")
		}
	})
}

func TestAConfigThatRunsItselfCostsOneServer(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.add("self", object{"command": "patchbay", "args": []string{"serve", "--config", r.livePath()}, "restart": false})
	r.save()
	assert.Equal(t, standardTools("a"), toolNames(r.connect(legacy)))
	assert.Len(t, s.Processes.All(), 1)
	self := r.status()[1]
	assert.Contains(t, self.LastError, "status 2")
	assert.Contains(t, self.LastError, "the same config")
}

func TestAPatchbayWithAnotherConfigIsAServerLikeAny(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.add("outer", object{"command": "patchbay", "args": []string{"serve", "--config", r.livePath()}, "restart": false})
	r.write(r.path("inner.json"), r.configText())
	r.servers = nil
	r.add("inner", object{"command": "patchbay", "args": []string{"serve", "--config", r.path("inner.json")}})
	r.save()
	c := r.connect(legacy)
	assert.Equal(t, "a ran echo", c.Call("inner__a__echo", nil).Text())
	assert.Contains(t, c.Call("inner__patchbay__status", nil).Text(), "the same config",
		"the way back to the outer config is refused")
	assert.Len(t, s.Processes.All(), 1)
}

func TestStartingAServerWithNoInstanceClaimsNothing(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy, perSession).OnStart(failToStart)
	r.save()
	r.listen()
	keepDoing(t, func() bool { return len(r.status()) > 0 })
	output, _ := r.run("start", "a")
	assert.NotContains(t, output, "is ready")
	r.succeed("stop", "a")
	assert.Equal(t, "stopped", r.status()[0].State)
}
