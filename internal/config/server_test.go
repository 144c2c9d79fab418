package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDefaultsMergeWithoutLeakingBetweenServers(t *testing.T) {
	t.Setenv("UNSET", "")
	c := mustParse(t, `
mcpServers:
  own: {command: x, callTimeout: 2s, env: {B: own}, allow: [b, c, d], block: [c], inheritEnv: [Y2]}
  plain: {args: [p], env: {B: plain}, block: []}
  remote: {url: "https://h/mcp", headers: {x-team: own}}
defaults:
  command: npx
  type: stdio
  callTimeout: 1s
  env: {A: base, B: "${UNSET}"}
  inheritEnv: [X1]
  headers: {X-Team: "${UNSET}", X-Base: base}
  allow: [a, b, c]
  block: [b]
`)
	require.Len(t, c.Servers, 3)
	own, plain, remote := c.Servers[0], c.Servers[1], c.Servers[2]
	for _, s := range c.Servers {
		assert.NoError(t, s.Problem, s.Name)
	}

	assert.Equal(t, 2*time.Second, own.CallTimeout)
	assert.Equal(t, map[string]string{"A": "base", "B": "own"}, own.Launch.Env)
	assert.Equal(t, []string{"X1", "Y2"}, own.Launch.Inherit)
	assert.Equal(t, []string{"d"}, permitted(own.Filter, "a", "b", "c", "d"))

	assert.Equal(t, time.Second, plain.CallTimeout)
	assert.Equal(t, "npx", plain.Launch.Command)
	assert.Equal(t, []string{"X1"}, plain.Launch.Inherit)
	assert.Equal(t, []string{"a", "c"}, permitted(plain.Filter, "a", "b", "c", "d"))

	assert.Equal(t, Launch{
		Transport: Detect, URL: "https://h/mcp", Headers: map[string]string{"x-team": "own", "X-Base": "base"},
		Protocol: ProtocolAuto, Roots: true,
	}, remote.Launch)
}

func TestInheritEnvOverDefaults(t *testing.T) {
	c := mustParse(t, `
defaults: {command: x, inheritEnv: true}
servers: {all: {}, some: {inheritEnv: [A]}, base: {inheritEnv: false}}
`)
	for i, want := range []bool{true, false, false} {
		assert.Equal(t, want, c.Servers[i].Launch.InheritAll, c.Servers[i].Name)
	}
}

func TestDisabledServersAreLeftOut(t *testing.T) {
	names := func(text string) (names []string) {
		for _, s := range mustParse(t, text).Servers {
			names = append(names, s.Name)
		}
		return names
	}
	assert.Equal(t, []string{"z", "a"}, names(`
servers:
  z: {command: x, disabled: false}
  bare: {disabled: true}
  off: {command: x, enabled: false}
  torn: {command: x, disabled: true, enabled: true}
mcpServers:
  a: {command: x}
`))
	assert.Equal(t, []string{"b"},
		names("defaults: {command: x, disabled: true}\nservers: {a: {}, b: {enabled: true}}"))
}

func TestTransport(t *testing.T) {
	for keys, want := range map[string]Transport{
		"command: x, type: local":                 Stdio,
		"url: 'https://h'":                        Detect,
		"serverUrl: 'HTTP://[::1]:80/mcp'":        Detect,
		"url: 'https://h', type: sse":             SSE,
		"url: 'https://h', type: ws":              WebSocket,
		"url: 'wss://h'":                          WebSocket,
		"httpUrl: 'https://h'":                    HTTP,
		"httpUrl: 'https://h', url: 'ws://other'": HTTP,
	} {
		assert.Equal(t, want, mustServer(t, "{"+keys+"}").Launch.Transport, keys)
	}
}

func TestBadServers(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{oneServer("args: [x]"), `2: server "a" needs a command or a url`},
		{oneServer("command: x", "url: http://h"), `2: server "a" has both a command and a url`},
		{oneServer("command: x", "type: sse"), `2: server "a" has type sse, which needs a url`},
		{oneServer("url: http://h", "type: stdio"), `2: server "a" has type stdio, which needs a command`},
		{oneServer("url: localhost:80/mcp"), "3: url: must be a valid URL"},
		{oneServer("url: ftp://h"), "3: url: must be a valid URL"},
		{oneServer("url: http://h:70000"), "3: url: has a port above 65535"},
		{oneServer("url: ws://h", "type: http"), "3: url: is a WebSocket URL, but the type is http"},
		{oneServer("url: http://h", "headers: {a/b: c}"), `4: "a/b" is not a valid header name`},
		{oneServer("url: http://h", `headers: {A: "b\r\nC: d"}`), "4: header A: must not hold a line break"},
		{"servers:\n  a: npx", `2: server "a": must be a mapping`},
		{"servers:\n  - command: x", "2: servers: must be a mapping"},
		{"servers:\n  \"\\e[2J\": {command: x}", `2: server "\x1b[2J" needs a printable name`},
		{"servers:\n  a: {command: x}\n  a: {command: y}", `3: duplicate key "a", first on line 2`},
		{"servers: {a: {command: x}}\nmcpServers: {a: {command: y}}", `2: duplicate key "a", first on line 1`},
	} {
		got := parseError(t, tt.text)
		assert.Contains(t, got, "c.yaml:"+tt.want)
		assert.NotContains(t, got, "\n", "one fault gets one message")
	}
}
