package config

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecrets(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "" {
			t.Setenv(name, "")
		}
	}
	tempHome(t)
	t.Setenv("ANY", "from-any")
	t.Setenv("DATA_DIR", "/data/dir")
	t.Setenv("GH_TOKEN", "inherited")
	t.Setenv("EDITOR", "nano")

	for keys, want := range map[string][]string{
		"args: ['${ANY}', '${HOME}', '${userHome}', '${DATA_DIR}', '${NOPE:-fallback}']": {"from-any"},
		"env: {API_KEY: aaaa, dbPassword: bbbb, PGPASSWORD: cccc, GITHUB_PAT: dddd}": {
			"aaaa", "bbbb", "cccc", "dddd",
		},
		"env: {MAX_TOKENS: 4096, AUTHOR: anna, KEY_FILE: /a/key, USE_AUTH: true, PASS: 1}": nil,
		"inheritEnv: [GH_TOKEN, EDITOR]": {"inherited"},
		"inheritEnv: true":               {"inherited"},
		"args: [--api-key, aaaa, --token=bbbb, --port, '8080', --no-auth, /srv, --auth, --silent]": {"aaaa", "bbbb"},
		"args: [-e, API_KEY=aaaa, --env=TOKEN=bbbb, --header, 'X-Api-Key: cccc']": {
			"aaaa", "bbbb", "cccc",
		},
		`args: [-c, 'run --token "aaaa" --verbose']`: {"aaaa"},
		"args: ['postgres://me:p%40ss@db/x'], env: {U: 'redis://:a@bc@h?sig=dddd&db=main'}": {
			"p%40ss", "a@bc", "dddd", "p@ss",
		},
		"url: 'https://me:aaaa@h:8080/mcp?apiKey=bbbb&page=1234'": {"aaaa", "bbbb"},
		"url: 'https://h', headers: {Authorization: Bearer aaaa, X-Team: blue}": {
			"Bearer aaaa", "aaaa", "blue",
		},
	} {
		if !strings.HasPrefix(keys, "url") {
			keys = "command: x, " + keys
		}
		assert.Equal(t, want, mustParse(t, oneServer("{"+keys+"}")).Secrets(), keys)
	}

	t.Setenv("HTTPS_PROXY", "http://me:aaaa@proxy:3128")
	assert.Equal(t, []string{"aaaa"}, mustParse(t, oneServer("command: x")).Secrets())
}

func TestMessagesQuoteNoSecret(t *testing.T) {
	for _, text := range []string{
		oneServer("url: http://me:hunter2@h:port"),
		oneServer("url: http://h", `headers: {A: "hunter2\n2"}`),
		oneServer("url: http://h", "headers: {Authorization Bearer hunter2}"),
		oneServer("command: x", "env: {TOKEN=hunter2}"),
		oneServer("command: x", "env:", "  TOKEN: *hunter2"),
		oneServer("command: x", "env:", "  TOKEN: !hunter2"),
		oneServer("command: x", "args: --token hunter2"),
		oneServer("command: x", "inheritEnv: [TOKEN=hunter2]"),
		`{"env": {"TOKEN": hunter2}}`,
		`{"env": {"TOKEN": "hunter2\q"}}`,
	} {
		assert.NotContains(t, parseError(t, text), "hunter2")
	}
	c := mustParse(t, oneServer("{command: x, TOKEN=hunter2}"))
	assert.Equal(t, []string{`c.yaml:3: unknown key "TOKEN=..." is ignored`}, c.Warnings)
}
