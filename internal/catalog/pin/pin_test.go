package pin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

const readFile = `{"name":"read","description":"Reads <é>.",` +
	`"inputSchema":{"type":"object","maxProperties":9007199254740993}}`

func tool(definition string) *call.Item {
	return &call.Item{Key: wire.Value(definition).Get("name").Text(), Definition: wire.Value(definition).Object()}
}

func newStore(t *testing.T) Store { return Store{Dir: t.TempDir(), Redactor: new(redact.Redactor)} }

// Pins that were not found would be made afresh, so where they lie is as much a part of the format as what they hold.
func TestFormat1KeepsLoading(t *testing.T) {
	for _, release := range []string{"0.1.0", "0.2.0"} {
		t.Run(release, func(t *testing.T) { assertPinsLoad(t, "../../../testdata/"+release) })
	}
}

func assertPinsLoad(t *testing.T, released string) {
	st := Store{Dir: Dir(released+"/state", "/home/ada/config.yaml"), Redactor: new(redact.Redactor)}
	pins := st.Load("files")
	require.NotNil(t, pins, st.path("files"))
	require.NoError(t, pins.Err)
	const respelled = `{"inputSchema": {"maxProperties":9007199254740993, "type":"object"}, ` +
		`"description":"Reads \u003c\u00e9>.", "name":"read"}`
	for definition, want := range map[string]bool{
		readFile:  true,
		respelled: true,
		strings.Replace(readFile, "Reads", "Sends", 1):          false,
		strings.Replace(readFile, "993", "992", 1):              false,
		strings.Replace(readFile, `"read"`, `"new"`, 1):         false,
		strings.Replace(readFile, `{`, `{"annotations":{},`, 1): false,
	} {
		assert.Equal(t, want, pins.Trusts(tool(definition)), definition)
	}
}

func TestOnlyTheFirstToolsAndApprovedOnesAreTrusted(t *testing.T) {
	st := newStore(t)
	first, kept, changed := tool(readFile), tool(`{"name":"kept"}`), tool(`{"name":"read"}`)
	_, err := st.First(t.Context(), "a", []*call.Item{first, kept})
	require.NoError(t, err)
	pins, err := st.First(t.Context(), "a", []*call.Item{changed})
	require.NoError(t, err)
	changes := pins.Changes([]*call.Item{changed, kept})
	require.Len(t, changes, 1)

	require.NoError(t, st.Approve("a", changes))
	pins = st.Load("a")
	assert.Equal(t, []bool{true, true, false}, []bool{pins.Trusts(changed), pins.Trusts(kept), pins.Trusts(first)})
	assert.Nil(t, st.Load("b"))
}

func TestAnUnreadableFileTrustsNothingAndIsKept(t *testing.T) {
	for text, want := range map[string]string{
		``:                             "damaged",
		`{"format":1,"tools":{"read":`: "damaged",
		`{"format":1}`:                 "damaged",
		`{"format":2,"tools":{}}`:      "newer",
	} {
		st, tools := newStore(t), []*call.Item{tool(readFile)}
		require.NoError(t, os.WriteFile(st.path("a"), []byte(text), 0o600))
		pins, err := st.First(t.Context(), "a", tools)
		require.NoError(t, err)
		assert.ErrorContains(t, pins.Err, want)
		assert.False(t, pins.Trusts(tools[0]))

		require.NoError(t, st.Approve("a", pins.Changes(tools)))
		assert.True(t, st.Load("a").Trusts(tools[0]))
		kept, err := os.ReadFile(st.path("a") + ".unreadable")
		require.NoError(t, err)
		assert.Equal(t, text, string(kept))
	}
}

func TestPinsThatCannotBeSavedStillHold(t *testing.T) {
	st := newStore(t)
	st.Dir = filepath.Join(st.Dir, "file")
	require.NoError(t, os.WriteFile(st.Dir, nil, 0o600))
	pins, err := st.First(t.Context(), "a", []*call.Item{tool(readFile)})
	require.Error(t, err)
	assert.True(t, pins.Trusts(tool(readFile)))
	assert.False(t, pins.Trusts(tool(`{"name":"read"}`)))
}

func TestSecretsAreNotStoredAndWithholdNothing(t *testing.T) {
	st := newStore(t)
	st.Redactor.Add("zebra-token")
	tools := []*call.Item{
		tool(`{"name":"a","zebra-token":"zebra-token"}`),
		tool(`{"name":"b","description":"For production."}`),
	}
	_, err := st.First(t.Context(), "a", tools)
	require.NoError(t, err)
	file, err := os.ReadFile(st.path("a"))
	require.NoError(t, err)
	assert.NotContains(t, string(file), "zebra")

	st.Redactor.Add("production")
	assert.Empty(t, st.Load("a").Changes(tools))
}
