//go:build unix

package config

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func withArgument(text string) []string {
	return []string{"command: x", "args: [" + string(mcptest.Encode(text)) + "]"}
}

func TestCommandReferences(t *testing.T) {
	const value = `a  b; $(echo c) "d" 'e' *`
	t.Setenv("V", value)
	t.Setenv("SHELL", "")
	for text, want := range map[string]string{
		"${cmd:printf 'a\\nb\\n' | head -n 1}": "a",
		"${cmd:cat; echo no input}":            "no input",
		`${cmd:echo '}' ":-" {a}}`:             "} :- {a}",
		"${cmd:echo $${UNSET:-shell}}":         "shell",
		"${cmd:false:-fallback}":               "fallback",
		"${cmd:echo a; echo noise >&2}":        "a",
		"${cmd:sleep 1000 & echo a}":           "a",
		"${cmd:printf %s ${V}}":                value,
		`${cmd:printf %s "<${V}>"}`:            "<" + value + ">",
		"${cmd:printf %s '<${V}>'}":            "<" + value + ">",
		"${cmd:printf %s ${cmd:printenv V}}":   value,
	} {
		s, _, err := launchIn(t, t.TempDir(), withArgument(text)...)
		require.NoError(t, err, text)
		assert.Equal(t, []string{want}, s.Launch.Args, text)
	}
}

func TestACommandRunsOnceForEachLaunch(t *testing.T) {
	t.Setenv("SHELL", "")
	dir := t.TempDir()
	const count = "${cmd:printf x >>runs; cat runs}"
	for _, want := range []string{"x x", "xx xx"} {
		s, _, err := launchIn(t, dir, withArgument(count+" "+count)...)
		require.NoError(t, err)
		assert.Equal(t, []string{want}, s.Launch.Args)
	}
	_, _, err := launchIn(t, dir, withArgument("${cmd:false} ${cmd:touch later}")...)
	require.Error(t, err)
	assert.NoFileExists(t, filepath.Join(dir, "later"))
}

func TestACommandThatFails(t *testing.T) {
	t.Setenv("SHELL", "")
	t.Setenv("VAULT_TOKEN", "inherited-token")
	for command, want := range map[string]string{
		"echo locked >&2; exit 3":           "the command exited with status 3: locked",
		"echo value; echo value >&2; false": "the command exited with status 1",
		"true":                              "the value is empty",
		"yes":                               "the value is longer than 64 KiB",
	} {
		reference := "${cmd:" + command + "}"
		_, hidden, err := launchIn(t, t.TempDir(), withArgument(reference)...)
		assert.EqualError(t, err, reference+": "+want)
		assert.Contains(t, hidden, "inherited-token")
	}
}

func TestAFileThatNeverAnswersEndsWithTheLaunch(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if writer, err := os.OpenFile(pipe, os.O_WRONLY, 0); assert.NoError(t, err) { // once there is a reader
			context.AfterFunc(t.Context(), func() { writer.Close() })
		}
	}()
	s := loadServer(t, filepath.Join(dir, "c.yaml"), "command: ${file:pipe:-fallback}")
	_, err := s.Resolve(ctx, Launcher{Hide: func(...string) {}})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestNoFileIsReadByWayOfALinkThatAConfinedServerCouldMake(t *testing.T) {
	home := tempHome(t)
	dir := filepath.Join(home, "config")
	for _, folder := range []string{"config/data", "project"} {
		require.NoError(t, os.MkdirAll(filepath.Join(home, folder), 0o700))
	}
	writeFile(t, filepath.Join(home, "private"), "A=hush")
	writeFile(t, filepath.Join(home, "project/plain"), "A=plain")
	for link, target := range map[string]string{
		"project/file": "../private", "project/folder": "..", "shortcut": "project", "chain": "project/file",
		"config/file": "../private", "config/data/file": "../../private",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(home, link)))
	}
	for _, tt := range []struct {
		grant, path string
		refused     bool
	}{
		{"write: ~/project", "~/project/file", true},
		{"write: ~/project", "~/project/folder/private", true},
		{"write: ~/project", "~/chain", true},
		{"write: ~/shortcut", "~/project/file", true},
		{"write: data", "data/file", true},
		{"write: ~/project", "~/shortcut/plain", false},
		{"read: ~/project", "~/project/file", false},
		{"write: ~", "file", false},
	} {
		for _, use := range []string{"envFile: " + tt.path, "env: {A: '${file:" + tt.path + "}'}"} {
			s := loadServer(t, filepath.Join(dir, "c.yaml"), "command: x", "sandbox: {"+tt.grant+"}", use)
			err := s.Problem
			if err == nil {
				_, err = s.Resolve(t.Context(), Launcher{Hide: func(...string) {}})
			}
			if tt.refused {
				assert.ErrorContains(t, err, "lets it replace the link", "%s with %s", use, tt.grant)
			} else {
				assert.NoError(t, err, "%s with %s", use, tt.grant)
			}
		}
	}
}
