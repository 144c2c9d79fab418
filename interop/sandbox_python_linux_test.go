//go:build interop

package interop

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// servePyPI plays an index whose one package, errands, is testdata/errands.py.
// It asks for the Python that install.sh fetches, which lies outside the system's folders.
func servePyPI(t *testing.T) *httptest.Server {
	const name, info = "errands-1.0-py3-none-any.whl", "errands-1.0.dist-info/"
	files := fstest.MapFS{}
	for path, text := range map[string]string{
		"errands.py":              readFile(t, "testdata/errands.py"),
		info + "METADATA":         "Metadata-Version: 2.1\nName: errands\nVersion: 1.0\nRequires-Python: >=3.13\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\nerrands = errands:main\n",
		info + "RECORD":           "",
	} {
		files[path] = &fstest.MapFile{Mode: 0o644, Data: []byte(text)}
	}
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	require.NoError(t, archive.AddFS(files))
	require.NoError(t, archive.Close())

	mux := http.NewServeMux()
	mux.HandleFunc("/errands/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<a href="/%s">%[1]s</a>`, name)
	})
	mux.HandleFunc("/"+name, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(wheel.Bytes()))
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site
}

func TestServersOfUVWorkConfined(t *testing.T) {
	home, index := filepath.Dir(t.TempDir()), servePyPI(t) // so the state directory is under it, as it is for users
	t.Setenv("HOME", home)
	t.Setenv("PATH", cached("python/bin")+":"+os.Getenv("PATH"))
	project := filepath.Join(home, "project")
	require.NoError(t, os.Mkdir(project, 0o700))
	for path, text := range map[string]string{
		"diary.txt":          "private",
		"project/errands.py": readFile(t, "testdata/errands.py"),
		// Many people have these, and uv looks for them in every folder above its own.
		".python-version": "3.13",
		"pyproject.toml":  "[tool.black]",
		"uv.toml":         "offline = true",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(home, path), []byte(text), 0o600))
	}

	proxy := serveStdio(t, config{Servers: map[string]server{
		"package": {
			Command: "uvx", Args: []string{"errands"},
			Env:     map[string]string{"UV_DEFAULT_INDEX": index.URL, "UV_PYTHON_DOWNLOADS": "never"},
			Sandbox: &sandbox{Network: []string{index.Listener.Addr().String()}},
		},
		"script": {
			Command: "uv", Args: []string{"run", "--offline", filepath.Join(project, "errands.py")},
			Env:     map[string]string{"NO_PROXY": "127.0.0.1"},
			Sandbox: &sandbox{Read: []string{project}, Network: []string{index.Listener.Addr().String()}},
		},
	}})
	c := connectSDK(t, proxy, legacy, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.toolNames(t)
	proxy.awaitReady(t, "package", "script")

	for _, name := range []string{"package", "script"} {
		assert.Contains(t, c.call(t, name+"__read", arguments{"path": filepath.Join(home, "diary.txt")}), "PermissionError")
	}
	assert.Contains(t, c.call(t, "package__fetch_from_self", arguments{}), "403")
	assert.Equal(t, "OK", c.call(t, "script__fetch_from_self", arguments{}), "with NO_PROXY")
}
