//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/mcptest"
)

func (r *rig) keepSecret(name, value string) {
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(value), 0o600))
}

func TestARestartFetchesSecretsAgainAndAllStayMasked(t *testing.T) {
	r := newRig(t)
	r.keepSecret("key", "hush-first\nhush-second\n")
	s := r.child("a", legacy, object{"env": object{"A": "${file:key}", "B": "${cmd:printf hush-%s command}"}})
	p := r.serve()
	c := open(p.client(legacy))
	assert.Subset(t, s.AwaitStart(1).Env, map[string]string{"A": "hush-first\nhush-second", "B": "hush-command"})

	r.keepSecret("key", "hush-rotated")
	r.succeed("restart", "a")
	assert.Equal(t, "hush-rotated", s.AwaitStart(2).Env["A"])

	const leak = "rejected hush-second hush-rotated hush-command"
	pending := c.Begin("a__hold", object{"text": leak})
	s.AwaitCall("hold").Process.Exit(1, leak)
	answer := pending.Wait().Text()
	p.awaitLog("rejected")
	for where, text := range map[string]string{
		"answer": answer, "log": strings.Join(p.log.All(), "\n"), "logs": r.succeed("logs", "a"),
		"history": r.succeed("history", "--json"),
	} {
		assert.Contains(t, text, "rejected", where)
		assert.NotContains(t, text, "hush-", where)
	}
}

func TestACommandThatHangsHoldsUpNoOtherServerAndEndsWithAStop(t *testing.T) {
	r := newRig(t)
	r.settings["startupWait"] = "1ms"
	vault := mcptest.NewServer(t, "vault", legacy)
	program, args := vault.Command()
	reference := "${cmd:sleep 1000 | '" + program + "' " + strings.Join(args, " ") + "}"
	a := r.child("a", legacy, object{"env": object{"A": reference}})
	r.child("b", legacy)
	c := r.connect(legacy)
	hanging := vault.AwaitStart(1)
	awaitTools(c, standardTools("b")...)
	assertEchoes(t, c, "b")

	r.succeed("stop", "a")
	hanging.AwaitExit()
	assert.Empty(t, a.Processes.All())
}

func TestCheckNamesASecretThatComesTooLate(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy, object{"env": object{"A": "${cmd:sleep 1000}"}, "startTimeout": "100ms"})
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Regexp(t, `(?s)\$\{cmd:sleep 1000\}: .*startTimeout.*patchbay restart a`, output)
}

func TestALoginOutlastsARotatedKeyInTheURL(t *testing.T) {
	r := newRig(t)
	site := mcptest.NewSite(t, oauthtest.NewIssuer(t).Guard(mcptest.NewServer(t, "a", modern).HTTP()))
	site.Start()
	r.add("a", object{"url": "${file:url}"})
	r.keepSecret("url", site.URL+"/remote?key=first")
	c := r.connect(legacy)
	assert.Empty(t, toolNames(c))
	r.login()
	awaitTools(c, standardTools("a")...)

	r.keepSecret("url", site.URL+"/remote?key=second")
	r.succeed("restart", "a")
	assertEchoes(t, c, "a")
	assert.Equal(t, "Logged out of a.\n", r.succeed("logout", "a"))
	assertNeedsLogin(t, c.Call("a__echo", nil))
}

func TestNoWindowGetsASecretFromAnothersVariable(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"env": object{"TOKEN": "${cmd:echo key-of-$ACCOUNT}"}})
	r.share()
	for _, account := range []string{"alice", "bob"} {
		assert.Equal(t, "key-of-"+account, reach(r.with("ACCOUNT", account).window(legacy), s).Env["TOKEN"])
	}
}
