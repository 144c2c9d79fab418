package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// launchIn resolves the one server of a config in dir, and returns what it was told to hide.
func launchIn(t *testing.T, dir string, keys ...string) (resolved *Server, hidden []string, err error) {
	t.Helper()
	s := loadServer(t, filepath.Join(dir, "c.yaml"), keys...)
	require.NoError(t, s.Problem)
	resolved, err = s.Resolve(t.Context(), Launcher{Hide: func(secrets ...string) { hidden = secrets }})
	return resolved, hidden, err
}

func TestFileReferences(t *testing.T) {
	home := tempHome(t)
	t.Setenv("NAME", "key")
	t.Setenv("TRICKY", "${file:key}")
	t.Setenv("UNSET", "")
	for name, text := range map[string]string{
		"key": "\ufeffsecret\r\n", "utf16": "\xff\xfeo\x00k\x00\r\x00\n\x00", "lines": " a\nb \n", "empty": "\n",
		"tricky": "~/${NAME}${file:key}", "pointer": "key", "blanks": "a b \r\n\t\r\n",
	} {
		writeFile(t, filepath.Join(home, name), text)
	}
	for text, want := range map[string]string{
		"${file:key}": "secret", "a${file:~/key}b": "asecretb", "${file:${userHome}/${NAME}}": "secret",
		"${file:utf16}": "ok", "${file:lines}": " a\nb ", "${file:${file:pointer}}": "secret",
		"${file:absent:-x}": "x", "${file:empty:-${NAME}}": "key", "${file:key:-${UNSET}}": "secret",
		"${UNSET:-${file:${NAME}}}": "secret", "${NAME:-${file:absent}}": "key", "${file:-x}": "x",
		"${file:blanks}":                     "a b",
		"${file:tricky}":                     "~/${NAME}${file:key}",
		"${TRICKY} $${file:key} ${file:key}": "${file:key} ${file:key} secret",
	} {
		s, _, err := launchIn(t, home, "command: x", "args: ['"+text+"']", "env: {A: '"+text+"'}")
		require.NoError(t, err, text)
		assert.Equal(t, []string{want}, s.Launch.Args, text)
		assert.Equal(t, want, s.Launch.Env["A"], text)
	}
}

func TestReferencesWorkInEveryKey(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"word": "a-secret", "url": "wss://h/mcp", "port": "7777", "scopes": "a b",
		"where": "x.env", "x.env": "V=from-file",
	} {
		writeFile(t, filepath.Join(dir, name), text)
	}
	s, hidden, err := launchIn(t, dir,
		"command: ${file:word}", "cwd: ${file:word}", "envFile: ${file:where}", "args: ['${V}']")
	require.NoError(t, err)
	assert.Equal(t, Launch{
		Transport: Stdio, Command: "a-secret", Args: []string{"from-file"}, Dir: filepath.Join(dir, "a-secret"),
		Env: map[string]string{"V": "from-file"}, Protocol: ProtocolAuto, Roots: true,
	}, s.Launch)
	assert.Subset(t, hidden, []string{"a-secret", "from-file"})

	s, _, err = launchIn(t, dir, "url: ${file:url}", "headers: {A: 'x ${file:word}'}",
		"oauth: {clientId: i, clientSecret: '${file:word}', callbackPort: '${file:port}', scopes: '${file:scopes}'}")
	require.NoError(t, err)
	assert.Equal(t, Launch{
		Transport: WebSocket, URL: "wss://h/mcp", Headers: map[string]string{"A": "x a-secret"},
		Protocol: ProtocolAuto, Roots: true,
		OAuth: OAuth{
			ClientID: "i", ClientSecret: "a-secret",
			RedirectURL: "http://localhost:7777/callback", Scopes: []string{"a", "b"},
		},
	}, s.Launch)
}

func TestAFailureNamesTheReferenceAndNoValue(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"lines": "hush\nhush", "empty": " \r\n", "zero": "hush\x00", "latin": "hush\xe9",
		"large": strings.Repeat("hush", 20_000),
	} {
		writeFile(t, filepath.Join(dir, name), text)
	}
	for key, want := range map[string]string{
		"url: ${file:absent}": "${file:absent}: " + filepath.Join(dir, "absent"),
		"url: ${file:empty}":  "${file:empty}: the value is empty",
		"url: ${file:zero}":   "${file:zero}: the value holds a NUL",
		"url: ${file:latin}":  "${file:latin}: the value is not UTF-8",
		"url: ${file:large}":  "${file:large}: the value is longer than 64 KiB",
		"url: ${keyring:a b}": "${keyring:a b}: the name of a secret is",
		"url: ${file:lines}":  "url, with ${file:lines} filled in, must be a valid URL",

		"url: http://h\nheaders: {A: '${file:lines}'}": "header A, with ${file:lines} filled in, must not hold a line",
	} {
		_, _, err := launchIn(t, dir, strings.Split(key, "\n")...)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestTheHomeDirectoryStaysText(t *testing.T) {
	t.Setenv("HOME", "${cmd:x}")
	t.Setenv("USERPROFILE", "${cmd:x}")
	s := mustServer(t, "command: ~/${/}")
	assert.False(t, s.HasReferences())
	assert.Equal(t, "${cmd:x}/"+string(filepath.Separator), s.Launch.Command)
}

func TestAReferenceIsNotTakenForItsValue(t *testing.T) {
	_, hidden, err := launchIn(t, t.TempDir(), "command: x", "env: {A_KEY: '${file:absent}', B_KEY: '${file:next}'}")
	require.Error(t, err)
	assert.NotContains(t, strings.Join(hidden, " "), "${file:")
}

func TestAReferenceThatCannotWorkIsAProblem(t *testing.T) {
	for keys, want := range map[string]string{
		`args: ["${cmd:echo 'a}"]`:                             "${cmd:...} is not closed",
		"args: ['${file: }']":                                  "${file: } names nothing",
		"args: ['" + strings.Repeat("${file:", 100_000) + "']": "nested too deeply",
	} {
		assert.ErrorContains(t, mustServer(t, "command: x", keys).Problem, want)
	}
	_, err := Parse("", []byte("audit: ${file:x}\nmcpServers: {}"))
	assert.ErrorContains(t, err, "${file:x} cannot be used here")
	c := mustParse(t, "http: {adminToken: '${keyring:x}'}\nmcpServers: {}")
	assert.ErrorContains(t, c.HTTP.Problem, "${keyring:x} cannot be used here")
}

func TestALaunchGoesByItsReferences(t *testing.T) {
	dir := t.TempDir()
	launch := func(keys ...string) Launch { return loadServer(t, filepath.Join(dir, "c.yaml"), keys...).Launch }
	before := launch("command: x", "args: ['${file:key}', '$${file:key}']")
	writeFile(t, filepath.Join(dir, "key"), "now there is one")
	assert.Equal(t, before, launch("", "command: x", "args: ['${file:key}', '$${file:key}']"))
	for _, args := range []string{
		"['$${file:key}', '${file:key}']", "['${file:other}', '$${file:key}']", "['${file:key:-x}', '$${file:key}']",
	} {
		assert.NotEqual(t, before, launch("command: x", "args: "+args))
	}
	assert.NotEqual(t, launch("command: x", "envFile: ${file:a}"), launch("command: x", "envFile: ${file:b}"))
}

func TestALoginOutlastsAKeyInTheURLButNotItsOrigin(t *testing.T) {
	dir := t.TempDir()
	address := func(url string) string {
		writeFile(t, filepath.Join(dir, "url"), url)
		s, _, err := launchIn(t, dir, "url: ${file:url}")
		require.NoError(t, err)
		return s.LoginAddress()
	}
	assert.Equal(t, address("https://h/old"), address("https://h/new"))
	assert.NotEqual(t, address("https://h/old"), address("https://other/old"))
}

func TestAVariableThatWouldFailComesFromTheEnvFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("BOTH", "environment")
	t.Setenv("ONLY", "")
	writeFile(t, filepath.Join(dir, ".env"), "BOTH=file\nONLY='${cmd:text}'")
	path := writeFile(t, filepath.Join(dir, "c.yaml"),
		oneServer("url: http://h", "envFile: .env", "headers: {A: '${BOTH} ${ONLY} ${ONLY:-fallback}'}"))
	c, err := Load(path)
	require.NoError(t, err)
	require.NoError(t, c.Servers[0].Problem)
	assert.Equal(t, "environment ${cmd:text} fallback", c.Servers[0].Launch.Headers["A"])
	assert.False(t, c.Servers[0].HasReferences())
	assert.Contains(t, c.Secrets(), "${cmd:text}")

	assert.NoError(t, loadServer(t, path, "url: http://h", "envFile: absent").Problem, "it is not needed")
	assert.ErrorContains(t, loadServer(t, path, "url: ${ONLY}", "envFile: absent").Problem, "envFile")
	assert.ErrorContains(t, loadServer(t, path, "command: ${file:a:-${ONLY}}", "envFile: absent").Problem, "envFile")
}

func TestTheVariablesThatACommandNamesCount(t *testing.T) {
	c := mustParse(t, oneServer("command: x", "args: ['${cmd:get $A $${B} ${C:-c}}']"))
	assert.Equal(t, []string{"A", "B", "C"}, c.Variables)
}
