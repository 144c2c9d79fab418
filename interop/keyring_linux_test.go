//go:build interop

package interop

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/mcptest"
)

// busConfig names no services, so the bus can start nothing of the user's.
const busConfig = `<busconfig>
  <listen>unix:path=%s</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>`

// A keychain is a gnome-keyring with a home directory and a bus of its own.
type keychain struct {
	t      *testing.T
	home   string
	env    []string
	daemon *exec.Cmd
}

func newKeychain(t *testing.T) *keychain {
	t.Parallel()
	home := t.TempDir()
	socket, conf := filepath.Join(home, "bus"), filepath.Join(home, "bus.conf")
	k := &keychain{t: t, home: home, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + home,
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + socket,
	}}
	require.NoError(t, os.WriteFile(conf, fmt.Appendf(nil, busConfig, socket), 0o600))
	bus := k.command("dbus-daemon", "--config-file", conf, "--nofork", "--print-address=2")
	start(t, bus).await(t, "unix:path=")

	k.daemon = k.command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	k.daemon.Stdin = strings.NewReader("the test's password")
	start(t, k.daemon)
	answers := func() bool { return k.command(patchbay, "secret", "list").Run() == nil }
	require.Eventually(t, answers, patience, 10*time.Millisecond)
	return k
}

func (k *keychain) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(k.t.Context(), program, args...)
	cmd.Env = k.env
	return cmd
}

// run runs patchbay, and returns all its output and its exit status.
func (k *keychain) run(stdin string, args ...string) (output string, status int) {
	cmd := k.command(patchbay, args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, _ := cmd.CombinedOutput() // the status says how it ended
	return string(out), cmd.ProcessState.ExitCode()
}

func (k *keychain) succeed(stdin string, args ...string) string {
	output, status := k.run(stdin, args...)
	require.Zero(k.t, status, output)
	return output
}

// configure writes a config in which the server "a" gets the secret "wiki", and "b" gets none.
func (k *keychain) configure(settings mcptest.Object) *mcptest.Server {
	a := mcptest.NewServer(k.t, "a", legacy)
	program, args := a.Command()
	env := mcptest.Object{"KEY": "${keyring:wiki}"}
	text := mcptest.Encode(mcptest.Object{"mcpServers": mcptest.Object{
		"a": settings.With(mcptest.Object{"command": program, "args": args, "env": env}),
		"b": mcptest.Object{"command": patchbay, "args": []string{"demo-server", "time"}},
	}})
	path := filepath.Join(k.home, "config.json")
	require.NoError(k.t, os.WriteFile(path, []byte(text), 0o600))
	k.env = append(k.env, "PATCHBAY_CONFIG="+path)
	return a
}

func TestKeyring(t *testing.T) {
	k := newKeychain(t)
	a := k.configure(mcptest.Object{})
	k.succeed("other", "secret", "set", "chat")
	for i, value := range []string{"first-value", "two\nlinés"} {
		assert.NotContains(t, k.succeed(value+"\r\n", "secret", "set", "wiki"), value)
		k.succeed("", "check")
		assert.Equal(t, value, a.AwaitStart(i + 1).Env["KEY"])
	}
	_, status := k.run("\n", "secret", "set", "empty")
	assert.Equal(t, 2, status)
	assert.Equal(t, "chat\nwiki\n", k.succeed("", "secret", "list"))

	k.succeed("", "secret", "remove", "wiki")
	assert.Equal(t, "chat\n", k.succeed("", "secret", "list"))
	for _, args := range [][]string{{"secret", "remove", "wiki"}, {"check"}} {
		output, status := k.run("", args...)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "no such secret")
	}
}

func TestKeyringThatHangs(t *testing.T) {
	k := newKeychain(t)
	k.configure(mcptest.Object{"startTimeout": "300ms"})
	require.NoError(t, k.daemon.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = k.daemon.Process.Signal(syscall.SIGCONT) }()
	output, status := k.run("", "check")
	assert.Equal(t, 1, status)
	assert.Regexp(t, `b +ready`, output)
	assert.Contains(t, output, "${keyring:wiki}: the keychain may be waiting to be unlocked")
}

// openTerminal returns the two ends of a pseudo-terminal, and a function that reports whether its echo is off.
func openTerminal(t *testing.T) (screen, terminal *os.File, silent func() bool) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { screen.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { terminal.Close() })
	return screen, terminal, func() bool {
		modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
		return err == nil && modes.Lflag&unix.ECHO == 0
	}
}

func TestKeyringValueIsTypedWithoutEcho(t *testing.T) {
	k := newKeychain(t)
	screen, terminal, silent := openTerminal(t)
	ask := func() *exec.Cmd {
		cmd := k.command(patchbay, "secret", "set", "wiki")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
		require.NoError(t, cmd.Start())
		require.Eventually(t, silent, patience, time.Millisecond)
		return cmd
	}

	cmd := ask()
	fmt.Fprintln(screen, "typed-value")
	require.NoError(t, cmd.Wait())
	shown, err := bufio.NewReader(screen).ReadString('}')
	require.NoError(t, err)
	assert.NotContains(t, shown, "typed-value")
	a := k.configure(mcptest.Object{})
	k.succeed("", "check")
	assert.Equal(t, "typed-value", a.AwaitStart(1).Env["KEY"])

	cmd = ask()
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	assert.False(t, silent(), "an interrupt gives the echo back")
}

func TestKeyringTakesTheSecretOfAnAddedEntry(t *testing.T) {
	k := newKeychain(t)
	received := make(chan string, 1)
	site := mcptest.NewSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case received <- r.Header.Get("Authorization"):
		default:
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	site.Start()
	entry := filepath.Join(k.home, "server.json")
	require.NoError(t, os.WriteFile(entry, fmt.Appendf(nil, `{"remotes": [{"type": "streamable-http", "url": %q,
		"headers": [{"name": "Authorization", "value": "Bearer {key}", "isSecret": true}]}]}`, site.URL), 0o600))

	screen, terminal, silent := openTerminal(t)
	cmd := k.command(patchbay, "add", "wiki", "--from", entry, "--yes")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	require.NoError(t, cmd.Start())
	require.Eventually(t, silent, patience, time.Millisecond)
	fmt.Fprintln(screen, "typed-value")
	require.NoError(t, cmd.Wait())

	assert.Equal(t, "Bearer typed-value", receive(t, received, "the check of the new server"))
	assert.Equal(t, "wiki/WIKI_KEY\n", k.succeed("", "secret", "list"))
	assert.NotContains(t, readFile(t, filepath.Join(k.home, ".config/patchbay/config.yaml")), "typed-value")
}
