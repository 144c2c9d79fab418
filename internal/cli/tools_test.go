package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/wire"
)

func TestPrintedJSONCannotSteerATerminal(t *testing.T) {
	var out strings.Builder
	require.NoError(t, printJSON(&out, wire.Value("\"é\u009b2J\u202e\"")))
	assert.Equal(t, `"é\u009b2J\u202e"`+"\n", out.String())
}
