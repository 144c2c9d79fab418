package logs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReleasedLogOpensWhole(t *testing.T) {
	saved, err := ReadSaved("../../../testdata/0.2.0/state", "/home/ada/team.yaml", "notes")
	require.NoError(t, err)
	require.Len(t, saved, 1)
	assert.Equal(t, []string{"notes is up <é>"}, saved[0].Lines)
	assert.Positive(t, saved[0].ProxyPID)
	assert.Regexp(t, `^[a-z2-7]+$`, saved[0].ID)
}
