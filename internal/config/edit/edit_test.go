package edit

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var server = Object().With("c", String("x"))

func parse(t *testing.T, syntax Syntax, text string) *Document {
	t.Helper()
	doc, err := Parse("file", []byte(text), syntax)
	require.NoError(t, err)
	return doc
}

func TestAdd(t *testing.T) {
	for name, c := range map[string]struct {
		syntax     Syntax
		text, want string
	}{
		"YAML, only comments": {nil, "# hi", "# hi\ns:\n  n:\n    c: x\n"},
		"YAML, no table":      {nil, "---\nk: 1\n", "---\nk: 1\ns:\n  n:\n    c: x\n"},
		"YAML, null":          {nil, "s:\nk: 1\n", "s:\n  n:\n    c: x\nk: 1\n"},
		"YAML, tilde":         {nil, "s: ~ # none\n", "s: # none\n  n:\n    c: x\n"},
		"YAML, empty flow":    {nil, "s: { }", "s:\n  n:\n    c: x\n"},
		"YAML, flow":          {nil, "s: {é: {c: \"}\"}} # }\n", "s: {é: {c: \"}\"}, n: {c: x}} # }\n"},
		"YAML, flow on lines": {nil, "s: {\n  a: 1 # one\n}\n", "s: {\n  a: 1 # one\n, n: {c: x}}\n"},
		"YAML, all flow":      {nil, "{s: {}}\n", "{s: { n: {c: x}}}\n"},
		"YAML, four spaces": {
			nil, "s:\n    a: 1\n\n# k\nk: 1\n", "s:\n    a: 1\n    n:\n        c: x\n\n# k\nk: 1\n",
		},
		"YAML, block text":    {nil, "s:\n  a: |\n    # text\n", "s:\n  a: |\n    # text\n  n:\n    c: x\n"},
		"YAML, CR":            {nil, "s:\r  a: 1\r", "s:\r  a: 1\r  n:\r    c: x\r"},
		"YAML, mixed endings": {nil, "s:\r\n  a: 1\n", "s:\r\n  a: 1\n  n:\n    c: x\n"},
		"JSON, only comments": {
			nil, "// hi", "// hi\n{\n  \"s\": {\n    \"n\": {\n      \"c\": \"x\"\n    }\n  }\n}\n",
		},
		"JSON, one line": {nil, `{"s":{"a":1}}`, `{"s":{"a":1, "n": {"c": "x"}}}`},
		"JSON, null": {
			nil, "{\n\t\"s\": null\n}", "{\n\t\"s\": {\n\t\t\"n\": {\n\t\t\t\"c\": \"x\"\n\t\t}\n\t}\n}",
		},
		"JSON, trailing comment": {
			nil, "{\"s\": {\n  \"a\": 1 // one\n}}",
			"{\"s\": {\n  \"a\": 1, // one\n  \"n\": {\n    \"c\": \"x\"\n  }\n}}",
		},
		"TOML, dotted keys": {TOML, "s.a.c = 1\nk = 1", "s.a.c = 1\nk = 1\n\n[s.n]\nc = \"x\"\n"},
	} {
		t.Run(name, func(t *testing.T) {
			doc := parse(t, c.syntax, c.text)
			require.NoError(t, doc.Add(Table{"s"}, "n", server))
			assert.Equal(t, c.want, string(doc.Bytes()))
		})
	}
}

func TestRemove(t *testing.T) {
	for name, c := range map[string]struct {
		syntax     Syntax
		text, want string
	}{
		"YAML, comments": {
			nil, "s:\n  # n\n  n:\n    c: x\n    # d: y\n\n  # a\n  a: 1\n", "s:\n  # n\n\n  # a\n  a: 1\n",
		},
		"YAML, last":         {nil, "s:\n  n: {\n    c: x\n  }\n# k\nk: 1\n", "s:\n# k\nk: 1\n"},
		"YAML, flow":         {nil, "s: {n: {c: x}, a: 1}\n", "s: {a: 1}\n"},
		"YAML, flow comment": {nil, "s: {\n  n: 1,\n  # a\n  a: 1\n}\n", "s: {\n  # a\n  a: 1\n}\n"},
		"JSON, one line":     {nil, `{"s": {"n": 1, "a": 2}}`, `{"s": {"a": 2}}`},
		"JSON, last":         {nil, "{\"s\": {\n  \"a\": 1, // a\n  \"n\": 2\n}}", "{\"s\": {\n  \"a\": 1 // a\n}}"},
		"TOML, split":        {TOML, "[s.n]\nc = 1\n\n# k\n[k]\n\n[s.n.env]\nA = '''\n[k2]\n'''\n", "\n# k\n[k]\n"},
		"TOML, inline":       {TOML, "[s]\nn = {c = 1}\na.c = 2\n", "[s]\na.c = 2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			doc, before := parse(t, c.syntax, c.text), parse(t, c.syntax, c.text)
			require.NoError(t, doc.Remove(Table{"s"}, "n"))
			assert.Equal(t, c.want, string(doc.Bytes()))
			if doc.syntax != YAML {
				require.NoError(t, doc.Copy(before, Table{"s"}, "n"))
				assert.True(t, doc.Root.Equal(before.Root))
			}
		})
	}
}

func TestEditsThatWouldDamageAreRefused(t *testing.T) {
	inline := parse(t, TOML, "s = {n = {c = 1}}\n")
	require.ErrorContains(t, inline.Add(Table{"s"}, "m", server), "by hand")
	require.ErrorContains(t, inline.Remove(Table{"s"}, "n"), "by hand")
	assert.False(t, inline.Changed())
	require.ErrorContains(t, parse(t, nil, "k: &k {}\ns: *k\n").Add(Table{"s"}, "n", server),
		"file:2: s must be a mapping")
}

func TestAnyTextSurvives(t *testing.T) {
	texts := Strings("", " ", "true", "No", "1e3", "007", "0x1f", "~", "-", "a: b", "#", "*", "${A}",
		"\"'\\", "a\nb", "\x1b", "\x7f", "\u0085", "\u2028", "😀", "2026-01-01", "<<")
	for _, syntax := range []Syntax{JSON, YAML, TOML} {
		for _, text := range texts.Values() {
			value := Object().With("a", String(text)).With("b", Strings(text))
			assert.NoError(t, parse(t, syntax, "").Add(Table{"s"}, text, value), "%T %q", syntax, text)
		}
	}
}

func TestUTF16StaysUTF16(t *testing.T) {
	encode := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	doc := parse(t, nil, encode("s:\r\n  é: 1\r\n  n: 2\r\n"))
	require.NoError(t, doc.Remove(Table{"s"}, "n"))
	assert.Equal(t, encode("s:\r\n  é: 1\r\n"), string(doc.Bytes()))
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := Parse("file", []byte(strings.Repeat("[", 5_000_000)), JSON)
	require.ErrorContains(t, err, "brackets are open")
	parse(t, JSON, `{"history": "\"`+strings.Repeat("[", 2*10_000)+`"}`)
}

func TestNoBreakSpacesAreNamed(t *testing.T) {
	_, err := Parse("file", []byte("k = 1\ns =\u00a02\n"), TOML)
	assert.Regexp(t, "^file:2: .*no-break spaces", err)
}

func TestSave(t *testing.T) {
	t.Setenv("PATCHBAY_STATE_DIR", t.TempDir())
	edited := func(t *testing.T, path string) *Document {
		doc, err := Open(path, nil)
		require.NoError(t, err)
		require.NoError(t, doc.Add(Table{"s"}, "n", server))
		return doc
	}
	t.Run("keeps what another program wrote", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "file")
		doc := edited(t, path)
		require.NoError(t, os.WriteFile(path, []byte("k: 1\n"), 0o600))
		require.ErrorContains(t, doc.Save(), "changed by another program")
	})
	t.Run("follows a dangling link", func(t *testing.T) {
		if runtime.GOOS == "windows" {
			t.Skip("links need a privilege")
		}
		dir := t.TempDir()
		require.NoError(t, os.Symlink("target", filepath.Join(dir, "link")))
		require.NoError(t, edited(t, filepath.Join(dir, "link")).Save())
		data, err := os.ReadFile(filepath.Join(dir, "target"))
		require.NoError(t, err)
		assert.Equal(t, "s:\n  n:\n    c: x\n", string(data))
	})
}

func TestATableCanBeNestedOrTheWholeFile(t *testing.T) {
	for before, after := range map[string]string{
		"s:\n  a:\n    x: 1 # why\n\n  # next\n  b: {}\n": "s:\n  a:\n    x: 1 # why\n    n: v\n\n  # next\n  b: {}\n",
		"s:\n  a: {x: 1}\n":              "s:\n  a: {x: 1, n: v}\n",
		`{"s": {"a": {"x": 1}, "b": 2}}`: `{"s": {"a": {"x": 1, "n": "v"}, "b": 2}}`,
	} {
		doc := parse(t, nil, before)
		require.NoError(t, doc.Add(Table{"s", "a"}, "n", String("v")))
		assert.Equal(t, after, string(doc.Bytes()))
		require.Error(t, doc.Add(Table{"s", "missing"}, "n", String("v")))
	}
	doc := parse(t, JSON, `{"a": 1}`)
	require.NoError(t, doc.Add(nil, "b", Bare("2")))
	require.NoError(t, doc.Remove(nil, "a"))
	assert.Equal(t, `{"b": 2}`, string(doc.Bytes()))
}
