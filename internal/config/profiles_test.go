package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// withProfile returns a config whose profile is on line 5.
func withProfile(text string) string {
	return "mcpServers:\n  files: {command: x}\n  spare: {command: x, disabled: true}\nprofiles:\n  " + text + "\n"
}

func TestAMistakenProfileIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		`p: {servers: [fils]}`: `unknown server "fils"`,
		`p: {allow: ["a[b"]}`:  `a[b`,
		`p: {block: ["a[b"]}`:  `a[b`,
		`p: {tools: [a]}`:      `tools`,
		`p: {servers: {a: b}}`: `servers`,
		`p: [files]`:           `profile`,
		`"a/b": {servers: []}`: `part of a URL`,
		`p: {servers: }`:       `servers`,
		`p: {allow: }`:         `allow`,
	} {
		t.Run(text, func(t *testing.T) {
			message := parseError(t, withProfile(text))
			assert.Contains(t, message, "c.yaml:5")
			assert.Contains(t, message, want)
		})
	}
}

func TestWhichServersAProfileHas(t *testing.T) {
	c := mustParse(t, withProfile(
		"{all: {}, none: {servers: []}, one: {servers: [files, spare]}, other: {servers: [spare]}}"))
	for name, want := range map[string]bool{
		"": true, "all": true, "one": true, "none": false, "other": false, "removed": false,
	} {
		assert.Equal(t, want, c.Profile(name).Has("files"), name)
	}
	assert.Empty(t, c.UnknownProfile("one"))
	assert.Contains(t, c.UnknownProfile("onw"), "one")
}
