//go:build interop && unix

package interop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// namespace is the one in which the registry lets anyone change an entry.
const namespace = "io.modelcontextprotocol.anonymous/"

func seedEntry(name, version, members string) string {
	return fmt.Sprintf(`{"$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
		"name": %q, "version": %q, "description": "A sample of %s."%s}`, namespace+name, version, name, members)
}

// startRegistry runs the real registry server with these entries, and returns its URL.
// It would contact others only to validate packages or for a login, and both are off.
func startRegistry(t *testing.T, entries []string) string {
	seed := filepath.Join(t.TempDir(), "seed.json")
	require.NoError(t, os.WriteFile(seed, []byte("["+strings.Join(entries, ",")+"]"), 0o600))
	database := startPostgres(t)
	address := freeAddress(t)
	cmd := exec.CommandContext(t.Context(), cached("bin/registry"))
	cmd.Env = []string{
		"MCP_REGISTRY_SERVER_ADDRESS=" + address,
		"MCP_REGISTRY_DATABASE_URL=" + database,
		"MCP_REGISTRY_SEED_FROM=" + seed,
		"MCP_REGISTRY_ENABLE_REGISTRY_VALIDATION=false",
		"MCP_REGISTRY_ENABLE_ANONYMOUS_AUTH=true",
		"MCP_REGISTRY_JWT_PRIVATE_KEY=" + strings.Repeat("ab", 32),
	}
	p := start(t, cmd)
	p.await(t, "HTTP server starting")
	require.Contains(t, p.logged(), fmt.Sprintf("all %d servers created", len(entries)))

	// It logs that just before it listens.
	require.Eventually(t, func() bool {
		response, err := http.Get("http://" + address + "/v0.1/ping")
		return err == nil && response.Body.Close() == nil
	}, patience, 10*time.Millisecond)
	return "http://" + address
}

func setStatus(t *testing.T, registry, name, body string) {
	login, err := http.Post(registry+"/v0.1/auth/none", "", nil)
	require.NoError(t, err)
	defer login.Body.Close()
	var granted struct {
		Token string `json:"registry_token"`
	}
	require.NoError(t, json.NewDecoder(login.Body).Decode(&granted))

	address := registry + "/v0.1/servers/" + url.PathEscape(namespace+name) + "/status"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, address, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+granted.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}

func TestRealRegistry(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	shared := filepath.Join(home, "${HOME}") // the server must get this name as it is
	require.NoError(t, os.Mkdir(shared, 0o700))
	var installed struct{ Version string }
	manifest := readFile(t, packageFile("server-filesystem", "package.json"))
	require.NoError(t, json.Unmarshal([]byte(manifest), &installed))
	files := func(version string) string {
		return fmt.Sprintf(`, "packages": [{"registryType": "npm", "transport": {"type": "stdio"},
			"identifier": "@modelcontextprotocol/server-filesystem", "version": %q,
			"packageArguments": [{"type": "positional", "value": %q}]}]`, version, shared)
	}

	entries := []string{
		seedEntry("files", "1.0.0+first", files("0.0.1")),
		seedEntry("files", "2.0.0", files(installed.Version)),
		seedEntry("files-old", "1.0.0", files("0.0.1")),
		seedEntry("files-gone", "1.0.0", files("0.0.1")),
	}
	const moreThanAPage = 105
	for i := range moreThanAPage {
		entries = append(entries, seedEntry(fmt.Sprint("empty-", i), "1.0.0", ""))
	}
	registry := startRegistry(t, entries)
	setStatus(t, registry, "files-old", `{"status": "deprecated", "statusMessage": "Use files."}`)
	setStatus(t, registry, "files-gone", `{"status": "deleted"}`)

	run := func(status int, args ...string) string {
		cmd := exec.CommandContext(bounded(t), patchbay, args...)
		cmd.Dir = cached("npm") // where npx finds the package without a download
		cmd.Env = []string{
			"HOME=" + home, "PATCHBAY_REGISTRY=" + registry, "PATCHBAY_NOTIFY=off",
			"PATH=" + filepath.Dir(node) + ":" + os.Getenv("PATH"),
		}
		output, _ := cmd.CombinedOutput()
		require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", output)
		return string(output)
	}

	assert.Regexp(t, `^NAME.*\n\S+/files +2.0.0 +npm .*\n\S+/files-old .*\(deprecated\).*\n$`, run(0, "find", "FILES"))
	assert.Equal(t, moreThanAPage, strings.Count(run(0, "find", "sample", "empty"), namespace))
	assert.Contains(t, run(0, "find", "%"), "No server matches")

	assert.Contains(t, run(0, "add", "a", "--from", namespace+"files@1.0.0+first", "--dry-run"), "filesystem@0.0.1")
	assert.Contains(t, run(0, "add", "a", "--from", namespace+"files-old", "--dry-run"), "deprecated. Use files.")
	assert.Contains(t, run(1, "add", "a", "--from", namespace+"files-gone", "--yes"), "was not found")
	assert.Contains(t, run(1, "add", "a", "--from", namespace+"empty-1", "--yes"), "nothing to launch")
	assert.NoDirExists(t, filepath.Join(home, ".config"))

	run(0, "add", "a", "--from", namespace+"files", "--yes",
		"--env", "npm_config_offline=true", "--env", "npm_config_update_notifier=false")
	assert.Contains(t, run(0, "call", "a__list_allowed_directories"), shared)
}
