//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/state"
)

// install makes files from "path" or "path: content", and links from "path -> target". ~ is the folder that it returns.
func install(t *testing.T, entries ...string) (home string) {
	home = existing(t.TempDir())[0]
	t.Setenv("HOME", home)
	for _, entry := range entries {
		entry = strings.ReplaceAll(entry, "~", home)
		path, target, isLink := strings.Cut(entry, " -> ")
		path, content, _ := strings.Cut(path, ": ")
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
		}
	}
	return home
}

func TestTheRuntimeOfAProgram(t *testing.T) {
	for name, tt := range map[string]struct {
		files         []string // the first is the program
		with, without string
	}{
		"npx of nvm": {
			[]string{
				"~/nvm/bin/npx -> ../lib/node_modules/npm/npx.js", "~/nvm/lib/node_modules/npm/npx.js: #!/usr/bin/env node\n",
				"~/nvm/bin/node", "~/nvm/etc/npmrc",
			},
			"nvm/bin/node nvm/lib/node_modules/npm/other.js", "nvm/etc/npmrc",
		},
		"a package in a project": {
			[]string{"~/app/node_modules/.bin/x -> ../x/main.js", "~/app/node_modules/x/main.js"},
			"app/node_modules/dependency/main.js", "app/.env",
		},
		"a virtual environment": {
			[]string{
				"~/.local/bin/tool -> ~/venv/bin/tool", "~/venv/bin/tool: #!~/venv/bin/python\n", "~/venv/pyvenv.cfg",
				"~/venv/lib/site.py", "~/venv/bin/python -> ~/py/bin/python3.13", "~/py/bin/python3.13", "~/py/lib/os.py",
			},
			"venv/lib/site.py venv/pyvenv.cfg py/lib/os.py", ".local/bin/other",
		},
		"uvx": {
			[]string{"~/.local/bin/uvx", "~/.local/bin/uv", "~/.local/share/keyrings/login"},
			".local/bin/uv", ".local/share/keyrings/login",
		},
		"a virtual environment whose scripts begin with the shell": {
			[]string{
				"~/venv/bin/tool: #!/bin/sh\n", "~/venv/pyvenv.cfg", "~/venv/bin/python -> ~/py/bin/python3.13",
				"~/py/bin/python3.13", "~/py/lib/os.py",
			},
			"py/lib/os.py", "",
		},
		"a virtual environment of copies": {
			[]string{
				"~/venv/bin/python", "~/venv/pyvenv.cfg: version = 3.13\r\nhome = ~/py/bin\r\n",
				"~/py/bin/python3", "~/py/lib/os.py",
			},
			"py/lib/os.py", "",
		},
		"uvx with the Pythons on the PATH": {
			[]string{
				"~/.local/bin/uvx", "~/.local/bin/python3.13 -> ~/py/bin/python3.13", "~/py/bin/python3.13", "~/py/lib/os.py",
				"~/nvm/bin/node",
			},
			"py/lib/os.py", "nvm/bin/node",
		},
		"uv with links that the server has made": {
			[]string{
				"~/.local/bin/uv", "~/writable/.venv/bin/python3 -> ~/secret/key", "~/secret/key",
				"~/writable/.venv/bin/python -> ~/other/bin/python", "~/writable/.venv/pyvenv.cfg: home = ~/other/bin",
				"~/other/bin/python -> ~/py/bin/python3.13", "~/other/pyvenv.cfg", "~/other/lib/private.py", "~/py/bin/python3.13",
			},
			"py/bin/python3.13", "secret/key other/lib/private.py",
		},
		"a version manager on the PATH with its versions elsewhere": {
			[]string{"~/asdf/shims/python", "~/asdf/installs -> ~/disk", "~/disk/python/lib/os.py"}, "disk/python/lib/os.py", "",
		},
		"a download that looks like a version manager": {
			[]string{"~/download/shims/python", "~/download/installs -> ~/secret", "~/secret/key"}, "", "secret/key",
		},
		"uv with a granted project": {
			[]string{
				"~/.local/bin/uv", "~/writable/.venv/bin/python -> ~/py/bin/python3.13", "~/py/bin/python3.13", "~/py/lib/os.py",
			},
			"py/lib/os.py", "",
		},
		"a program of conda": {
			[]string{"~/conda/bin/tool", "~/conda/conda-meta/history", "~/conda/lib/libz.so", "~/conda/etc/token"},
			"conda/lib/libz.so", "conda/etc/token",
		},
		"a downloaded project with links of its own": {
			[]string{
				"~/.local/bin/uv", "~/readable/.venv/bin/python", "~/readable/.venv/pyvenv.cfg: home = ~/secret",
				"~/readable/.venv/lib -> ~/secret", "~/secret/key",
			},
			"", "secret/key",
		},
		"an interpreter in ~/bin": {[]string{"~/bin/node", "~/lib/diary"}, "bin/node", "bin/other lib/diary"},
		"a link that the server has redirected": {
			[]string{"~/writable/server -> ~/secret/key", "~/secret/key"}, "", "secret/key",
		},
		"a first line that the server has rewritten": {
			[]string{"~/writable/server: #!~/secret/key\n", "~/secret/key"}, "writable/server", "secret/key",
		},
		"an installation that the server has made up": {
			[]string{"~/writable/bin/node", "~/writable/lib -> ~/secret", "~/secret/key"}, "writable/bin/node", "secret/key",
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := install(t, tt.files...)
			program := home + strings.FieldsFunc(tt.files[0], func(r rune) bool { return r == ' ' || r == ':' })[0][1:]
			granted := []string{home + "/readable", home + "/writable"}
			path := strings.ReplaceAll("~/nvm/bin:~/.local/bin:~/asdf/shims", "~", home)
			found := runtimeOf(program, path, granted, func(path string) bool {
				return state.IsWithin(path, home+"/writable")
			})
			for path := range strings.FieldsSeq(tt.with) {
				assert.NotEmpty(t, enclosing(filepath.Join(home, path), found), path)
			}
			for path := range strings.FieldsSeq(tt.without) {
				assert.Empty(t, enclosing(filepath.Join(home, path), found), path)
			}
		})
	}
}
