package e2e

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/mcptest"
)

// openTerminal returns the two ends of a pseudo-terminal: a person's, and a program's.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { screen.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return screen, terminal
}

// succeedOnTerminal is succeed with a terminal for stdout.
func (r *rig) succeedOnTerminal(args ...string) string {
	screen, terminal := openTerminal(r.t)
	cmd := r.command(r.t.Context(), args...)
	cmd.Stdout = terminal
	require.NoError(r.t, cmd.Start())
	terminal.Close()
	output, _ := io.ReadAll(screen) // the end of a terminal shows as an error
	require.NoError(r.t, cmd.Wait(), "%s", output)
	return string(output)
}

func TestAddChecksTheNewServerOnlyOnATerminal(t *testing.T) {
	r := newRig(t)
	old := r.child("old", legacy)
	r.save()
	added := mcptest.NewServer(t, "added", legacy)
	program, args := added.Command()
	command := append([]string{"--", program}, args...)

	r.succeed(append([]string{"add", "piped"}, command...)...)
	r.succeedOnTerminal(append([]string{"add", "unchecked", "--no-check"}, command...)...)
	assert.Empty(t, added.Processes.All())

	assert.Regexp(t, `good +ready`, r.succeedOnTerminal(append([]string{"add", "good"}, command...)...))
	assert.Regexp(t, `(?s)bad +failed.*stays in the config`, r.succeedOnTerminal("add", "bad", "--", "no-such-program"))
	assert.Len(t, added.Processes.All(), 1)
	assert.Empty(t, old.Processes.All())
}
