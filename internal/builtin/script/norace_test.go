//go:build !race

package script

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The race detector makes the engine too slow for this.
func TestAScriptMayAwaitMoreOftenThanTheEngineDrainsAtOnce(t *testing.T) {
	result := runCode(t, `for (let i = 0; i < 1.1e6; i++) await null; return "done"`)
	require.NoError(t, result.Err)
	assert.Equal(t, `"done"`, string(result.Value))
}
