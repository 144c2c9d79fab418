package history

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/wire"
)

func TestAReleasedHistoryOpensWhole(t *testing.T) {
	files := FilesOf("../../../testdata/0.2.0/state", "/home/ada/team.yaml")
	listed := files.list()
	require.Len(t, listed, 1)
	records, err := files.read(listed[0]) // Select would leave them out for their age
	require.NoError(t, err)
	require.Len(t, records, 9)

	var again strings.Builder
	for _, record := range records {
		again.WriteString(string(wire.Encode(line{formatVersion, record})) + "\n")
	}
	sample, err := os.ReadFile(files.path(listed[0].Name()))
	require.NoError(t, err)
	assert.Equal(t, string(sample), again.String(), "every member is still understood")
}

func TestTheLinesOfALaterReleaseAreNamedAndKept(t *testing.T) {
	const later = `{"version":2,"id":{"run":"a"}}` + "\n"
	files := FilesOf(t.TempDir(), "config.yaml")
	_, err := files.Append(sample("aaaaaa", 1, 3))
	require.NoError(t, err)
	path := files.path(files.list()[0].Name())
	require.NoError(t, os.WriteFile(path, []byte(later), 0o600))

	_, err = files.Append(sample("bbbbbb", 1, 3))
	require.NoError(t, err)
	files.Prune()
	assert.Contains(t, files.Damage(), path+" has lines from a newer patchbay")
	left, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(left), later)
}
