package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// unruly is a name that would do harm wherever it was not kept as text.
const unruly = "<img src=x>\"\n{\x1b[2J\u009b\u202e"

type auditLine struct {
	Time                                             time.Time
	Event, Client, Server, Tool, Prompt, Requested   string
	Outcome, From, State, Attempt, Cause             string
	DurationMS                                       float64
	ProxyPID, PID, Code, RequestBytes, ResponseBytes int
}

// audited returns the whole lines of one event in a file.
func (r *rig) audited(name, event string) (lines []auditLine) {
	text, _ := os.ReadFile(r.path(name))
	for row := range strings.Lines(string(text)) {
		var line auditLine
		if strings.HasSuffix(row, "\n") {
			require.NoError(r.t, json.Unmarshal([]byte(row), &line), row)
			require.NotZero(r.t, line.Time, row)
		}
		if line.Event == event {
			lines = append(lines, line)
		}
	}
	return lines
}

// awaitAudit waits until audit.jsonl has n lines of an event.
func (r *rig) awaitAudit(event string, n int) (lines []auditLine) {
	r.t.Helper()
	keepDoing(r.t, func() bool {
		lines = r.audited("audit.jsonl", event)
		return len(lines) >= n
	})
	return lines
}

func newAuditedRig(t *testing.T) *rig {
	r := newRig(t)
	r.settings["audit"] = r.path("audit.jsonl")
	return r
}

func outcomes(lines []auditLine) (summaries []string) {
	for _, l := range lines {
		words := strings.Fields(l.Server + " " + l.Tool + l.Prompt + l.Requested + " " + l.Outcome)
		summaries = append(summaries, strings.Join(words, " "))
	}
	return summaries
}

func TestEveryCallIsAuditedWithItsOutcomeAndNoPayload(t *testing.T) {
	r := newAuditedRig(t)
	s := r.child("a", legacy, object{"block": []string{"secret"}})
	s.AddTool("secret", nil)
	s.AddTool("fail", replying(mcptest.Text("private result").With(object{"isError": true})))
	s.AddTool("refuse", func(c *mcptest.Call) { c.Fail(-32001, "private result") })
	s.SetList(mcptest.Prompts, object{"name": "greet"})
	s.Handle("prompts/get", replying(object{"messages": []any{}}))
	r.child("b", modern, object{"rateLimit": "1/h"})
	p := r.serve()
	c := open(p.client(legacy))

	held := c.Begin("a__hold", nil)
	s.AwaitCall("hold")
	held.Cancel()
	r.awaitAudit("call", 1)
	c.Result("prompts/get", object{"name": "a__greet"})
	for _, tool := range []string{
		"a__echo", "a__fail", "a__refuse", "a__secret", "a__crash", "b__echo", "b__echo", "invented", "patchbay__status",
	} {
		c.Call(tool, object{"text": "private argument"})
	}
	c.Begin("a__hold", nil)
	s.AwaitCall("hold")
	p.stdin.Close()
	require.Zero(t, p.wait())

	calls := r.audited("audit.jsonl", "call")
	require.Equal(t, []string{
		"a hold cancelled", "a greet ok", "a echo ok", "a fail error", "a refuse error", "a secret denied", "a crash unknown",
		"b echo ok", "b echo not_delivered", "invented error", "patchbay__status ok", "a hold unknown",
	}, outcomes(calls))
	echo := calls[2]
	assert.NotEmpty(t, echo.Client)
	assert.Positive(t, echo.DurationMS)
	assert.Equal(t, p.cmd.Process.Pid, echo.ProxyPID)
	assert.Equal(t, len(`{"name":"a__echo","arguments":{"text":"private argument"}}`), echo.RequestBytes)
	assert.Equal(t, len(mcptest.Encode(mcptest.Text("a ran echo"))), echo.ResponseBytes)
	assert.Equal(t, -32001, calls[4].Code)

	var life []string
	for _, l := range r.audited("audit.jsonl", "lifecycle") {
		if l.Server == "a" {
			life = append(life, fmt.Sprintf("%s>%s %s %s %t", l.From, l.State, l.Attempt, l.Outcome, l.Cause != ""))
		}
	}
	assert.Equal(t, []string{
		"idle>starting   false", "starting>ready start ok false", "ready>restarting   true",
		"restarting>restarting   false", "restarting>ready restart ok false", "ready>stopped   false",
	}, life)

	text, err := os.ReadFile(r.path("audit.jsonl"))
	require.NoError(t, err)
	assert.NotContains(t, string(text), "private")
}

func TestACallOfSeveralRoundsIsAuditedOnce(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		r.settings["audit"] = r.path("audit.jsonl")
		s := r.server("a", back{"http", serverEra})
		pending := r.connect(clientEra, object{"elicitation": object{}}).Begin("a__hold", nil)
		asked := s.AwaitCall("hold").Ask("elicitation/create", object{"message": "Which one?"})
		_, answer := pending.Question()
		answer(object{"action": "accept"})
		_, call := asked.Wait()
		call.Fail(-32001, "no")
		pending.Wait()
		assert.Equal(t, []string{"a hold error"}, outcomes(r.awaitAudit("call", 1)))
		assert.Equal(t, serverEra == modern, len(r.audited("audit.jsonl", "round")) == 1)
	})
}

func TestApprovalsAndReloadsAreAudited(t *testing.T) {
	r := newAuditedRig(t)
	s := r.server("a", back{"http", modern}, object{"confirm": []string{"echo"}, "pin": true})
	r.save()
	c := r.connect(legacy, object{"elicitation": object{}})
	for _, action := range []string{"accept", "decline"} {
		pending := c.Begin("a__echo", nil)
		_, answer := pending.Question()
		answer(object{"action": action})
		pending.Wait()
	}
	s.SetList(mcptest.Tools, mcptest.Tool("echo"), mcptest.Tool("fresh"))
	s.Notify(mcptest.Tools.Changed, nil)
	awaitTools(c, "a__echo")
	r.succeed("approve", "a", "--yes")
	assert.Equal(t, []string{"a echo approved", "a echo denied", "a fresh approved"},
		outcomes(r.awaitAudit("approval", 3)))

	r.settings["audit"] = r.path("missing/audit.jsonl")
	r.save()
	assert.Contains(t, r.awaitAudit("reload", 1)[0].Cause, "missing")
	r.settings["audit"] = r.path("audit.jsonl")
	r.save()
	assert.Equal(t, []string{"error", "ok"}, outcomes(r.awaitAudit("reload", 2)))
}

func TestNamesStayTextInTheAuditFile(t *testing.T) {
	r := newAuditedRig(t)
	r.write(r.path("audit.jsonl"), "")
	require.NoError(t, os.Chmod(r.path("audit.jsonl"), 0o644))
	r.child("a", legacy).AddTool(unruly, nil)
	c := r.connect(legacy)
	c.Call(unruly, nil)
	c.Call(strings.Repeat("é", 1<<20), nil)
	calls := r.awaitAudit("call", 2)
	assert.Equal(t, unruly, calls[0].Tool)
	assert.Less(t, len(calls[1].Requested), 1024)

	text, err := os.ReadFile(r.path("audit.jsonl"))
	require.NoError(t, err)
	assert.False(t, strings.ContainsAny(string(text), "\x1b\u009b\u202e"))
	if info, err := os.Stat(r.path("audit.jsonl")); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}
}

func TestInstancesShareAnAuditFileAndFollowItsRotation(t *testing.T) {
	const instances, calls = 3, 200
	r := newAuditedRig(t)
	r.server("a", back{"http", modern})
	r.save()
	var pending []*mcptest.Pending
	var clients []*mcptest.Client
	for range instances {
		clients = append(clients, r.connect(legacy))
	}
	for _, c := range slices.Repeat(clients, calls) {
		pending = append(pending, c.Begin("a__echo", nil))
	}
	for _, call := range pending {
		call.Wait()
	}
	r.awaitAudit("call", instances*calls)

	require.NoError(t, os.Rename(r.path("audit.jsonl"), r.path("audit.jsonl.1")))
	assertEchoes(t, clients[0], "a")
	assert.Len(t, r.awaitAudit("call", 1), 1)
	assert.Len(t, r.audited("audit.jsonl.1", "call"), instances*calls)
}

func TestLinesThatCannotBeWrittenAreCountedAndShown(t *testing.T) {
	r := newRig(t)
	require.NoError(t, os.Mkdir(r.path("logs"), 0o700))
	r.settings["audit"] = r.path("logs/audit.jsonl")
	r.child("a", legacy)
	r.save()
	p := r.serve("--http", "127.0.0.1:0")
	c := r.dial(p.url(), modern)
	keepDoing(t, func() bool { return len(r.audited("logs/audit.jsonl", "lifecycle")) == 2 })
	require.NoError(t, os.RemoveAll(r.path("logs")))
	assertEchoes(t, c, "a")
	p.awaitLog("audit lines are being lost")
	assert.Contains(t, r.fetch(p.url(), "/metrics"), "\npatchbay_audit_lost_lines_total 1\n")
	assert.Contains(t, r.fetch(p.url(), "/"), "Audit lines that could not be written: 1")
	assert.Contains(t, r.succeed("status"), "could not write 1 of its audit lines")
}

func TestAnAuditPathThatCannotBeOpenedIsAConfigError(t *testing.T) {
	cases := map[string]any{
		"no directory": "missing/audit.jsonl", "a directory": ".",
		"no path": true, "unset variable": "${NOT_SET}/audit.jsonl",
	}
	eachCase(t, cases, func(t *testing.T, r *rig, path any) {
		r.settings["audit"] = path
		output, status := r.run("serve")
		assert.Equal(t, 2, status)
		assert.Regexp(t, `config.json:\d+: audit`, output)
	})
}

func TestOfTheErrandsOnlyCallIsAudited(t *testing.T) {
	r := newRig(t)
	r.settings["audit"] = "audit.jsonl" // beside the config
	r.child("a", legacy)
	r.succeed("check")
	assert.Empty(t, r.audited("audit.jsonl", "lifecycle"))
	r.succeed("call", "a__echo")
	assert.Equal(t, []string{"a echo ok"}, outcomes(r.audited("audit.jsonl", "call")))
}

func TestACallFromTheTerminalIsTheOnlyOneAudited(t *testing.T) {
	r := newAuditedRig(t)
	r.child("a", legacy, object{"expose": "search"})
	r.succeed("call", "a__echo")
	assert.Equal(t, []string{"a echo ok"}, outcomes(r.audited("audit.jsonl", "call")))
}
