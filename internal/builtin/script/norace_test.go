//go:build !race

package script

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Under the race detector, the engine is too slow for the first of these, and its stack too large for the second.

func TestAScriptMayAwaitMoreOftenThanTheEngineDrainsAtOnce(t *testing.T) {
	result := runCode(t, `for (let i = 0; i < 1.1e6; i++) await null; return "done"`)
	require.NoError(t, result.Err)
	assert.Equal(t, `"done"`, string(result.Value))
}

func TestEndlessRecursionThrows(t *testing.T) {
	s, _ := newScript("1;\nconst f = () => f(); f();\n3")
	s.Limits.Memory = 1 << 20
	assert.ErrorContains(t, s.Run(t.Context()).Err, "failed at line 2: InternalError: stack overflow")
}
