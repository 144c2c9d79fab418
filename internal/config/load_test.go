package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config/textfile"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("c.yaml", []byte(text))
	require.NoError(t, err)
	return c
}

// oneServer returns a config whose only server has these keys, from line 3 on.
func oneServer(keys ...string) string {
	return "mcpServers:\n  a:\n    " + strings.Join(keys, "\n    ") + "\n"
}

func mustServer(t *testing.T, keys ...string) *Server {
	t.Helper()
	c := mustParse(t, oneServer(keys...))
	require.Len(t, c.Servers, 1)
	return c.Servers[0]
}

func parseError(t *testing.T, text string) string {
	t.Helper()
	_, err := Parse("c.yaml", []byte(text))
	require.ErrorAs(t, err, new(*textfile.Error))
	return err.Error()
}

func tempHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return home
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestLocate(t *testing.T) {
	home := tempHome(t)
	t.Chdir(t.TempDir())
	cwd, err := os.Getwd()
	require.NoError(t, err)
	for _, tt := range []struct{ flag, env, want string }{
		{"", "", filepath.Join(home, ".config", "patchbay", "config.yaml")},
		{"", "~/env.yaml", filepath.Join(home, "env.yaml")},
		{"flag.yaml", "~/env.yaml", filepath.Join(cwd, "flag.yaml")},
	} {
		t.Setenv("PATCHBAY_CONFIG", tt.env)
		got, err := Locate(tt.flag)
		require.NoError(t, err)
		assert.Equal(t, tt.want, got)
	}
}

func TestStateDir(t *testing.T) {
	home, other := tempHome(t), t.TempDir()
	t.Setenv("XDG_STATE_HOME", other)
	t.Setenv("PATCHBAY_STATE_DIR", "")
	got, err := StateDir()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(home, ".local", "state", "patchbay"), got)
	assert.NoDirExists(t, got)

	t.Setenv("PATCHBAY_STATE_DIR", other)
	got, err = StateDir()
	require.NoError(t, err)
	assert.Equal(t, other, got)
}

func TestMissingFileShowsAConfigThatWorks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	_, err := Load(path)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorAs(t, err, new(*textfile.Error))
	advice, sample, _ := strings.Cut(err.Error(), "\n")
	assert.Contains(t, advice, path)
	assert.Len(t, mustParse(t, sample).Servers, 1)
}

func TestLoadRefusesWhatIsNoConfig(t *testing.T) {
	dir := t.TempDir()
	_, err := Load(dir)
	require.ErrorAs(t, err, new(*textfile.Error))

	_, err = Load(writeFile(t, filepath.Join(dir, "big"), strings.Repeat("#", maxFileSize+1)))
	require.ErrorContains(t, err, "the file is larger than 1 MiB")
}

func TestBuiltInDefaults(t *testing.T) {
	c := mustParse(t, oneServer("command: run"))
	assert.Equal(t, &Config{
		Path: "c.yaml", StartupWait: 8 * time.Second, MaxNameLength: 46, MaxMessageSize: 64 << 20,
		LogLevel: "info", LogFormat: "text", Profiles: map[string]*Profile{},
		Servers: []*Server{{
			Name: "a", Prefix: "a",
			Launch:       Launch{Transport: Stdio, Command: "run", Protocol: ProtocolAuto, Roots: true},
			StopTimeout:  2 * time.Second,
			StartTimeout: 2 * time.Minute, ReadyWait: 20 * time.Second,
			CallTimeout: 5 * time.Minute, MaxCallTime: time.Hour,
			HealthInterval: 15 * time.Second, HealthTimeout: 5 * time.Second,
			Restart: true, MaxRestarts: -1, MaxBackoff: 30 * time.Second, MaxConcurrent: 64,
			Scope: ScopeShared, MaxResultSize: 8 << 20,
		}},
		HTTP:   Endpoint{DrainTimeout: 20 * time.Second, Users: Users{MaxInstances: 1024, MaxPerIdentity: 64}},
		Digest: c.Digest, secrets: c.secrets,
	}, c)
}
