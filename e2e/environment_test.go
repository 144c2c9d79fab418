package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAChildInheritsOnlyWhatItIsGiven(t *testing.T) {
	r := newRig(t)
	r.env["LANG"], r.env["GITHUB_TOKEN"], r.env["EDITOR_THEME"] = "en_GB.UTF-8", "not-for-children", "dark"
	plain := r.child("plain", legacy)
	named := r.child("named", legacy, object{"inheritEnv": []string{"EDITOR_THEME"}})
	trusted := r.child("trusted", legacy, object{"inheritEnv": true})
	r.connect(legacy)

	assert.Subset(t, plain.AwaitStart(1).Env, map[string]string{"HOME": r.home, "LANG": "en_GB.UTF-8"})
	assert.NotContains(t, plain.AwaitStart(1).Env, "GITHUB_TOKEN")
	assert.NotContains(t, plain.AwaitStart(1).Env, "EDITOR_THEME")
	assert.Equal(t, "dark", named.AwaitStart(1).Env["EDITOR_THEME"])
	assert.NotContains(t, named.AwaitStart(1).Env, "GITHUB_TOKEN")
	assert.Equal(t, "not-for-children", trusted.AwaitStart(1).Env["GITHUB_TOKEN"])
}

func TestAChildIsStartedAsConfigured(t *testing.T) {
	r := newRig(t)
	require.NoError(t, os.Mkdir(r.path("my project"), 0o700))
	require.NoError(t, os.WriteFile(r.path("extra.env"), []byte("# mine\r\nFROM_FILE=\"two words\"\r\n"), 0o600))
	r.env["CITY"] = "Porto"
	r.settings["defaults"] = object{"cwd": "~/my project"}
	s := mcptest.NewServer(t, "a", legacy)
	program, args := s.Command()
	r.add("a", object{
		"command": program, "args": append(args, "${CITY}", `"quoted" & $plain`, ""),
		"env": object{"PORT": 8080, "CITY": "${env:CITY}", "MODE": "${UNSET:-fast}"}, "envFile": "extra.env",
	})
	r.connect(legacy)

	process := s.AwaitStart(1)
	assert.Equal(t, []string{"Porto", `"quoted" & $plain`, ""}, process.Args)
	assert.Subset(t, process.Env, map[string]string{
		"PORT": "8080", "CITY": "Porto", "MODE": "fast", "FROM_FILE": "two words",
	})
	assert.Equal(t, "my project", filepath.Base(process.Dir))
}

func TestSecretsAndEscapesStayOutOfErrorsAndLogs(t *testing.T) {
	r := newRig(t)
	r.settings["logLevel"] = "debug"
	r.env["FROM_SHELL"] = "hush-variable"
	s := mcptest.NewServer(t, "a", legacy)
	program, args := s.Command()
	r.add("a", object{
		"command": program, "args": append(args, "--api-key", "hush-flag", "--token=hush-joined"),
		"env": object{"ANY": "${FROM_SHELL}", "DB_PASSWORD": "hush-literal"},
	})
	r.add("b", object{
		"url":     strings.Replace(closedPort(t), "//", "//me:hush-userinfo@", 1) + "/?api_key=hush-query",
		"headers": object{"Authorization": "Bearer hush-header"}, "restart": false,
	})
	const leak = "\x1b]0;title\x07\x1b[1mrejected\x1b[0m hush-variable hush-flag hush-joined " +
		"hush-literal hush-userinfo hush-query hush-header"
	p := r.serve()
	c := open(p.client(legacy))

	pending, call := c.Begin("a__hold", nil), s.AwaitCall("hold")
	s.OnStart(func(p *mcptest.Process) { p.Exit(1, leak) })
	call.Process.Stdout(leak + "\n")
	call.Process.Exit(1, leak)
	answer := pending.Wait().Text()
	p.awaitLog("rejected")
	report, _ := r.run("check")

	for where, text := range map[string]string{"answer": answer, "log": strings.Join(p.log.All(), "\n"), "check": report} {
		assert.Contains(t, text, "rejected", where)
		assert.NotContains(t, text, "hush-", where)
		assert.NotContains(t, text, "\x1b", where)
	}
}

func TestASecretInAResultIsThePayloadsOwnBusiness(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy, object{"env": object{"API_KEY": "hush-literal"}}).
		AddTool("reveal", replying(mcptest.Text("hush-literal")))
	assert.Equal(t, "hush-literal", r.connect(legacy).Call("a__reveal", nil).Text())
}

func TestLogsCanBeJSON(t *testing.T) {
	r := newRig(t)
	r.settings["logFormat"] = "json"
	r.child("flaky", legacy)
	p := r.serve()
	open(p.client(legacy)).Call("flaky__crash", nil)
	p.awaitLog("flaky")
	for _, line := range p.log.All() {
		assert.NotEmpty(t, raw(line).Get("@message"), line)
	}
}
