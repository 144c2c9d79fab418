//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const token = "from-the-terminal"

// A home is a user who has one client, with server-everything in its file.
type home struct {
	dir, wall string
	env       []string
}

// newHome points every proxy setting at a local server that refuses, so that no client leaves this machine.
func newHome(t *testing.T) home {
	t.Helper()
	wall := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(wall.Close)
	dir := t.TempDir()
	return home{dir, wall.URL, []string{
		"HOME=" + dir,
		"PATH=" + filepath.Dir(node) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HTTP_PROXY=" + wall.URL, "HTTPS_PROXY=" + wall.URL, "ALL_PROXY=" + wall.URL, "NODE_USE_ENV_PROXY=1",
		"DO_NOT_TRACK=1", "NO_UPDATE_NOTIFIER=1", "GEMINI_CLI_TRUST_WORKSPACE=true",
		"SHOP_TOKEN=" + token,
	}}
}

// write fills in the first two %q with the command and the script of server-everything.
func (h home) write(t *testing.T, name, format string) string {
	t.Helper()
	path := filepath.Join(h.dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, format, node, script("server-everything")), 0o600))
	return path
}

func (h home) command(t *testing.T, program string, args ...string) *exec.Cmd {
	if program != patchbay {
		program = cached(filepath.Join("npm/node_modules/.bin", program))
	}
	cmd := exec.CommandContext(bounded(t), program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.dir, h.env, patience
	return cmd
}

func (h home) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := h.command(t, program, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestInspector(t *testing.T) {
	h := newHome(t)
	file := h.write(t, "mcp.json", `{"mcpServers": {"e": {"command": %q, "args": [%q]}}}`)
	h.run(t, patchbay, "install", file)
	for _, era := range []string{"legacy", "modern"} {
		inspect := func(args ...string) string {
			flags := []string{"--cli", "--config", file, "--server", "patchbay", "--protocol-era", era, "--method"}
			return h.run(t, "mcp-inspector", append(flags, args...)...)
		}
		assert.Contains(t, inspect("tools/list"), `"e__echo"`, era)
		assert.Contains(t, inspect("tools/call", "--tool-name", "e__echo", "--tool-arg", "message=hello"), "Echo: hello", era)
	}
}

func TestMcporter(t *testing.T) {
	h := newHome(t)
	h.run(t, patchbay, "install", h.write(t, ".mcporter/mcporter.json",
		`{"mcpServers": {"e": {"command": %q, "args": [%q], "blockedTools": ["get-env"]}}}`))
	list := h.run(t, "mcporter", "list", "patchbay", "--exit-code")
	assert.Contains(t, list, "e__echo")
	assert.NotContains(t, list, "get-env")
	assert.Contains(t, h.run(t, "mcporter", "call", "patchbay.e__echo", "message=hello"), "Echo: hello")
}

// Gemini CLI calls no tool without a model, so the server notes the variables that it got.
func TestGemini(t *testing.T) {
	h := newHome(t)
	h.write(t, ".gemini/settings.json", `{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "mcpServers": {
    "e": {
      "command": "sh",
      "args": ["-c", "echo \"[$GOT][$OPTIONAL]\" > got; exec \"$@\"", "sh", %q, %q],
      "env": {"GOT": "$SHOP_TOKEN", "OPTIONAL": "$UNSET_TOKEN"}
    }
  }
}`)
	got := filepath.Join(h.dir, "got")
	connects := func(name string) {
		assert.Regexp(t, name+`: .*Connected`, h.run(t, "gemini", "mcp", "list"))
		assert.Equal(t, "["+token+"][]\n", readFile(t, got))
	}
	h.run(t, patchbay, "install", "gemini")
	require.NoError(t, os.Remove(got))
	connects("patchbay")

	h.run(t, patchbay, "uninstall", "gemini")
	require.NoError(t, os.Remove(got))
	connects("e")
}

func TestCodex(t *testing.T) {
	h := newHome(t)
	h.write(t, ".codex/config.toml", `check_for_update_on_startup = false
analytics.enabled = false
features = {apps = false, plugins = false, remote_plugin = false, daemon_updates = false}
model_provider = "none"
model_providers.none = {name = "none", base_url = "`+h.wall+`"}

[mcp_servers.e]
command = %q
args = [%q]
env_vars = ["SHOP_TOKEN"]
disabled_tools = ["get-sum"]
`)
	h.run(t, patchbay, "install", "codex")

	cmd := h.command(t, "codex", "app-server")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	start(t, cmd)
	requests, answers := json.NewEncoder(stdin), json.NewDecoder(stdout)
	ask := func(method string, params arguments) []byte {
		require.NoError(t, requests.Encode(arguments{"id": method, "method": method, "params": params}))
		for {
			var answer struct{ ID, Result, Error json.RawMessage }
			require.NoError(t, answers.Decode(&answer))
			if bytes.Contains(answer.ID, []byte(method)) {
				require.Empty(t, string(answer.Error))
				return answer.Result
			}
		}
	}

	ask("initialize", arguments{"clientInfo": arguments{"name": "interop", "version": "1"}})
	list := string(ask("mcpServerStatus/list", arguments{}))
	assert.Contains(t, list, `"e__echo"`)
	assert.NotContains(t, list, "e__get-sum")
	var started struct{ Thread struct{ ID string } }
	require.NoError(t, json.Unmarshal(ask("thread/start", arguments{}), &started))
	environment := ask("mcpServer/tool/call", arguments{
		"threadId": started.Thread.ID, "server": "patchbay", "tool": "e__get-env", "arguments": arguments{},
	})
	assert.Contains(t, string(environment), token)
}
