package config

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withSandbox(own, shared string) string {
	return "defaults: {" + shared + "}\nmcpServers:\n  a:\n    command: a\n    " + own + "\n"
}

func TestSandboxRules(t *testing.T) {
	t.Setenv("WIKI", "Wiki.example.com")
	const open, closed = "{read: [], write: [], network: any}", "{read: [], write: [], network: none}"
	for _, tt := range []struct{ own, shared, want string }{
		{"sandbox: true", "", open},
		{"sandbox: On", "", open},
		{"sandbox: {}", "", open},
		{"sandbox: # read: [a]", "", open},
		{"sandbox: {network: NONE}", "", closed},
		{"sandbox: {network: []}", "", closed},
		{"sandbox: {network: false}", "", closed},
		{"sandbox: true", "sandbox: {network: none}", closed},
		{"sandbox: {read: []}", "sandbox: {network: none}", closed},
		{"sandbox: {filesystem: {}}", "sandbox: {network: none}", closed},
		{"sandbox: {network: any}", "sandbox: {network: [a.test]}", open},
		{"", "sandbox: true", open},
		{"sandbox: false", "sandbox: true", ""},
		{"sandbox: {filesystem: {allowWrite: [.]}, network: {allowedDomains: [a.test]}}", "", ""},
		{`sandbox: {network: ["${WIKI}.:443", "*.a.test:*", "::1"]}`, "",
			`{read: [], write: [], network: ["wiki.example.com:443", "*.a.test", "::1"]}`},
	} {
		var got string
		if rules := mustParse(t, withSandbox(tt.own, tt.shared)).Servers[0].Launch.Sandbox; rules != nil {
			got = rules.String()
		}
		assert.Equal(t, tt.want, got, "%s under %s", tt.own, tt.shared)
	}
}

func TestSandboxPathsAreFoundLikeACwd(t *testing.T) {
	for _, path := range []string{"~/notes", "notes", "~"} {
		launch := mustParse(t, withSandbox("sandbox: {write: "+path+"}", "cwd: "+path)).Servers[0].Launch
		assert.Equal(t, []string{launch.Dir}, launch.Sandbox.Write)
	}
}

func TestAMistakeInASandboxIsAnError(t *testing.T) {
	for own, want := range map[string]string{
		"sandbx: true":                             `did you mean "sandbox"`,
		"sandboxed: true":                          `did you mean "sandbox"`,
		"sandbox: strict":                          "must be true, false, or a mapping",
		"sandbox: [a]":                             "must be a mapping",
		"sandbox: {netwerk: none}":                 `did you mean "network"`,
		"sandbox: {deny: [a]}":                     `unknown key "deny"`,
		"sandbox: {filesystem: {}, network: none}": `unknown key "filesystem"`,
		"sandbox: {network: nome}":                 "must be none, any or a list",
		"sandbox: {network: [none]}":               "without a list",
		"sandbox: {network: }":                     "is ambiguous",
		"sandbox: {network: ['https://a.test']}":   "no scheme",
		"sandbox: {network: ['a.*.test']}":         "host name in ASCII",
		"sandbox: {network: ['a.test:0']}":         "from 1 to 65535",
		"sandbox: {read: ['']}":                    "a path is empty",
	} {
		_, err := Parse("c.yaml", []byte(withSandbox(own, "")))
		assert.ErrorContains(t, err, want, own)
	}
	cfg := mustParse(t, withSandbox(`sandbox: {read: ["${cmd:pwd}"]}`, ""))
	assert.ErrorContains(t, cfg.Servers[0].Problem, "cannot be used here")
	for _, rule := range []string{"read", "write", "network"} {
		cfg = mustParse(t, withSandbox("sandbox: {"+rule+`: ["${NOT_SET_ANYWHERE:-}"]}`, ""))
		assert.ErrorContains(t, cfg.Servers[0].Problem, "with its variables expanded", rule)
	}
}

func TestAServersEnvFileHasNoSayInItsSandbox(t *testing.T) {
	t.Setenv("DATA", "")
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "a.env"), "DATA=data")
	for _, rule := range []string{"read", "write", "network"} {
		s := loadServer(t, filepath.Join(dir, "c.yaml"),
			"command: '${DATA}'", "envFile: a.env", "sandbox: {"+rule+": ['${DATA}']}")
		assert.Equal(t, "data", s.Launch.Command)
		assert.ErrorContains(t, s.Problem, "DATA is unset", rule)
	}
}

func TestASandboxThatConfinesNothingSaysSo(t *testing.T) {
	for text, want := range map[string]string{
		"mcpServers: {a: {url: 'http://a.test', sandbox: true}}":                              "is not confined",
		"{defaults: {sandbox: true}, mcpServers: {a: {url: 'http://a.test', sandbox: true}}}": "is not confined",
		"sandbox: true\nmcpServers: {a: {command: a}}":                                        "confines nothing here",
		"mcpServers: {a: {command: a, sandbox: {filesystem: {allowWrite: [a]}}}}":             "VS Code's form",
	} {
		cfg := mustParse(t, text)
		assert.Nil(t, cfg.Servers[0].Launch.Sandbox)
		require.Len(t, cfg.Warnings, 1, text)
		assert.Contains(t, cfg.Warnings[0], want)
	}
	assert.Empty(t, mustParse(t, "defaults: {sandbox: true}\nmcpServers: {a: {url: 'http://a.test'}}").Warnings)
}

func FuzzHost(f *testing.F) {
	for _, seed := range []string{"a.test", "*.a.test:443", "[::ffff:1.2.3.4]:1", "*", "A.:*", "fe80::1%a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, err := ParseHost(text)
		if err != nil {
			return
		}
		require.Regexp(t, `^[][a-z\d*.:_-]+$`, host.String())
		again, err := ParseHost(host.String())
		require.NoError(t, err)
		require.Equal(t, host, again)
		require.True(t, host.Matches(host))
	})
}

// FuzzSandboxRules holds that rules either are refused, or mean the same when they are written as patchbay shows them.
func FuzzSandboxRules(f *testing.F) {
	for _, seed := range []string{
		"true", "{read: [/a, ~/b], write: c, network: none}", `{network: ["*.a.test:443", "[::1]:80", localhost]}`,
		"{<<: {network: []}, write: &a [/a/../b], read: *a}", "{filesystem: {}, network: {}}", `{read: "${NONE:-/a}"}`,
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "c.yaml")
	parse := func(rules string) (*Config, error) {
		return Parse(path, []byte(withSandbox("sandbox: "+rules, "")))
	}
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := parse(strings.ReplaceAll(text, "envFile", ""))
		if err != nil || cfg.Server("a").Problem != nil || cfg.Server("a").Launch.Sandbox == nil {
			return
		}
		rules := cfg.Server("a").Launch.Sandbox
		require.Equal(t, rules.Network == NetworkListed, len(rules.Hosts) > 0, "%s", rules)
		for _, granted := range slices.Concat(rules.Read, rules.Write) {
			if strings.Contains(granted, "$") || !utf8.ValidString(granted) || granted != strings.TrimSpace(granted) {
				return // which is not shown as it is written
			}
			require.True(t, filepath.IsAbs(granted) || runtime.GOOS == "windows", "%q", granted)
		}
		again, err := parse(rules.String())
		require.NoError(t, err)
		require.Equal(t, rules.String(), again.Server("a").Launch.Sandbox.String())
	})
}
