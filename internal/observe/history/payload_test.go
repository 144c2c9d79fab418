package history

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

const secret = `k3y/+"é-0123456789`

func knowing(secrets ...string) *redact.Redactor {
	redactor := new(redact.Redactor)
	redactor.Add(secrets...)
	return redactor
}

func TestAWholePayloadKeepsItsValues(t *testing.T) {
	const text = `{"n":9007199254740993,"f":1.50,"a":[true,null,"<é>"],"n":2}`
	shown, kept := valuePayload(wire.Value(text)).shown(knowing(secret))
	assert.Equal(t, text, string(shown))
	assert.Equal(t, len(text), kept)
}

func TestASecretIsMaskedHoweverItIsEscaped(t *testing.T) {
	for text, want := range map[string]string{
		`"a k3y/+\"é-0123456789 b"`:                 `"a [redacted] b"`,
		`"k3y\/\u002B\u0022\u00E9-0123456789"`:      `"[redacted]"`,
		`"{\"key\":\"k3y/+\\\"é-0123456789\"}"`:     `"{\"key\":\"[redacted]\"}"`,
		`{"k3y/+\"é-0123456789":[4711081500,4711]}`: `{"[redacted]":["[redacted]",4711]}`,
	} {
		shown, _ := valuePayload(wire.Value(text)).shown(knowing(secret, "4711081500"))
		assert.Equal(t, want, string(shown))
	}
}

func TestACutPayloadIsClosed(t *testing.T) {
	for head, want := range map[string]string{
		`{"content":[{"text":"abc`: `{"content":[{"text":"abc…"}]}`,
		`{"text":"abc\u00`:         `{"text":"abc…"}`,
		`{"a":1,"na`:               `{"a":1,"na…":"…"}`,
		`{"a":`:                    `{"a":"…"}`,
		`[1, 23`:                   `[1]`,
		`[1,tr`:                    `[1]`,
		`["a k3y/+`:                `["a …"]`,
	} {
		shown, _ := payload{[]byte(head), len(head) + 10}.shown(knowing(secret))
		assert.Equal(t, want, string(shown))
	}
}

func TestNoCutLeavesInvalidJSONOrPartOfASecret(t *testing.T) {
	quoted := string(wire.String(secret))
	text := `{"a": [1.5e3, true, {"b":` + quoted + `}], ` + quoted + `: "😀\ud83d\ude00\n", "c": [[null]]}`
	for end := 1; end < len(text); end++ {
		shown, kept := payload{[]byte(text[:end]), len(text)}.shown(knowing(secret))
		require.True(t, json.Valid(shown), "%s from %s", shown, text[:end])
		require.NotContains(t, string(shown), "k3", text[:end])
		require.LessOrEqual(t, kept, end)
	}
}

func TestDeepNestingIsCut(t *testing.T) {
	text := strings.Repeat("[", 9990) + strings.Repeat("]", 9990)
	shown, kept := valuePayload(wire.Value(text)).shown(knowing())
	assert.Equal(t, strings.Repeat("[", maxDepth)+strings.Repeat("]", maxDepth), string(shown))
	assert.Equal(t, maxDepth, kept)
}

func FuzzPayload(f *testing.F) {
	f.Add(`{"a":[1,"b\u00e9",{"c":null}]}`, 12)
	f.Fuzz(func(t *testing.T, text string, end int) {
		value, err := wire.ParseValue([]byte(text))
		if err != nil || end < 0 {
			return
		}
		shown, kept := payload{value[:min(end, len(value))], len(value)}.shown(knowing(secret))
		require.True(t, shown == nil || jsontext.Value(shown).IsValid(jsontext.AllowDuplicateNames(true)), "%s", shown)
		require.LessOrEqual(t, kept, len(value))
	})
}
