package config

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadServer(t *testing.T, path string, keys ...string) *Server {
	t.Helper()
	c, err := Load(writeFile(t, path, oneServer(keys...)))
	require.NoError(t, err)
	return c.Servers[0]
}

func TestExpansion(t *testing.T) {
	home := tempHome(t)
	t.Setenv("SET", "v")
	t.Setenv("EMPTY", "")
	t.Setenv("TRICKY", "~/${SET}")
	for text, want := range map[string]string{
		"${SET}-${env:SET}": "v-v", "${SET:-x}": "v", "${EMPTY:-a:b}": "a:b", "${env:EMPTY:-x}": "x", "${EMPTY:-}": "",
		"${EMPTY:-${SET}}/x": "v/x", "${EMPTY:-~/x}": home + "/x", "${TRICKY}": "~/${SET}",
		"$${SET}": "${SET}", "$SET $$ ${1} ${": "$SET $$ ${1} ${",
		"~": home, "~/x": home + "/x", "~1.2": "~1.2", "a/~/b": "a/~/b",
		"${userHome}${/}": home + string(filepath.Separator),
	} {
		s := mustServer(t, "command: x", "args: ['"+text+"']", "env: {A: '"+text+"'}")
		require.NoError(t, s.Problem, text)
		assert.Equal(t, []string{want}, s.Launch.Args, text)
		assert.Equal(t, want, s.Launch.Env["A"], text)
	}
}

func TestAShellsSubstringIsNoReference(t *testing.T) {
	for _, text := range []string{
		"${file:0:3}", "${cmd:0:3}", "${keyring:1:2}", "${user:0:1}", "${cmd: -3:2}", "${file:(-3):2}", "${cmd:$i:$n}",
	} {
		s := mustServer(t, "command: bash", "args: [-c, 'echo "+text+"']")
		require.NoError(t, s.Problem, text)
		assert.Equal(t, []string{"-c", "echo " + text}, s.Launch.Args)
		assert.Empty(t, References(text))
	}
	assert.Len(t, References("${file:C:\\key} ${cmd:get a:1} ${file:./0:3}"), 3)
}

func TestExpansionInARemoteServer(t *testing.T) {
	t.Setenv("BASE", "wss://h")
	t.Setenv("TOKEN", "abc\n")
	s := mustServer(t, "url: ${BASE}/mcp", "headers:", "  Authorization: Bearer ${TOKEN}")
	require.NoError(t, s.Problem)
	assert.Equal(t, WebSocket, s.Launch.Transport)
	assert.Equal(t, "wss://h/mcp", s.Launch.URL)
	assert.Equal(t, map[string]string{"Authorization": "Bearer abc"}, s.Launch.Headers)
}

func TestAProblemFailsOneServerAlone(t *testing.T) {
	t.Setenv("ONE", "")
	t.Setenv("TWO", "")
	t.Setenv("BROKEN", "a\nb")
	const unset = "the environment variable ONE is unset or empty"
	for keys, want := range map[string]string{
		"command: '${ONE}', args: ['${ONE}', '${TWO}']": unset + "; the environment variable TWO is unset or empty",
		"url: '${ONE}'":                      unset,
		"command: x, envFile: '${ONE}/.env'": unset,
		"command: '${TWO:-${ONE}}'":          unset,

		"command: x, env: {A: '${input:1-key}'}": "only an editor can fill in ${input:1-key}; " +
			"use an environment variable in its place",
		"command: '${keychain:a}'": "${keychain:a} has an unknown source; " +
			"patchbay has env, file, cmd, keyring and user",
		"command: x, cwd: '${workspaceFolder}'": "${workspaceFolder} has a value " +
			"only in a project's .vscode or .cursor folder",
		"url: '${BROKEN}'": "url, with its variables expanded, " +
			"must be a valid URL that starts with http://, https://, ws:// or wss://",
		"url: 'http://h', headers: {A: '${BROKEN}'}": "header A, with its variables expanded, " +
			"must not hold a line break or another control character",
	} {
		c := mustParse(t, "servers: {bad: {"+keys+"}, good: {command: x}}")
		assert.EqualError(t, c.Servers[0].Problem, want, keys)
		assert.NoError(t, c.Servers[1].Problem, keys)
	}
}

func TestRelativePathsFollowTheConfigFile(t *testing.T) {
	home, dir := tempHome(t), t.TempDir()
	path := filepath.Join(dir, "c.yaml")
	assert.Equal(t, filepath.Join(dir, "sub"), loadServer(t, path, "command: x", "cwd: sub").Launch.Dir)
	assert.Equal(t, home, loadServer(t, path, "command: x", "cwd: ~").Launch.Dir)
	assert.Empty(t, loadServer(t, path, "command: x").Launch.Dir)
}

func TestWorkspaceFolder(t *testing.T) {
	home := tempHome(t)
	project := filepath.Join(home, "project")
	writeFile(t, filepath.Join(project, ".env"), "A=b")
	for _, folder := range []string{".vscode", ".cursor"} {
		s := loadServer(t, filepath.Join(project, folder, "mcp.json"),
			"command: x", "envFile: .env", "args: ['${workspaceFolder}', '${workspaceFolderBasename}']")
		require.NoError(t, s.Problem)
		assert.Equal(t, []string{project, "project"}, s.Launch.Args)
		assert.Equal(t, project, s.Launch.Dir)
		assert.Equal(t, map[string]string{"A": "b"}, s.Launch.Env)
	}

	s := loadServer(t, filepath.Join(home, ".cursor", "mcp.json"), "command: x", "args: ['${workspaceFolder}']")
	assert.ErrorContains(t, s.Problem, "${workspaceFolder}", "the home directory is no project")
}
