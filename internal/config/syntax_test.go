package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"patchbay/internal/config/textfile"
)

// savedForms returns text as different editors save it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	little, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	big, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return map[string]string{
		"plain": text, "BOM and CRLF": "\ufeff" + crlf, "CR": strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16LE": little, "UTF-16BE": big, "no last newline": strings.TrimSuffix(text, "\n"),
	}
}

func TestEveryFormGivesTheSameServerAndLines(t *testing.T) {
	for syntax, text := range map[string]string{
		"YAML": `---
mcpServers:
  a:
    colour: red # unknown
    command: bin/run
    args: [é😀, 1.10, true]
    env: {PORT: 8080, GONE: null}
---
`,
		"YAML flow": `{
mcpServers: {
  a: {command: bin/run, args: [é😀, 1.10, true],
    colour: red, env: {PORT: 8080, GONE: ~}}}}
`,
		"JSON": `/* mine,
   all mine */ {
	"servers": {"a": {
		"colour": "red",
		"command": "bin\/run", // here
		"args": ["\u00e9\ud83d\ude00", 1.10, true,],
		"env": {"PORT": 8080, "GONE": null},
	}},
} // the end
`,
	} {
		for form, saved := range savedForms(t, text) {
			t.Run(syntax+"/"+form, func(t *testing.T) {
				c := mustParse(t, saved)
				assert.Equal(t, Launch{
					Transport: Stdio, Command: "bin/run", Args: []string{"é😀", "1.10", "true"},
					Env: map[string]string{"PORT": "8080"}, Protocol: ProtocolAuto, Roots: true,
				}, c.Servers[0].Launch)
				assert.Equal(t, []string{`c.yaml:4: unknown key "colour" is ignored`}, c.Warnings)
			})
		}
	}
}

func TestQuotedNullAndMergeKeyAreText(t *testing.T) {
	c := mustParse(t, `{"servers": {"a": {"command": "null", "env": {"<<": "~x", "E": ""}}}}`)
	assert.Equal(t, "null", c.Servers[0].Launch.Command)
	assert.Equal(t, map[string]string{"<<": "~x", "E": ""}, c.Servers[0].Launch.Env)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	c := mustParse(t, `
x-node: &node {command: npx, minTools: 1, prefix: n}
x-more: &more {minTools: 2, args: &args [-y]}
mcpServers:
  a:
    prefix: own
    <<: [*node, *more]
  b: {command: uvx, args: *args}
  c: *node
`)
	assert.Empty(t, c.Warnings)
	require.Len(t, c.Servers, 3)
	a := c.Servers[0]
	assert.Equal(t, "own", a.Prefix)
	assert.Equal(t, 1, a.MinTools)
	assert.Equal(t, []string{"-y"}, a.Launch.Args)
	assert.Equal(t, []string{"-y"}, c.Servers[1].Launch.Args)
	assert.Equal(t, "npx", c.Servers[2].Launch.Command)
}

func TestAnchorThatMergesItselfEnds(t *testing.T) {
	c := mustParse(t, "mcpServers:\n  a: &a {command: run, <<: *a}\n")
	assert.Equal(t, "run", c.Servers[0].Launch.Command)
}

func TestSyntaxErrors(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"", "c.yaml:1: the file is empty"},
		{"# later\n\n", "c.yaml:1: the file is empty"},
		{"- a\n", "c.yaml:1: the file: must be a mapping"},
		{"logLevel: info\n---\nlogFormat: json\n", "c.yaml:3: a second YAML document"},
		{"logLevel: info\n# caf\xe9\n", "c.yaml:2: the text is not UTF-8"},
		{
			"mcpServers:\n\ta: {}\n",
			"c.yaml:2: invalid YAML: found character that cannot start any token; indent with spaces",
		},
		{oneServer("command: x", "cwd: y") + "   args: []\nlogLevel: info\n", "c.yaml:5: invalid YAML"},
		{oneServer("command: x", "block: [*_delete]", "cwd: y"), "c.yaml:4: invalid YAML: unknown anchor; put"},
		{oneServer("command: x", "block: [*]", "cwd: y"), "c.yaml:4: invalid YAML: unknown anchor; put"},
		{
			oneServer("command: x", "args: [${A}]", "cwd: y"),
			"c.yaml:4: invalid YAML: did not find expected ',' or ']'; close",
		},
		{"```json\n{}\n```\n", "c.yaml:1: invalid YAML: remove the ``` lines"},
		{oneServer("command:\u00a0x", "cwd: y"), "no-break spaces"},
		{`{"a":` + strings.Repeat("[", maxFileSize-10), "c.yaml:1: more than 10000 brackets are open"},
		{oneServer("command: x", "<<: 3"), "c.yaml:4: <<: must be a mapping"},
		{oneServer("command: x", "command: y"), `c.yaml:4: duplicate key "command", first on line 3`},
		{"{\n\"servers\": {}\n\"inputs\": []}", "c.yaml:3: invalid JSON"},
		{"{\n\"servers\": {\n", "c.yaml:2: invalid JSON"},
		{
			"{\n\"cwd\": \"C:\\Users\"}",
			`c.yaml:2: invalid JSON: text needs double quotes on one line, with each \ written as \\`,
		},
		{"{\"inputs\": [],\n\"inputs\": []}", `c.yaml:2: duplicate key "inputs", first on line 1`},
	} {
		assert.Contains(t, parseError(t, tt.text), tt.want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(oneServer("command: &c x", "args: [*c]", "<<: {env: {A: '${B:-${C}}'}}", "block: '{a,b}*'"))
	f.Add(`{"servers": {"a": {"url": "ws://h", "headers": {"A": "b"}, "rateLimit": "1/s"}}} // c`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("", []byte(text))
		if err != nil {
			require.ErrorAs(t, err, new(*textfile.Error))
			return
		}
		for _, s := range c.Servers {
			assert.NotEmpty(t, s.Launch.Transport)
		}
	})
}
