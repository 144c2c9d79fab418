package published

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
)

const sampleValue = "value-of-a-variable"

// load saves a plan in a config, sets its variables, and returns the server as patchbay would launch it.
func load(t *testing.T, plan *Plan) *config.Server {
	for _, variable := range plan.Variables {
		t.Setenv(variable.Name, sampleValue)
	}
	doc, err := edit.Parse("config.yaml", nil, nil)
	require.NoError(t, err)
	require.NoError(t, doc.Add(edit.Table{"mcpServers"}, "wiki", plan.Server()))
	cfg, err := config.Parse(doc.Path, doc.Bytes())
	require.NoError(t, err)
	require.NoError(t, cfg.Servers[0].Problem)
	return cfg.Servers[0]
}

// FuzzTextStaysText puts text on each side of a reference, of a default, and of other text.
func FuzzTextStaysText(f *testing.F) {
	for _, pair := range [][2]string{
		{"${cmd:id}", "${HOME}"}, {"$", "{HOME}"}, {"$$", "${file:/x}"}, {"~", "/.ssh"}, {"~/", "~"}, {"$${A}", "}"},
		{"\x1b[2J", "\u202e"}, {"a\ncommand: sh", "' \"#"}, {"${A:-", "}"}, {"${keyring:", "x}"},
	} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		both := a + b
		if a == "" || b == "" || !utf8.ValidString(a) || !utf8.ValidString(b) || len(both) > 1000 ||
			strings.Contains(both, "\x00") || strings.Contains(both, "__") {
			t.Skip()
		}
		variables := map[string]input{"__asked": {IsRequired: true}, "__b": {Default: scalar(b)}}
		var args []input
		for _, template := range []string{both, a + "{__b}", a + "{__asked}" + b} {
			args = append(args, input{Value: scalar(template), Variables: variables})
		}
		encoded, err := json.Marshal(args)
		require.NoError(t, err)
		env := `"environmentVariables": [` + strings.Replace(string(encoded[1:]), `"Name":""`, `"Name":"A"`, 1)
		text := withPackage(npm, `"packageArguments": `+string(encoded), env)
		plan, err := convert(strings.ReplaceAll(text, `"Variables"`, `"variables"`), Request{})
		require.NoError(t, err)

		launch := load(t, plan).Launch
		require.Equal(t, []string{"-y", "@example/wiki@1.2.3", both, both, a + sampleValue + b}, launch.Args)
		require.Equal(t, map[string]string{"A": both}, launch.Env)
		requirePrintable(t, plan.Lines())
	})
}

func requirePrintable(t *testing.T, lines []string) {
	for _, line := range lines {
		require.False(t, strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", line)
	}
}

// FuzzConvert holds that any file either is refused, or gives a launcher nothing but its own flags and one package.
func FuzzConvert(f *testing.F) {
	inputs := `[{"type": "named", "name": "-e", "value": "A={a}", "variables": {"a": {"isRequired": true}}}]`
	f.Add(withPackage(npm, `"packageArguments": `+inputs, `"environmentVariables": [{"name": "A", "default": "b"}]`))
	f.Add(withPackage(image, `"runtimeArguments": `+inputs))
	f.Add(identified("pypi", "wiki", "1.0"))
	f.Add(identified("nuget", "Wiki", "1.0.0"))
	f.Add(withRemote(`"url": "https://{a}.example.com", "headers": [{"name": "A", "value": "Bearer {b}"}]`))
	launch := regexp.MustCompile(`^((npx\n-y|uvx)\n[@\w][\w./,\[\]-]*@[vV]?\d[\w.!+-]*(\n|$)|` +
		`dnx\n\w[\w.-]*@\d[\w.+-]*\n--yes(\n--\n|$)|docker\nrun\n-i\n--rm(\n-e\n\w[\w.-]*)*\n\w[\w./:@-]*(\n|$))`)

	f.Fuzz(func(t *testing.T, text string) {
		plan, err := convert(text, Request{})
		if err != nil {
			return
		}
		requirePrintable(t, plan.Lines())
		requirePrintable(t, plan.Optional)
		if plan.Command() == "" {
			return
		}
		server := load(t, plan)
		require.Regexp(t, launch, server.Launch.Command+"\n"+strings.Join(server.Launch.Args, "\n"))
		for name := range server.Launch.Env {
			require.False(t, steersLauncher(name), name)
		}
	})
}
