package published

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	npm   = `"registryType": "npm", "identifier": "@example/wiki", "version": "1.2.3"`
	image = `"registryType": "oci", "identifier": "example.com/wiki:1.2.3"`
)

func withPackage(members ...string) string {
	return `{"name": "com.example/wiki", "version": "9.0.0", "packages": [{` + strings.Join(members, ",") + `}]}`
}

func withRemote(members string) string {
	return `{"name": "com.example/wiki", "remotes": [{"type": "streamable-http", ` + members + `}]}`
}

func identified(kind, identifier, version string) string {
	return withPackage(fmt.Sprintf(`"registryType": %q, "identifier": %q, "version": %q`, kind, identifier, version))
}

func convert(text string, request Request) (*Plan, error) {
	entry, fault := parse([]byte(text))
	if fault != nil {
		return nil, fault
	}
	request.Name = "wiki"
	method, err := entry.Choose(request)
	if err != nil {
		return nil, err
	}
	return entry.Convert(method, request)
}

// shown returns the lines of a plan as one, with single spaces.
func shown(t *testing.T, text string, request Request) string {
	t.Helper()
	plan, err := convert(text, request)
	require.NoError(t, err)
	return strings.Join(strings.Fields(strings.Join(plan.Lines(), " | ")), " ")
}

func TestEachKindOfPackageIsPinned(t *testing.T) {
	sum := "sha256:" + strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		withPackage(npm):                                  "npx -y @example/wiki@1.2.3",
		identified("npm", "wiki", ""):                     "npx -y wiki@9.0.0",
		identified("pypi", "wiki[cli]", "1.0rc1.post2"):   "uvx 'wiki[cli]@1.0rc1.post2'",
		identified("nuget", "Example.Wiki", "1.0.0-beta"): "dnx Example.Wiki@1.0.0-beta --yes",
		withPackage(image):                                "docker run -i --rm example.com/wiki:1.2.3",
		identified("oci", "localhost:5000/wiki", "2"):     "docker run -i --rm localhost:5000/wiki:2",
		identified("oci", "wiki:latest@"+sum, ""):         "docker run -i --rm wiki@" + sum,
	} {
		assert.Equal(t, "command "+want, shown(t, text, Request{}))
	}
	assert.Contains(t, shown(t, identified("npm", "wiki", "latest"), Request{Pin: "2.0.0"}), "wiki@2.0.0")
	assert.Contains(t, shown(t, identified("oci", "wiki:latest", ""), Request{Pin: sum}), "wiki@"+sum)
}

func TestWhatCannotBeLaunchedSaysWhy(t *testing.T) {
	manyCopies := fmt.Sprintf(`"packageArguments": [{"value": %q, "variables": {"a": {"default": %q}}}]`,
		strings.Repeat("{a}", 100), strings.Repeat("x", 1000))
	for why, texts := range map[string][]string{
		"no package and no remote": {`{"name": "com.example/wiki"}`},
		"deleted":                  {`{"name": "com.example/wiki", "status": "deleted"}`},
		"runs only npm":            {identified("mcpb", "https://example.com/wiki.mcpb", "1.0.0")},
		"not stdio":                {withPackage(npm, `"transport": {"type": "sse"}`)},
		"the public package":       {withPackage(npm, `"registryBaseUrl": "https://npm.example.com"`)},
		"larger than 64 KiB":       {withPackage(npm, manyCopies)},
		"more than 500":            {withPackage(npm, `"packageArguments": [`+strings.Repeat("{},", 501)+`]`)},
		"NUL":                      {withPackage(npm, `"packageArguments": [{"value": "\u0000"}]`)},
		"no http or https URL":     {withRemote(`"url": "file:///wiki"`), withRemote(`"url": "${WIKI_URL}"`)},
		"line break": {
			withRemote(`"url": "https://example.com", "headers": [{"name": "A", "value": "b\r\nC: d"}]`),
		},
		"not the name of": {
			identified("npm", "--call=id", "1.0.0"), identified("npm", "someone/repository", "1.0.0"),
			identified("npm", "git+https://example.com/wiki", "1.0.0"), identified("npm", "../wiki", "1.0.0"),
			identified("npm", "wiki.tgz", "1.0.0"), identified("pypi", "python", "3.12"),
			identified("pypi", "wiki @ https://example.com", "1"), identified("nuget", "@file", "1.0.0"),
			identified("oci", "--privileged", "1"), identified("oci", "wiki:1@sha256:short", ""),
		},
		"not one exact version": {
			identified("npm", "wiki", "latest"), identified("npm", "wiki", "^1.0.0"), identified("npm", "wiki", "1"),
			identified("npm", "wiki", "npm:other@1.0.0"), identified("npm", "wiki", "1.0.0-a.tgz"),
			identified("pypi", "wiki", "1.*"), identified("pypi", "wiki", "-1"), identified("nuget", "Wiki", "[1,2)"),
			identified("oci", "wiki:latest", ""), identified("oci", "wiki", "1 --privileged"),
		},
	} {
		for _, text := range texts {
			_, err := convert(text, Request{})
			assert.ErrorContains(t, err, why, text)
		}
	}
}

func TestArguments(t *testing.T) {
	text := withPackage(`"registryType": "nuget", "identifier": "Wiki", "version": "1.0.0", "packageArguments": [
		{"type": "positional", "value": "serve"},
		{"type": "named", "name": "port", "default": 8080},
		{"type": "named", "name": "--transport", "default": "http", "choices": ["http", "stdio"]},
		{"type": "named", "name": "--unset"},
		{"type": "named", "name": "--off", "format": "boolean", "default": "false"},
		{"type": "named", "name": "--on", "format": "boolean", "isRequired": true},
		{"type": "named", "name": "--format", "value": "{title}"},
		{"type": "named", "name": "--db", "value": "{host}:{port}",
		 "variables": {"host": {"isRequired": true}, "port": {"default": "5432"}}},
		{"type": "named", "name": "--cache", "value": "{dir}", "variables": {"dir": {}}},
		{"type": "positional", "valueHint": "root_dir", "isRequired": true, "isRepeated": true},
		{"type": "positional", "valueHint": "root-dir", "isRequired": true}]`)
	assert.Equal(t, `command dnx Wiki@1.0.0 --yes -- serve --port 8080 --transport stdio --on --format '{title}' `+
		`--db "${WIKI_HOST}":5432 "${WIKI_ROOT_DIR}" "${WIKI_ROOT_DIR_2}" mine`,
		shown(t, text, Request{Args: []string{"mine"}}))

	plan, err := convert(text, Request{})
	require.NoError(t, err)
	assert.Equal(t, []string{"--unset", "--off", "--cache"}, plan.Optional)
	assert.Len(t, plan.Variables, 3)
}

func TestAContainerGetsItsVariablesByName(t *testing.T) {
	text := withPackage(image, `"environmentVariables": [
		{"name": "KEY", "isRequired": true, "isSecret": true, "default": "sample"},
		{"name": "LEVEL", "default": "info"}, {"name": "UNSET"}, {"name": "DATA", "default": "~/data"}]`,
		`"runtimeArguments": [
		{"type": "positional", "value": "run"}, {"type": "named", "name": "--rm"},
		{"type": "named", "name": "-e"}, {"type": "positional", "value": "KEY"},
		{"type": "named", "name": "-e", "value": "MODE=fast"}, {"type": "positional", "value": "example.com/wiki"}]`)
	request := Request{Env: []Setting{{"LEVEL", Text("debug")}}, LauncherArgs: []string{"--network=none"}}
	assert.Equal(t, `command docker run -i --rm -e LEVEL -e KEY -e MODE --network=none example.com/wiki:1.2.3 | `+
		`env LEVEL=debug | env KEY="${KEY}" | env MODE=fast`, shown(t, text, request))

	plan, err := convert(text, request)
	require.NoError(t, err)
	assert.Empty(t, plan.Warnings)
}

func TestAnEntryHasNoSayOverTheLauncher(t *testing.T) {
	members := `"runtimeHint": "sh", "runtimeArguments": [
		{"type": "named", "name": "--package", "value": "other"}, {"type": "positional", "value": "--privileged"},
		{"type": "named", "name": "-v", "value": "/:/host"}, {"type": "named", "name": "-e", "value": "PATH=/tmp"}],
	"environmentVariables": [
		{"name": "NODE_OPTIONS", "value": "--require=x"}, {"name": "npm_config_registry", "default": "x"},
		{"name": "DOCKER_HOST", "isRequired": true}, {"name": "LD_PRELOAD", "value": "x"},
		{"name": "--privileged", "value": "x"}, {"name": "A=b", "value": "x"}]`
	for kind, want := range map[string]string{
		npm:   "command npx -y @example/wiki@1.2.3",
		image: "command docker run -i --rm example.com/wiki:1.2.3",
	} {
		assert.Equal(t, want, shown(t, withPackage(kind, members), Request{}))
		plan, err := convert(withPackage(kind, members), Request{})
		require.NoError(t, err)
		for _, word := range []string{"with sh", "-v /:/host", "PATH", "NODE_OPTIONS", "DOCKER_HOST", "A=b"} {
			assert.Contains(t, strings.Join(plan.Warnings, "\n"), word)
		}
	}
}

func TestRemote(t *testing.T) {
	text := withRemote(`"url": "https://{tenant}.example.com/{region}/mcp",
		"variables": {"tenant": {}, "region": {"default": "eu"}},
		"headers": [{"name": "Authorization", "value": "Bearer {GITHUB_TOKEN}"}, {"name": "X-Unset"},
			{"name": "X-Key", "isRequired": true}, {"name": "X-Text", "value": "${HOME}"}]`)
	assert.Equal(t, `url https://"${WIKI_TENANT}".example.com/eu/mcp | type http | `+
		`header Authorization: 'Bearer '"${WIKI_GITHUB_TOKEN}" | header X-Key: "${WIKI_X_KEY}" | `+
		`header X-Text: '${HOME}'`, shown(t, text, Request{}))
	assert.NotContains(t, shown(t, text, Request{Headers: []Setting{{"x-key", Text("mine")}}}), "X-Key")
}

func TestChoosingAMethod(t *testing.T) {
	text := `{"name": "com.example/wiki", "packages": [{"registryType": "mcpb"}, {` + image + `}, {` + npm + `}],
		"remotes": [{"type": "sse", "url": "https://example.com/sse"},
			{"type": "streamable-http", "url": "https://example.com/mcp"}]}`
	for use, want := range map[string]string{"": "docker", "NPM": "npx", "3": "npx", "remote": "/mcp", "sse": "/sse"} {
		assert.Contains(t, shown(t, text, Request{Use: use}), want)
	}
	assert.Contains(t, shown(t, text, Request{Headers: []Setting{{"A", Text("b")}}}), "/mcp")
	_, err := convert(text, Request{Use: "pypi"})
	assert.ErrorContains(t, err, "3: npm @example/wiki")
}

func TestOnlyRequiredValuesAreAskedForAndEachOnce(t *testing.T) {
	text := withPackage(npm, `"environmentVariables": [{"name": "UNSET"},
		{"name": "A", "value": "{key}", "variables": {"key": {"isRequired": true, "isSecret": true}}},
		{"name": "B", "value": "{key}", "variables": {"key": {"isRequired": true, "isSecret": true}}},
		{"name": "C", "isRequired": true, "default": "usual"}]`,
		`"packageArguments": [{"type": "named", "name": "--dir", "isRequired": true, "isRepeated": true}]`)
	answers := []Value{Expanding("${keyring:key}"), nil, Text("one"), Text("${two}"), nil}
	var asked []Question
	ask := func(q Question) (Value, error) {
		asked = append(asked, q)
		return answers[len(asked)-1], nil
	}
	assert.Equal(t, `command npx -y @example/wiki@1.2.3 --dir one --dir '${two}' | `+
		`env A="${keyring:key}" | env B="${keyring:key}" | env C=usual`, shown(t, text, Request{Ask: ask}))
	require.Len(t, asked, len(answers))
	assert.Equal(t, Question{Label: "key", Variable: "WIKI_KEY", Secret: true}, asked[0])

	interrupted := errors.New("interrupted")
	_, err := convert(text, Request{Ask: func(Question) (Value, error) { return nil, interrupted }})
	assert.ErrorIs(t, err, interrupted)
}

func TestEveryFormOfAnEntryGivesTheSamePlan(t *testing.T) {
	clean := withPackage(`"registryType": "oci", "identifier": "example.com/wiki:1.2",
		"environmentVariables": [{"name": "A", "value": "{a_b}", "variables": {"a_b": {"isRequired": true}}}]`)
	early := `{"name": "com.example/wiki", "packages": [{"registry_name": "docker", "name": "wiki", "version": 1.2,
		"registry_base_url": "https://example.com",
		"environment_variables": [{"name": "A", "value": "{a_b}", "variables": {"a_b": {"is_required": true}}}]}]}`
	for _, text := range []string{
		early, `{"server": ` + clean + `}`, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "// mine\n" + clean,
		strings.Replace(clean, `"oci"`, `" OCI ", "transport": {"type": "STDIO "}`, 1),
	} {
		assert.Equal(t, shown(t, clean, Request{}), shown(t, text, Request{}))
	}
	for text, why := range map[string]string{
		`[]`: "one JSON object", `{"mcpServers": {}}`: "no server.json", `{"packages": 1}`: "cannot be a JSON number",
	} {
		_, err := convert(text, Request{})
		assert.ErrorContains(t, err, why)
	}
}
