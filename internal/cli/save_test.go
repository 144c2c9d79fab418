package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/wire"
)

func TestSavingReplacesNothingAndTakesNoPathFromTheServer(t *testing.T) {
	dir := t.TempDir()
	existing := filepath.Join(dir, "___shot-1.png")
	require.NoError(t, os.WriteFile(existing, []byte("mine"), 0o600))
	saved, err := saveBlocks(dir, "../shot", wire.Value(`[
		{"type":"text","text":"hello"},
		{"type":"image","mimeType":"IMAGE/PNG; x=y","data":"b25l"},
		{"type":"resource","resource":{"uri":"file:///../../evil.sh","mimeType":"../../x.sh","blob":"dHdvIQ=="}}
	]`).Elements())
	require.NoError(t, err)
	want := map[int]string{1: filepath.Join(dir, "___shot-2.png"), 2: filepath.Join(dir, "___shot-1.bin")}
	assert.Equal(t, want, saved)
	for path, want := range map[string]string{existing: "mine", saved[1]: "one", saved[2]: "two!"} {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}

func TestAResultThatCannotBeSavedIsPrintedWhole(t *testing.T) {
	var out strings.Builder
	cmd := new(cobra.Command)
	cmd.SetOut(&out)
	result := wire.Value(`{"content":[{"type":"image","mimeType":"image/png","data":"not base64!"}]}`).Object()
	err := reportResult(cmd, "shot", result, callFlags{saveDir: t.TempDir()})
	assert.ErrorContains(t, err, "the call has run")
	assert.Contains(t, out.String(), "not base64!")
}
