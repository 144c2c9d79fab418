package e2e

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/mcptest"
)

const entryWithQuestions = `{"name": "com.example/wiki", "version": "1.0.0", "packages": [{
	"registryType": "npm", "identifier": "@example/wiki", "version": "1.0.0",
	"environmentVariables": [
		{"name": "KEY", "isRequired": true, "isSecret": true},
		{"name": "REGION", "isRequired": true, "choices": ["eu", "us"]}],
	"packageArguments": [
		{"type": "positional", "valueHint": "dir", "format": "filepath", "isRequired": true, "isRepeated": true}]}]}`

// An addDialogue is add --from on a pseudo-terminal, with no keychain to be had.
type addDialogue struct {
	*rig
	cmd    *exec.Cmd
	screen *os.File
	shown  string
	seen   int // how much of shown has been waited for
}

func startAddDialogue(t *testing.T) *addDialogue {
	r := newRig(t)
	r.env["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + r.path("no-bus")
	require.NoError(t, os.WriteFile(r.path("server.json"), []byte(entryWithQuestions), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), mcptest.Patience)
	t.Cleanup(cancel)

	screen, terminal := openTerminal(t)
	defer terminal.Close()
	cmd := r.command(ctx, "add", "wiki", "--from", "server.json", "--no-check", "--config", "added.yaml")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	require.NoError(t, cmd.Start())
	return &addDialogue{rig: r, cmd: cmd, screen: screen}
}

func (d *addDialogue) await(prompt string) {
	buffer := make([]byte, 4096)
	for !strings.Contains(d.shown[d.seen:], prompt) {
		n, err := d.screen.Read(buffer)
		require.NoError(d.t, err, "no %q in:\n%s", prompt, d.shown)
		d.shown += string(buffer[:n])
	}
	d.seen = len(d.shown)
}

func (d *addDialogue) echoes() bool {
	settings, err := unix.IoctlGetTermios(int(d.screen.Fd()), unix.TCGETS)
	return err != nil || settings.Lflag&unix.ECHO != 0
}

func (d *addDialogue) awaitSecretPrompt() {
	d.await("keychain as wiki/KEY")
	require.Eventually(d.t, func() bool { return !d.echoes() }, mcptest.Patience, time.Millisecond)
}

func (d *addDialogue) enter(line string) {
	_, err := d.screen.WriteString(line + "\n")
	require.NoError(d.t, err)
}

func (d *addDialogue) answerAll(secret, agreement string) {
	d.awaitSecretPrompt()
	d.enter(secret)
	for _, step := range [][2]string{
		{"${REGION}: ", "mars"}, {"not one of the choices", "eu"},
		{"${WIKI_DIR}: ", "notes"}, {"no more: ", "~/${pages}"}, {"no more: ", ""}, {"[y/N] ", agreement},
	} {
		d.await(step[0])
		d.enter(step[1])
	}
}

func (d *addDialogue) exitStatus() int {
	rest, _ := io.ReadAll(d.screen) // the end of a terminal shows as an error
	d.shown += string(rest)
	_ = d.cmd.Wait() // the status tells
	return d.cmd.ProcessState.ExitCode()
}

func TestAddFromSavesTheAnswers(t *testing.T) {
	d := startAddDialogue(t)
	d.answerAll("", "y")
	require.Zero(t, d.exitStatus(), d.shown)

	saved, err := os.ReadFile(d.path("added.yaml"))
	require.NoError(t, err)
	for _, want := range []string{"${KEY}", "REGION: eu", d.path("notes"), d.path("$${pages}")} {
		assert.Contains(t, string(saved), want)
	}
}

func TestAddFromWritesNothingWithoutAgreement(t *testing.T) {
	d := startAddDialogue(t)
	d.answerAll("sample-secret", "")
	assert.Equal(t, 1, d.exitStatus())
	assert.Contains(t, d.shown, `KEY="${keyring:wiki/KEY}"`)
	assert.NotContains(t, d.shown, "sample-secret")
	assert.NotContains(t, d.shown, "cannot keep")
	assert.NoFileExists(t, d.path("added.yaml"))
}

func TestAddFromWritesNothingWhenTheKeychainFails(t *testing.T) {
	d := startAddDialogue(t)
	d.answerAll("sample-secret", "y")
	assert.Equal(t, 1, d.exitStatus())
	assert.Contains(t, d.shown, "cannot keep wiki/KEY in the keychain")
	assert.NoFileExists(t, d.path("added.yaml"))
}

func TestAddFromRestoresTheEchoWhenInterrupted(t *testing.T) {
	d := startAddDialogue(t)
	d.awaitSecretPrompt()
	require.NoError(t, d.cmd.Process.Signal(os.Interrupt))
	assert.NotZero(t, d.exitStatus())
	assert.True(t, d.echoes())
	assert.NoFileExists(t, d.path("added.yaml"))
}
