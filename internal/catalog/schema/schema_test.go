package schema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/wire"
)

func TestTypes(t *testing.T) {
	const definitions = `{"n":{"type":"number"},"a/b c":{"type":"boolean"},"loop":{"$ref":"#/$defs/loop"},` +
		`"either":{"anyOf":[{"type":"array"},{"type":"null"}]}}`
	for property, want := range map[string][]string{
		`{"type":"string"}`:                                {"string"},
		`{"type":["integer","null"]}`:                      {"integer", "null"},
		`{"oneOf":[{"type":"null"},{"$ref":"#/$defs/n"}]}`: {"null", "number"},
		`{"anyOf":[{"const":"1"},{"const":"2"}]}`:          {"string"},
		`{"enum":["1",null]}`:                              {"string", "null"},
		`{"allOf":[{"$ref":"#/$defs/n"}]}`:                 {"number"},
		`{"$ref":"#/$defs/a~1b%20c"}`:                      {"boolean"},
		`{"$ref":"#/$defs/either/anyOf/0"}`:                {"array"},
		`{"$ref":"#"}`:                                     {"object"},
		`{"$ref":"#/$defs/either/anyOf/2"}`:                nil,
		`{"$ref":"#/$defs/loop"}`:                          nil,
		`{"$ref":"other.json#/$defs/n"}`:                   nil,
		`{"anyOf":[{"type":"string"},{}]}`:                 nil,
		`{"type":7}`:                                       nil,
		`true`:                                             nil,
	} {
		text := `{"type":"object","properties":{"p":` + property + `},"$defs":` + definitions + `}`
		root := schema.Root(wire.Value(text))
		assert.Equal(t, want, root.Property("p").Types(), property)
	}
}

func TestAPropertyThatAlternativesShareHasNoKnownType(t *testing.T) {
	root := schema.Root(wire.Value(`{"anyOf":[{"properties":{"a":{"type":"string"},"b":{"type":"string"}}},` +
		`{"properties":{"b":{"type":"number"}}}]}`))
	assert.Equal(t, []string{"string"}, root.Property("a").Types())
	assert.Empty(t, root.Property("b").Types())
	assert.Empty(t, schema.Root(nil).Property("a").Types())
}

func TestFits(t *testing.T) {
	for value, want := range map[string][]string{
		`7`: {"integer", "number"}, `1e3`: {"integer", "number"}, `0.5`: {"number"},
		`"7"`: {"string"}, `false`: {"boolean"}, `null`: {"null"}, `[]`: {"array"}, `{}`: {"object"},
	} {
		var got []string
		for _, name := range []string{"integer", "number", "string", "boolean", "null", "array", "object"} {
			if schema.Fits(wire.Value(value), []string{name}) {
				got = append(got, name)
			}
		}
		assert.Equal(t, want, got, value)
	}
}
