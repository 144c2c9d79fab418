package preset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/catalog/preset"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

func newArguments(fixed, defaults, input string) *preset.Arguments {
	override := &config.Override{Fixed: wire.Value(fixed).Object(), Defaults: wire.Value(defaults).Object()}
	return preset.New(override, wire.Value(input))
}

func TestApply(t *testing.T) {
	a := newArguments(`{"team_id":"7"}`, `{"limit":10,"after":"x"}`,
		`{"properties":{"team_id":{"type":"integer"},"teamId":{},"after":{"type":["string","null"]}}}`)
	for given, want := range map[string]string{
		`{}`:                               `{"limit":10,"after":"x","team_id":7}`,
		`{"limit":null,"after":null}`:      `{"after":null,"limit":10,"team_id":7}`,
		`{"limit":0,"after":"","n":1.10}`:  `{"limit":0,"after":"","n":1.10,"team_id":7}`,
		`{"team-id":1,"TEAM_ID":1,"q":{}}`: `{"q":{},"limit":10,"after":"x","team_id":7}`,
		`{"teamId":"its own parameter"}`:   `{"teamId":"its own parameter","limit":10,"after":"x","team_id":7}`,
	} {
		sent, err := a.Apply(wire.Value(given))
		require.NoError(t, err)
		assert.Equal(t, want, string(sent), given)
	}
	_, err := a.Apply(wire.Value(`"team_id=1"`))
	assert.ErrorIs(t, err, preset.ErrNotObject)
}

func TestAFixedParameterLeavesEveryPartOfTheTop(t *testing.T) {
	const shared = `"$defs":{"Base":{"properties":{"owner":{},"q":{}},"required":["owner","q"]}}`
	const input = `{"allOf":[{"$ref":"#/$defs/Base"}],"properties":{"parent":{"$ref":"#/$defs/Base"}},` + shared + `}`
	shown := newArguments(`{"owner":"acme"}`, `{}`, input).Schema(wire.Value(input))
	assert.JSONEq(t, `{"allOf":[{"properties":{"q":{}},"required":["q"]}],
		"properties":{"parent":{"$ref":"#/$defs/Base"}},`+shared+`}`, string(shown))
}

func TestASchemaThatRefersToItselfEnds(t *testing.T) {
	const input = `{"anyOf":[{"$ref":"#"},{"$ref":"#"}],"required":["owner"]}`
	shown := newArguments(`{"owner":"acme"}`, `{}`, input).Schema(wire.Value(input))
	assert.Equal(t, "[]", string(shown.Get("required")))
	assert.Less(t, len(shown), 1<<20)
}
