package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
	"patchbay/internal/state/acltest"
)

// .ci/windows runs every test whose name begins with TestWindows under Wine, which has no Unix sockets.

func TestWindowsLeavesNoProcessOfAServerBehind(t *testing.T) {
	eachCase(t, map[string]func(p *program, server *mcptest.Process){
		"the server crashes": func(_ *program, server *mcptest.Process) { server.Exit(3, "farewell") },
		"patchbay is killed": func(p *program, _ *mcptest.Process) { require.NoError(p.t, p.cmd.Process.Kill()) },
		"the client leaves": func(p *program, _ *mcptest.Process) {
			require.NoError(p.t, p.stdin.Close())
			assert.Zero(p.t, p.wait())
		},
	}, func(t *testing.T, r *rig, end func(*program, *mcptest.Process)) {
		s := r.child("a", legacy, object{"restart": false})
		p := r.serve()
		assertEchoes(t, open(p.client(legacy)), "a")
		server := s.AwaitStart(1)
		helper := server.Fork()
		server.Stubborn()

		end(p, server)
		server.AwaitExit()
		helper.AwaitExit()
	})
}

func TestWindowsPassesExactArgumentsThroughABatchFile(t *testing.T) {
	r := newRig(t)
	s := mcptest.NewServer(t, "a", legacy)
	program, flags := s.Command()
	shim := r.path(`R&D (x86)\runner`)
	r.write(shim+".cmd", fmt.Sprintf("@\"%s\" %s %%*\r\n", program, strings.Join(flags, " ")))
	// A percent sign is missing here, because Wine's cmd.exe expands it by other rules.
	args := []string{"two words", "", "this&that", "<in|out>", "2^8", "!PATH!", `say "a&b"`, `D:\a folder\`, "Grüße"}
	r.add("a", object{"command": shim, "args": args})

	assertEchoes(t, r.connect(legacy), "a")
	assert.Equal(t, args, s.AwaitStart(1).Args)
}

func TestWindowsKeepsALoginThatTwoProcessesRefresh(t *testing.T) {
	r := newRig(t)
	_, issuer := r.hosted(back{"http", modern})
	r.login()
	first, second := r.connect(legacy), r.connect(legacy)
	const rounds = 30
	for round := range rounds {
		issuer.ExpireTokens()
		var calls []*mcptest.Pending
		for range 4 {
			calls = append(calls, first.Begin("a__echo", nil), second.Begin("a__echo", nil))
		}
		for _, call := range calls {
			require.Equal(t, "a ran echo", call.Wait().Text(), "round %d", round)
		}
	}
	assert.Equal(t, rounds, refreshes(issuer))
}

func TestWindowsInstallIsUndoneUnderAnotherSpelling(t *testing.T) {
	r := newRig(t)
	r.env["APPDATA"], r.env["LOCALAPPDATA"] = r.path("Roaming"), r.path("Local")
	r.save()
	program, args := mcptest.NewServer(t, "a", legacy).Command()
	entry := mcptest.Encode(object{"command": program, "args": args})
	before := "{\r\n  \"mcpServers\": {\r\n    \"a\": " + string(entry) + "\r\n  }\r\n}\r\n"
	path := r.path(`Roaming\Claude\claude_desktop_config.json`)
	r.write(path, before)

	r.succeed("install", "claude-desktop")
	installed, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(installed), "patchbay.exe")
	assert.NotContains(t, string(installed), args[0])
	assert.Equal(t, "a ran echo\n", r.succeed("call", "a__echo"))

	r.with("APPDATA", strings.ToUpper(r.env["APPDATA"])).succeed("uninstall", "claude-desktop")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, string(after))
}

func TestWindowsHasOneConfigHoweverItsPathIsSpelled(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern}, object{"pin": true})
	r.save()
	r.fillCatalog()
	s.SetList(mcptest.Tools, poisoned("echo"), mcptest.Tool("hold"))

	c := r.with("PATCHBAY_CONFIG", strings.ToUpper(r.livePath())).connect(legacy)
	awaitTools(c, "a__hold")
	r.set("a", object{"prefix": "b"})
	r.write(r.livePath(), r.configText())
	awaitTools(c, "b__hold")
}

func TestWindowsKeepsStateForItsOwner(t *testing.T) {
	r := newRig(t)
	acltest.OpenToEveryone(t, r.home)
	r.settings["audit"] = r.path("audit.jsonl")
	r.hosted(back{"http", modern})
	r.login()

	for _, path := range []string{r.path("state"), filepath.Dir(r.loginFile()), r.loginFile(), r.path("audit.jsonl")} {
		assert.Empty(t, acltest.Others(t, path), path)
	}
}

func TestWindowsExplorerCanStartACommand(t *testing.T) {
	r := newRig(t)
	// cobra goes by the name of the parent's file. Here the parent is another patchbay, and the command its server.
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	r.binary = r.path("explorer.exe")
	r.write(r.binary, string(program))
	r.add("time", object{"command": "patchbay", "args": []string{"demo-server", "time"}})

	parent := r.command(t.Context(), "check")
	parent.Args[0] = "patchbay" // which tells the test binary what to play
	output, err := parent.CombinedOutput()
	assert.NoError(t, err, string(output))
}

func TestWindowsDoesNotStartAConfinedServer(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"sandbox": true})
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "cannot confine a server on Windows")
	assert.Empty(t, s.Processes.All())
}
