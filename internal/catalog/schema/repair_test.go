package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/wire"
)

const (
	integer = `{"type":"integer"}`
	record  = `{"type":"object","properties":{"n":` + integer + `}}`
	list    = `{"type":"array","items":` + integer + `}`
)

// An empty want means that the value is left alone.
var repairs = []struct{ schema, sent, want string }{
	{integer, `"9007199254740993"`, `9007199254740993`},
	{integer, `"5.5"`, ""},
	{integer, `"007"`, ""},
	{integer, `""`, ""},
	{`{"type":"boolean"}`, `"false"`, `false`},
	{`{"type":"boolean"}`, `"yes"`, ""},
	{`{"type":["number","null"]}`, `"null"`, ""},
	{`{"type":["integer","string"]}`, `"5"`, ""},
	{`{"enum":[1,2]}`, `"2"`, `2`},
	{`{}`, `"5"`, ""},
	{list, `"[1,\"2\"]"`, `[1,2]`},
	{list, `"1"`, ""},
	{record, `{"z": 1.0,"n":"5","other":"5"}`, `{"z": 1.0,"n":5,"other":"5"}`},
	{record, `"{\"n\":\"5\"}"`, `{"n":5}`},
	{record, `"{} {}"`, ""},
	{`{"anyOf":[` + record + `,` + list + `,{"type":"null"}]}`, `{"n":"5"}`, `{"n":5}`},
	{`{"anyOf":[` + record + `,{"type":"object"}]}`, `{"n":"5"}`, ""},
	{`{"anyOf":[` + list + `,{}]}`, `["5"]`, ""},
	{`{"type":"array","prefixItems":[{"type":"string"}],"items":` + integer + `}`, `["5"]`, ""},
	{
		`{"type":"object","properties":{"s":{}},"additionalProperties":` + integer + `}`,
		`{"s":"5","n":"5"}`, `{"s":"5","n":5}`,
	},
	{`{"type":"object","patternProperties":{"^s":{}},"additionalProperties":` + integer + `}`, `{"s":"5"}`, ""},
	{`{"type":"array","items":{"$ref":"#"}}`, `["[\"[]\"]"]`, `[[[]]]`},
}

// Looking the reference up for each element would take minutes.
func TestALongListIsRepairedUnderALargeSchema(t *testing.T) {
	const n = 30_000
	large := `{"type":"array","items":{"$ref":"#/$defs/n"},"$defs":{` +
		strings.Repeat(`"other":`+record+`,`, n) + `"n":` + integer + `}}`
	mended := schema.Root(wire.Value(large)).Repair(wire.Value(`[` + strings.Repeat(`"1",`, n) + `1]`))
	assert.Equal(t, `[`+strings.Repeat(`1,`, n)+`1]`, string(mended))
}

func TestRepair(t *testing.T) {
	for _, c := range repairs {
		repaired := schema.Root(wire.Value(c.schema)).Repair(wire.Value(c.sent))
		assert.Equal(t, c.want, string(repaired), "%s for %s", c.sent, c.schema)
	}
}

func FuzzRepairChangesOnlyWhatTheSchemaRejects(f *testing.F) {
	validators := map[string]*jsonschema.Resolved{}
	for _, c := range repairs {
		f.Add(c.sent)
		var parsed jsonschema.Schema
		require.NoError(f, json.Unmarshal([]byte(c.schema), &parsed))
		resolved, err := parsed.Resolve(nil)
		require.NoError(f, err)
		validators[c.schema] = resolved
	}
	f.Add(`"{\r\n}"`)
	f.Fuzz(func(t *testing.T, text string) {
		sent, err := wire.ParseValue([]byte(text))
		var instance any
		if err != nil || !jsontext.Value(sent).IsValid() || json.Unmarshal(sent, &instance) != nil {
			t.Skip("it has no one meaning")
		}
		for text, validator := range validators {
			root := schema.Root(wire.Value(text))
			if mended := root.Repair(sent); mended != nil {
				require.Error(t, validator.Validate(instance), "%s was valid for %s", sent, text)
				require.True(t, json.Valid(mended))
				require.NotContains(t, string(mended), "\n")
				require.Nil(t, root.Repair(mended))
			}
		}
	})
}
