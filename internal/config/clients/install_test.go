package clients_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config/clients"
	"patchbay/internal/state"
)

func TestAReleasedInstallIsUndoneToTheByte(t *testing.T) {
	for _, release := range []string{"0.1.0", "0.2.0"} {
		t.Run(release, func(t *testing.T) { assertInstallIsUndone(t, "../../../testdata/"+release) })
	}
}

func assertInstallIsUndone(t *testing.T, released string) {
	stateDir, cursorDir := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(cursorDir, os.DirFS(released+"/cursor")))
	path := filepath.Join(cursorDir, "after.json")
	// A record is found by the path of the client's file, which is another one here.
	savedRecord := os.DirFS(released + "/state/installs/" + state.Digest("/home/ada/.cursor/mcp.json"))
	require.NoError(t, os.CopyFS(filepath.Join(stateDir, "installs", state.Digest(path)), savedRecord))

	file, err := clients.Open(path, "cursor")
	require.NoError(t, err)
	record, err := clients.OpenRecord(stateDir, file)
	require.NoError(t, err)
	_, err = record.Uninstall(file)
	require.NoError(t, err)

	before, err := os.ReadFile(filepath.Join(cursorDir, "before.json"))
	require.NoError(t, err)
	assert.Equal(t, string(before), string(file.Bytes()))
}
