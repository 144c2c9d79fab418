package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
	"patchbay/internal/identity"
)

func TestAReleasedConfigLoadsWhole(t *testing.T) {
	for _, release := range []string{"0.1.0", "0.2.0"} {
		t.Run(release, func(t *testing.T) { assertConfigLoadsWhole(t, "../../testdata/"+release) })
	}
}

func assertConfigLoadsWhole(t *testing.T, released string) {
	t.Setenv("AWS_REGION", "us-east-1")
	cfg, err := config.Load(released + "/config.yaml")
	require.NoError(t, err)
	assert.Empty(t, cfg.Warnings)

	assert.True(t, cfg.Server("files").Pin)
	assert.Equal(t, map[string]string{"REGION": "us-east-1"}, cfg.Server("cloud").Launch.Env)
	assert.Equal(t, "sample-server", cfg.Server("notes").Launch.Command)
	assert.Equal(t, []string{"notes"}, cfg.Server("notes").Launch.Args)
	assert.True(t, cfg.Server("notes").Launch.InheritAll)
	assert.Equal(t, []string{"off"}, cfg.Disabled)
	assert.Equal(t, "http://127.0.0.1:8765/mcp", cfg.Server("wiki").Launch.URL)
}

func TestAReleasedConfigOfATeamLoadsWhole(t *testing.T) {
	cfg, err := config.Load("../../testdata/0.2.0/team.yaml")
	require.NoError(t, err)
	assert.Empty(t, cfg.Warnings)

	assert.Equal(t, config.HistoryDisk, cfg.History)
	assert.Equal(t, 20, cfg.Scripts.MaxCalls)
	assert.Equal(t, "look", cfg.Server("notes").Overrides["read"].Name)
	adas := cfg.ServerFor("diary", identity.OfToken("ada", "sample-token-for-ada-only"))
	diary, err := adas.Resolve(t.Context(), config.Launcher{Hide: func(...string) {}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"KEY": "sample-key"}, diary.Launch.Env)
	assert.Equal(t, config.NetworkNone, diary.Launch.Sandbox.Network)
}
