package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A level is one kind of mapping in the config.
type level struct {
	name string // under the schema's definitions, or "" for the top level
	keys section
	// configs are valid configs, each with the placeholder in a mapping of this kind.
	configs []string
}

const (
	childConfig  = `{"mcpServers": {"a": {"command": "a", %s}}}`
	remoteConfig = `{"mcpServers": {"a": {"url": "https://a.example/mcp", %s}}}`
	httpConfig   = `{"mcpServers": {"a": {"command": "a"}}, "http": {%s}}`
	oidcConfig   = `"oidc": {"issuer": "https://id.example", "audience": "a", %s}`
	placeholder  = `"x-placeholder": 0`
)

// nest puts each part in the place of the %s of the one before, and the placeholder in the last.
func nest(parts ...string) string {
	text := placeholder
	for _, part := range slices.Backward(parts) {
		text = fmt.Sprintf(part, text)
	}
	return text
}

func levels() []level {
	return []level{
		{"", newFileDraft("").keys(), []string{nest(`{"mcpServers": {"a": {"command": "a"}}, %s}`)}},
		{"server", new(serverDraft).keys(), []string{nest(childConfig), nest(remoteConfig)}},
		{"sandbox", new(sandboxDraft).keys(), []string{nest(childConfig, `"sandbox": {"read": [], %s}`)}},
		{"override", new(Override).keys(), []string{nest(childConfig, `"overrides": {"tool": {%s}}`)}},
		{"oauth", new(oauthDraft).keys(), []string{
			nest(remoteConfig, `"oauth": {"clientId": "a", "clientSecret": "b", %s}`),
		}},
		{"profile", new(profileDraft).keys(), []string{
			nest(`{"mcpServers": {"a": {"command": "a"}}, "profiles": {"p": {%s}}}`),
		}},
		{"scripts", new(Scripts).keys(), []string{nest(`{"mcpServers": {"a": {"command": "a"}}, "scripts": {%s}}`)}},
		{"http", new(httpDraft).keys(), []string{nest(httpConfig)}},
		{"tls", new(httpDraft).tlsKeys(), []string{nest(httpConfig, `"tls": {"cert": "c", "key": "k", %s}`)}},
		{"token", new(tokenDraft).keys(), []string{
			nest(httpConfig, `"tokens": [{"name": "a", "token": "0123456789abcdefghijklmn", %s}]`),
		}},
		{"oidc", new(oidcDraft).keys(), []string{nest(httpConfig, oidcConfig)}},
		{"subject", new(subjectDraft).keys(), []string{nest(httpConfig, oidcConfig, `"subjects": {"s": {%s}}`)}},
	}
}

// withKey returns a level's config with a key in the placeholder's place.
func withKey(t *testing.T, config, key string, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return strings.Replace(config, placeholder, fmt.Sprintf("%q: %s", key, encoded), 1)
}

// withoutKey returns a level's config with no key added.
func withoutKey(config string) string {
	if strings.Contains(config, `"scripts"`) {
		return strings.Replace(config, "{"+placeholder+"}", "true", 1) // an empty mapping leaves scripts off
	}
	return config
}

// A schema is config.schema.json.
type schema struct {
	root     *jsonschema.Schema
	resolved *jsonschema.Resolved
}

func loadSchema(t *testing.T) schema {
	t.Helper()
	root := new(jsonschema.Schema)
	require.NoError(t, json.Unmarshal([]byte(readText(t, "../../config.schema.json")), root))
	resolved, err := root.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	return schema{root, resolved}
}

func (s schema) properties(l level) map[string]*jsonschema.Schema {
	if l.name == "" {
		return s.root.Properties
	}
	return s.root.Definitions[l.name].Properties
}

// validate checks a config in YAML or JSON.
func (s schema) validate(t *testing.T, text string) error {
	t.Helper()
	document, fault := parseDocument([]byte(text))
	require.Nil(t, fault)
	var config any
	require.NoError(t, document.Decode(&config))
	return s.resolved.Validate(config)
}

// offered returns the values that an editor offers for a key: its choices, its examples, and true and false.
func (s schema) offered(key *jsonschema.Schema) []any {
	values := slices.Concat(key.Enum, key.Examples)
	if key.Type == "boolean" || slices.Contains(key.Types, "boolean") {
		values = append(values, true, false)
	}
	for _, alternative := range key.AnyOf {
		values = append(values, s.offered(alternative)...)
	}
	if definition := s.root.Definitions[strings.TrimPrefix(key.Ref, "#/definitions/")]; definition != nil {
		values = append(values, s.offered(definition)...)
	}
	return values
}

// eachKey runs a subtest for each key of the schema, at every level.
func (s schema) eachKey(t *testing.T, test func(t *testing.T, l level, name string, key *jsonschema.Schema)) {
	t.Helper()
	for _, l := range levels() {
		for name, key := range s.properties(l) {
			t.Run(l.name+"."+name, func(t *testing.T) { test(t, l, name, key) })
		}
	}
}

func TestEveryTableOfKeysIsALevel(t *testing.T) {
	sources, err := filepath.Glob("*.go")
	require.NoError(t, err)
	table := regexp.MustCompile(`(?m)^func .*\(\) section \{`)
	var tables []string
	for _, source := range sources {
		tables = append(tables, table.FindAllString(readText(t, source), -1)...)
	}
	assert.Len(t, tables, len(levels()), "a new table needs a definition in config.schema.json, and a row in levels")
}

func TestSchemaHasTheParsersKeys(t *testing.T) {
	s := loadSchema(t)
	for _, l := range levels() {
		properties := s.properties(l)
		var names []string
		for _, k := range l.keys {
			names = append(names, k.names...)
		}
		require.ElementsMatch(t, names, slices.Collect(maps.Keys(properties)), "level %q", l.name)

		for _, k := range l.keys {
			if _, foreign := k.value.(ignored); foreign {
				continue
			}
			assert.NotEmpty(t, properties[k.names[0]].Description, "%s has no description", k.names[0])
			for _, alias := range k.names[1:] {
				assert.Equal(t, k.names[0], filepath.Base(properties[alias].Ref), "the key that %s stands for", alias)
			}
		}
	}
}

func TestParserTakesWhatTheSchemaOffers(t *testing.T) {
	s := loadSchema(t)
	s.eachKey(t, func(t *testing.T, l level, name string, key *jsonschema.Schema) {
		for _, value := range s.offered(key) {
			// One config is enough, since a transport suits only one kind of server.
			taken := slices.ContainsFunc(l.configs, func(config string) bool {
				text := withKey(t, config, name, value)
				require.NoError(t, s.validate(t, text))
				c, err := Parse("c.yaml", []byte(text))
				return err == nil && len(c.Warnings) == 0
			})
			assert.True(t, taken, "the parser does not take %v", value)
		}
	})
}

func TestSchemaHasEveryChoice(t *testing.T) {
	s := loadSchema(t)
	t.Chdir(t.TempDir()) // parsing the key audit creates the file that it names
	s.eachKey(t, func(t *testing.T, l level, name string, key *jsonschema.Schema) {
		_, err := Parse("c.yaml", []byte(withKey(t, l.configs[0], name, "nonsense")))
		_, choices, isChoice := strings.Cut(fmt.Sprint(err), "must be one of ")
		if !isChoice || strings.Contains(key.Ref, "/properties/") {
			return
		}
		var offered []string
		for _, value := range s.offered(key) {
			offered = append(offered, fmt.Sprint(value))
		}
		assert.Subset(t, offered, strings.Split(choices, ", "))
	})
}

func TestSchemaNamesTheRealDefaults(t *testing.T) {
	settings := func(t *testing.T, text string) *Config {
		c := mustParse(t, text)
		require.Empty(t, c.Warnings)
		c.Digest = [32]byte{}
		return c
	}
	loadSchema(t).eachKey(t, func(t *testing.T, l level, name string, key *jsonschema.Schema) {
		if key.Default == nil {
			return
		}
		for _, config := range l.configs {
			without := settings(t, withoutKey(config))
			with := settings(t, withKey(t, config, name, key.Default))
			assert.EqualExportedValues(t, without, with)
			assert.Equal(t, without.HTTP.Rates, with.HTTP.Rates) // which has no exported field
		}
	})
}

func TestSchemaTakesRealConfigs(t *testing.T) {
	s := loadSchema(t)
	configs := manualExamples(t)
	released, err := filepath.Glob("../../testdata/*/config.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, released)
	for _, path := range append(released, "../../config.yaml.example", "../../deploy/kubernetes/config.yaml") {
		configs[path] = readText(t, path)
	}
	for place, text := range configs {
		assert.NoError(t, s.validate(t, text), place)
	}
}

func TestSchemaRefusesMisspeltKeys(t *testing.T) {
	s := loadSchema(t)
	s.eachKey(t, func(t *testing.T, l level, name string, _ *jsonschema.Schema) {
		require.NoError(t, s.validate(t, l.configs[0]))
		misspelt := name[:1] + name
		assert.ErrorContains(t, s.validate(t, withKey(t, l.configs[0], misspelt, "a")), misspelt)
	})
	assert.Error(t, s.validate(t, "defaults: {blok: [a]}"))
}

func TestSchemaRefusesWhatTheParserDoes(t *testing.T) {
	s := loadSchema(t)
	for _, key := range []string{
		"callTimeout: 30", "callTimeout: 1d", "maxResultSize: big", "rateLimit: 10", "maxConcurrent: many",
		"scope: everybody", "pin: [a]", "args: -y server", "block: true", "env: [A=b]", "sandbox: docker",
	} {
		text := oneServer("command: a", key)
		parseError(t, text)
		assert.Error(t, s.validate(t, text), key)
	}
}
