package config

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serverWithEnvFile(t *testing.T, text string) *Server {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, ".env"), text)
	return loadServer(t, filepath.Join(dir, "c.yaml"), "command: x", "envFile: .env", "env: {BOTH: config}")
}

func TestEnvFileValuesArriveUnchanged(t *testing.T) {
	const text = `DOLLAR=pa$SWORD$(x)${HOME}\$
# a comment
BOTH=file
export SPACED = two words  # one # two
QUOTED="$2A$10 #x" # why
SINGLE='$A \n "b"'
HASH=a#b
COLOUR=#fff
EMPTY= # fill in
WINDOWS="C:\Users\me"
ESCAPES="a\nb\\c\"d"
LINES="one
two"
PADDED=é==
`
	for form, saved := range savedForms(t, text) {
		s := serverWithEnvFile(t, saved)
		require.NoError(t, s.Problem, form)
		assert.Equal(t, map[string]string{
			"DOLLAR": `pa$SWORD$(x)${HOME}\$`, "BOTH": "config", "SPACED": "two words", "QUOTED": "$2A$10 #x",
			"SINGLE": `$A \n "b"`, "HASH": "a#b", "COLOUR": "#fff", "EMPTY": "", "WINDOWS": `C:\Users\me`,
			"ESCAPES": "a\nb\\c\"d", "LINES": "one\ntwo", "PADDED": "é==",
		}, s.Launch.Env, form)
	}
}

func TestBadEnvFileIsAProblemThatQuotesNothing(t *testing.T) {
	for _, text := range []string{
		"A='hunter2", "hunter2", "A B=hunter2", "oops!\nA=hunter2", "=hunter2", "A=hunter2\x00", "A=hunter2\xe9",
	} {
		s := serverWithEnvFile(t, text)
		require.ErrorContains(t, s.Problem, ".env: ", text)
		assert.NotContains(t, s.Problem.Error(), "hunter2")
	}
}

func TestMissingEnvFileIsNamed(t *testing.T) {
	dir := t.TempDir()
	s := loadServer(t, filepath.Join(dir, "c.yaml"), "command: x", "envFile: gone.env")
	assert.ErrorContains(t, s.Problem, "envFile "+filepath.Join(dir, "gone.env"))
}
