package clients

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config/edit"
)

func withServerA(t *testing.T, text string, off bool) string {
	doc, err := edit.Parse("config", []byte(text), nil)
	require.NoError(t, err)
	cfg, err := newConfig(doc)
	require.NoError(t, err)
	require.NoError(t, cfg.SetDisabled("a", off), text)
	return string(cfg.Bytes())
}

func TestDisablingAndEnablingUndoEachOther(t *testing.T) {
	for _, c := range []struct{ on, off string }{
		{
			"servers:\n  a:\n    command: x # c\n  # d\n  b: {command: y}\n",
			"servers:\n  a:\n    command: x # c\n    disabled: true\n  # d\n  b: {command: y}\n",
		},
		{
			"servers:\r\n  a: {command: x} # c\r\n",
			"servers:\r\n  a: {command: x, disabled: true} # c\r\n",
		},
		{
			"servers:\n  a: &a { command: x }\n",
			"servers:\n  a: &a { command: x, disabled: true }\n",
		},
		{
			"servers:\n  a:\n    enabled: true # c\n    command: x\n",
			"servers:\n  a:\n    enabled: false # c\n    command: x\n",
		},
		{
			"servers:\n  a:\n    disabled: false # c\n    command: x\n",
			"servers:\n  a:\n    disabled: true # c\n    command: x\n",
		},
		{
			`{"mcpServers": {"a": {"command": "x"}}} // c`,
			`{"mcpServers": {"a": {"command": "x", "disabled": true}}} // c`,
		},
		{
			`{"servers": {"a": {"enabled": true /* c */, "command": "x"}}}`,
			`{"servers": {"a": {"enabled": false /* c */, "command": "x"}}}`,
		},
		{
			"{\"servers\": {\"a\": {\n  \"command\": \"x\" // c\n}}}",
			"{\"servers\": {\"a\": {\n  \"command\": \"x\", // c\n  \"disabled\": true\n}}}",
		},
	} {
		assert.Equal(t, c.off, withServerA(t, c.on, true))
		assert.Equal(t, c.on, withServerA(t, c.off, false))
	}
}

func TestEnablingOverrulesWhateverTurnsAServerOff(t *testing.T) {
	for _, c := range []struct{ off, on string }{
		{
			"defaults: {disabled: true}\nservers: {a: {command: x}, b: {command: y}}",
			"defaults: {disabled: true}\nservers: {a: {command: x, disabled: false}, b: {command: y}}",
		},
		{
			"servers: {a: {command: x, disabled: 'true', enabled: no}}",
			"servers: {a: {command: x, disabled: false, enabled: true}}",
		},
		{
			"x-o: &o {enabled: false}\nservers: {a: {<<: *o, command: x}}",
			"x-o: &o {enabled: false}\nservers: {a: {<<: *o, command: x, disabled: false, enabled: true}}",
		},
		{
			"x-o: &o true\nservers: {a: {command: x, disabled: *o}}",
			"x-o: &o true\nservers: {a: {command: x}}",
		},
	} {
		assert.Equal(t, c.on, withServerA(t, c.off, false))
	}
}

func TestDisablingLeavesTheServersThatShareAnAnchor(t *testing.T) {
	for _, c := range []struct{ on, off string }{
		{
			"servers:\n  b: &b {command: x}\n  a: *b # c\n",
			"servers:\n  b: &b {command: x}\n  a: {<<: *b, disabled: true} # c\n",
		},
		{
			"servers:\n  a: &a\n    command: x\n  b:\n    <<: *a\n",
			"servers:\n  a: &a\n    command: x\n    disabled: true\n  b:\n    <<: *a\n    disabled: false\n",
		},
	} {
		assert.Equal(t, c.off, withServerA(t, c.on, true))
	}
}

func TestASwitchThatCannotBeMadeChangesNothing(t *testing.T) {
	for text, off := range map[string]bool{
		"servers: {a: {disabled: true}}":                            false, // it has no command
		"servers: {a: {command: x, enabled: &yes true, pin: *yes}}": true,
		"x-s: &s {a: {command: x}}\nservers: {<<: *s}":              true,
	} {
		doc, err := edit.Parse("config", []byte(text), nil)
		require.NoError(t, err)
		cfg, err := newConfig(doc)
		require.NoError(t, err)
		assert.Error(t, cfg.SetDisabled("a", off))
		assert.False(t, cfg.Changed())
	}
}

func TestDisablingFillsInAKeyThatHasNoValue(t *testing.T) {
	for entry, want := range map[string]string{
		"\n    disabled:\n    command: x\n":       "\n    disabled: true\n    command: x\n",
		"\n    command: x\n    disabled:":         "\n    command: x\n    disabled: true",
		"\n    disabled:   # c\n    command: x\n": "\n    disabled: true   # c\n    command: x\n",
		"\n    enabled:\n    command: x\n":        "\n    enabled: false\n    command: x\n",
		"\n    disabled: ~\n    command: x\n":     "\n    disabled: true\n    command: x\n",
		" {disabled: , command: x}":               " {disabled: true, command: x}",
	} {
		assert.Equal(t, "servers:\n  a:"+want, withServerA(t, "servers:\n  a:"+entry, true))
	}
}
