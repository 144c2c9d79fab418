package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

func withOverride(override string) string {
	return "mcpServers:\n  a:\n    command: a\n    overrides:\n      find: " + override + "\n"
}

func TestArgumentsKeepTheirTypesAndDigits(t *testing.T) {
	t.Setenv("OWNER", `a"b`)
	cfg := mustParse(t, withOverride(`{fixed: {id: 9007199254740993, n: "7", on: yes, ok: True, at: 2026-01-02,
        no: null, deep: [{owner: "${OWNER}"}]}}`))
	assert.Equal(t,
		`{"id":9007199254740993,"n":"7","on":"yes","ok":true,"at":"2026-01-02","no":null,`+
			`"deep":[{"owner":"a\"b"}]}`,
		string(cfg.Servers[0].Overrides["find"].Fixed.Value()))
}

func TestAServersOverridesAreLaidOverTheDefaults(t *testing.T) {
	cfg := mustParse(t, withOverride(`{fixed: {b: 2}}`)+"  other: {command: b}\n"+
		"defaults: {overrides: {find: {name: look, fixed: {a: 1}}}}")
	assert.Equal(t, "look", cfg.Servers[0].Overrides["find"].Name)
	assert.Equal(t, `{"a":1,"b":2}`, string(cfg.Servers[0].Overrides["find"].Fixed.Value()))
	assert.Equal(t, `{"a":1}`, string(cfg.Servers[1].Overrides["find"].Fixed.Value()))
}

func TestAnArgumentIsSecretIfAnyNameInItSaysSo(t *testing.T) {
	t.Setenv("PLAIN", "plain-value")
	t.Setenv("WIKI_TOKEN", "token-value")
	cfg := mustParse(t, withOverride(`{defaults: {
        token: "${PLAIN}", auth: {user: "${PLAIN}"}, deep: [{Authorization: "${PLAIN}"}], query: "t=${WIKI_TOKEN}",
        owner: "${PLAIN}", project_key: ACME}}`))
	assert.Equal(t, []string{"token", "auth", "deep", "query"}, cfg.Servers[0].Overrides["find"].Secret)
}

func TestEachPersonsLaunchFetchesTheSecretsInArguments(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "key"), "hush-value")
	cfg, err := Parse(filepath.Join(dir, "c.yaml"),
		[]byte(withOverride(`{fixed: {a: [1, "k=${file:key}"]}}`)+"    scope: user"))
	require.NoError(t, err)
	own := cfg.ServerFor("a", identity.OfToken("ann", "token"))
	s, err := own.Resolve(t.Context(), Launcher{Hide: func(...string) {}})
	require.NoError(t, err)
	assert.Equal(t, []FetchedArgument{{"find", "a", wire.Value(`[1,"k=hush-value"]`)}}, s.Launch.Arguments)
}

func TestABadOverrideIsRefusedWithItsCause(t *testing.T) {
	var doublings strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doublings, ", a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	bomb := "{fixed: {a0: &a0 [x, x]" + doublings.String()
	for override, want := range map[string]string{
		`{fxed: {a: 1}}`:                    `did you mean "fixed"`,
		`{pinned: {a: 1}}`:                  `unknown key "pinned"`,
		`{fixed: [a]}`:                      "must be a mapping",
		`{fixed: {a: }}`:                    "has no value",
		`{fixed: {zip: 01234}}`:             "could be a number or text",
		`{fixed: {a: 1}, defaults: {a: 2}}`: "under both fixed and defaults",
		`{fixed: {a: &a [*a]}}`:             "alias of itself",
		bomb + "}}":                         "larger than 16 MiB",
		`{annotations: {readOnlyHint: 7}}`:  "readOnlyHint",
		`{inputSchema: {type: array}}`:      "of type object",
		`{inputSchema: {required: true}}`:   "list of names",
	} {
		_, err := Parse("c.yaml", []byte(withOverride(override)))
		assert.ErrorContains(t, err, want, override)
	}
}

// FuzzOverride holds that an override either is refused, or gives valid JSON and one meaning for each argument.
func FuzzOverride(f *testing.F) {
	f.Add(`{name: x, fixed: {a: [1.5e3, {b: ~}]}, defaults: {"c\n": "${HOME}"}, inputSchema: {properties: {}}}`)
	f.Add(`{annotations: {title: 1, <<: {aHint: no}}, fixed: {a: &a {b: !!binary aGk=}, c: *a}}`)
	f.Fuzz(func(t *testing.T, override string) {
		cfg, err := Parse("c.yaml", []byte(withOverride(strings.ReplaceAll(override, "envFile", ""))))
		if err != nil {
			return
		}
		for _, s := range cfg.Servers {
			for _, o := range s.Overrides {
				for _, fixed := range o.Fixed {
					require.Nil(t, o.Defaults.Get(fixed.Name), "%q is both fixed and a default", fixed.Name)
				}
				values := []wire.Value{o.Fixed.Value(), o.Defaults.Value(), o.Annotations.Value(), o.InputSchema}
				for _, v := range values {
					if v != nil {
						_, err := wire.ParseValue(v)
						require.NoError(t, err, "%s", v)
					}
				}
			}
		}
	})
}
