package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachKeyReachesItsField(t *testing.T) {
	c := mustParse(t, oneServer(
		"command: run", "protocol: Legacy", "prefix: ''", "roots: no", "minTools: 3", "start: lazy",
		"idleTimeout: 1s", "startTimeout: 2s", "readyWait: 3s", "callTimeout: 4s", "maxCallTime: 5s",
		"healthInterval: 6s", "healthTimeout: 7s", "maxBackoff: 8s", "restart: 'False'", "maxRestarts: 0",
		"maxConcurrent: unlimited", "rateLimit: 10/s", "inheritEnv: [A, B]", "stopTimeout: 10s",
	)+"startupWait: 9s\nmaxNameLength: 16\nmaxMessageSize: 1MiB\nlogLevel: WARNING\nlogFormat: JSON\n")
	const s = time.Second
	assert.Equal(t, &Config{
		Path: "c.yaml", StartupWait: 9 * s, MaxNameLength: 16, MaxMessageSize: 1 << 20,
		LogLevel: "warn", LogFormat: "json",
		Servers: []*Server{{
			Name: "a", MinTools: 3, Lazy: true, RateLimit: Rate{10, s},
			Launch: Launch{
				Transport: Stdio, Command: "run", Protocol: ProtocolLegacy, Inherit: []string{"A", "B"},
			},
			IdleTimeout: s, StartTimeout: 2 * s, ReadyWait: 3 * s, CallTimeout: 4 * s, MaxCallTime: 5 * s,
			HealthInterval: 6 * s, HealthTimeout: 7 * s, MaxBackoff: 8 * s, StopTimeout: 10 * s,
			Scope: ScopeShared, MaxResultSize: 8 << 20,
		}},
		Profiles: map[string]*Profile{}, Variables: []string{"A", "B"},
		HTTP: c.HTTP, Digest: c.Digest, secrets: c.secrets,
	}, c)
}

func TestNullLeavesTheDefault(t *testing.T) {
	assert.Equal(t, mustServer(t, "command: run"), mustServer(t,
		"command: run", "args:", "env:", "cwd: null", "url:", "prefix:",
		"callTimeout: ~", "inheritEnv:", "allow: null", "block:"))
}

func TestNearMissesAreErrors(t *testing.T) {
	for typed, meant := range map[string]string{
		"blok": "block", "blcok": "block", "Block": "block", "comand": "command", "evn": "env", "uri": "url",
		"call_timeout": "callTimeout", "CALL-TIMEOUT": "callTimeout", "helthIntervall": "healthInterval",
		"exclude_tools": "excludeTools", "disable": "disabled",
	} {
		assert.Equal(t, `c.yaml:3: unknown key "`+typed+`"; did you mean "`+meant+`"?`,
			parseError(t, oneServer(typed+": x")))
	}
	assert.Equal(t, `c.yaml:1: unknown key "mcp_servers"; did you mean "mcpServers"?`, parseError(t, "mcp_servers: {}"))
	assert.Equal(t, `c.yaml:2: unknown key "blok"; did you mean "block"?`, parseError(t, "defaults:\n  blok: []"))
}

func TestOtherUnknownKeysAreWarnings(t *testing.T) {
	for _, name := range []string{"tools", "port", "startup_timeout_sec", "names"} {
		c := mustParse(t, oneServer("command: x", name+": 1"))
		assert.Equal(t, []string{`c.yaml:4: unknown key "` + name + `" is ignored`}, c.Warnings)
	}
	assert.Equal(t, []string{"c.yaml:1: there are no servers; list them under mcpServers"}, mustParse(t, "{}").Warnings)
}

func TestKeysOfOtherClients(t *testing.T) {
	c := mustParse(t, `{"$schema": "s", "inputs": [{"id": "x"}], "globalShortcut": "", "mcpServers": {"a": {
		"command": "x", "autoApprove": [], "alwaysAllow": [], "description": "d", "dev": {},
		"type": "stdio", "transport": "stdio",
		"timeout": 60}}}`)
	assert.Equal(t, []string{"c.yaml:4: another client's timeout is ignored; set callTimeout, with a unit"}, c.Warnings)
	assert.Equal(t, 5*time.Minute, c.Servers[0].CallTimeout)
}

func TestBadValues(t *testing.T) {
	for line, want := range map[string]string{
		"callTimeout: 30":       "callTimeout: 30 is ambiguous without a unit; write 30s or 30ms",
		"restart: maybe":        "restart: must be one of true, false",
		"type: tcp":             "type: must be one of stdio, http, sse, ws, auto",
		"minTools: -1":          "minTools: must be at least 0",
		"maxConcurrent: 1.5":    "maxConcurrent: must be a whole number",
		"cwd: [a]":              "cwd: must be a single value",
		"args: -y pkg":          "args: must be a list",
		"args: [a, null]":       "args: item 2: has no value",
		"args: [a: b]":          "args: item 1: must be a single value",
		`args: ["a\0"]`:         "args: item 1: must not hold a NUL",
		"env: [A=b]":            "env: must be a mapping",
		"env: {A: [b]}":         `variable "A": must be a single value`,
		"inheritEnv: [A=b]":     "inheritEnv: must be true, false or a list of variable names",
		"headers: {A: b, a: c}": `duplicate key "a", first on line 4`,
		"block: a, b":           "block: must be a list",
		"block: ['[a']":         `bad pattern "[a"`,
		"allow:":                "allow: is ambiguous without a list",
		"cmd: y":                `"cmd" means the same as "command" on line 3`,
	} {
		assert.Contains(t, parseError(t, oneServer("command: x", line)), "c.yaml:4: "+want)
	}
}

func TestAllFaultsAreReportedInLineOrder(t *testing.T) {
	_, err := Parse("", []byte("mcpServers:\n  a: {}\nmaxNameLength: 15\nmaxMessageSize: 0\n"))
	require.EqualError(t, err, `config:2: server "a" needs a command or a url
config:3: maxNameLength: must be at least 16
config:4: maxMessageSize: must be at least 1024`)
}

func TestAGuardThatWouldGuardNothingIsAnError(t *testing.T) {
	assert.Contains(t, parseError(t, oneServer("command: run", "confirm: true")),
		`c.yaml:4: confirm: takes a list of patterns`)
	assert.Contains(t, parseError(t, oneServer("command: run")+"block: [rm]\n"),
		`c.yaml:4: "block" belongs under a server`)
}

func TestANearMissOfAKeyThatWasAddedLaterStillLoads(t *testing.T) {
	cfg, err := Parse("", []byte("mcpServers: {a: {command: a, stopTimeoutMs: 5000}}"))
	require.NoError(t, err)
	require.Len(t, cfg.Warnings, 1)
	assert.Contains(t, cfg.Warnings[0], `did you mean "stopTimeout"?`)
	assert.Equal(t, 2*time.Second, cfg.Servers[0].StopTimeout)
}

func TestConfirmTimeoutComesFromTheNearestPlace(t *testing.T) {
	const servers = "mcpServers: {a: {command: a, confirmTimeout: 0}, b: {command: b}}\n"
	for text, want := range map[string]*time.Duration{
		"":                   nil,
		"confirmTimeout: 1s": new(time.Second),
		"defaults: {confirmTimeout: 1m}\nconfirmTimeout: 1s": new(time.Minute),
	} {
		cfg := mustParse(t, servers+text)
		assert.Empty(t, cfg.Warnings)
		assert.Equal(t, new(time.Duration(0)), cfg.Servers[0].ConfirmTimeout)
		assert.Equal(t, want, cfg.Servers[1].ConfirmTimeout)
	}
}

func TestAnotherProgramsSettingUnderALaterKeyStillLoads(t *testing.T) {
	for _, text := range []string{
		"history: {size: 100}", "history: [a]", "history: 100", "confirmTimeout: 30000",
		"defaults: {instructions: [a.md]}", "defaults: {stopTimeout: 5}", "defaults: {confirmTimeout: [1]}",
	} {
		cfg := mustParse(t, "mcpServers: {a: {command: a}}\n"+text)
		assert.Equal(t, HistoryUnset, cfg.History)
		assert.Equal(t, 2*time.Second, cfg.Servers[0].StopTimeout)
		assert.Nil(t, cfg.Servers[0].ConfirmTimeout)
		assert.Len(t, cfg.Warnings, 1, text)
	}
}
