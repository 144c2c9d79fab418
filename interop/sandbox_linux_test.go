//go:build interop

package interop

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveNPM plays a registry whose one package, files, runs the installed server-filesystem.
func serveNPM(t *testing.T) *httptest.Server {
	const manifest = `"name": "files", "version": "1.0.0", "bin": {"files": "main.mjs"}`
	program := fmt.Appendf(nil, "#!/usr/bin/env node\nimport %q", script("server-filesystem"))
	mux := http.NewServeMux()
	mux.HandleFunc("/files", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name": "files", "dist-tags": {"latest": "1.0.0"},
			"versions": {"1.0.0": {%s, "dist": {"tarball": "http://%s/files.tgz"}}}}`, manifest, r.Host)
	})
	mux.HandleFunc("/files.tgz", func(w http.ResponseWriter, _ *http.Request) {
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		assert.NoError(t, archive.AddFS(fstest.MapFS{
			"package/package.json": {Mode: 0o644, Data: []byte("{" + manifest + "}")},
			"package/main.mjs":     {Mode: 0o755, Data: program},
		}))
		assert.NoError(t, archive.Close())
		assert.NoError(t, zipped.Close())
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site
}

func TestRealServersWorkConfined(t *testing.T) {
	home, registry := filepath.Dir(t.TempDir()), serveNPM(t) // so the state directory is under it, as it is for users
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Dir(node)+":"+os.Getenv("PATH"))
	notes, diary := filepath.Join(home, "notes"), filepath.Join(home, "diary.txt")
	require.NoError(t, os.Mkdir(notes, 0o700))
	require.NoError(t, os.WriteFile(diary, []byte("private"), 0o600))
	note := filepath.Join(notes, "note.txt") // it exists, since to make one the server would list the home
	require.NoError(t, os.WriteFile(note, []byte("old"), 0o600))
	// Many people have these, and npm looks for them in every folder above its own.
	require.NoError(t, os.WriteFile(filepath.Join(home, "package.json"), []byte("{}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".npmrc"), []byte("fund=false"), 0o600))

	proxy := serveStdio(t, config{Servers: map[string]server{
		"files": {
			Command: "npx", Args: []string{"-y", "files", home},
			Env: map[string]string{"npm_config_registry": registry.URL},
			Sandbox: &sandbox{
				Write: []string{notes}, Read: []string{cached("npm")}, Network: []string{registry.Listener.Addr().String()},
			},
		},
		"memory": {
			Command: cached("npm/node_modules/.bin/mcp-server-memory"),
			Env:     map[string]string{"MEMORY_FILE_PATH": filepath.Join(notes, "memory.jsonl")},
			Sandbox: &sandbox{Write: []string{notes}},
		},
	}})
	c := connectSDK(t, proxy, legacy, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.toolNames(t)
	proxy.awaitReady(t, "files", "memory")

	c.call(t, "memory__create_entities", arguments{"entities": []arguments{
		{"name": "Ada", "entityType": "person", "observations": []string{"wrote a note"}},
	}})
	assert.Contains(t, c.call(t, "files__read_text_file", arguments{"path": filepath.Join(notes, "memory.jsonl")}), "Ada")
	c.call(t, "files__write_file", arguments{"path": note, "content": "new"})
	assert.Equal(t, "new", readFile(t, note))

	// The server itself would allow all of these, since it was told to serve the whole home.
	for tool, args := range map[string]arguments{
		"files__read_text_file": {"path": diary},
		"files__list_directory": {"path": home},
		"files__write_file":     {"path": diary, "content": "changed"},
	} {
		result, err := c.CallTool(bounded(t), &sdk.CallToolParams{Name: tool, Arguments: args})
		require.NoError(t, err)
		assert.Regexp(t, "EACCES|EROFS", textOf(t, result.Content[0]), tool)
	}
	assert.Equal(t, "private", readFile(t, diary))
}
