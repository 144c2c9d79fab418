package sandbox

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/config"
	"patchbay/internal/downstream/process"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "probe" {
		runProbe()
		return
	}
	os.Exit(m.Run())
}

// runProbe plays a server that tries what each line of its input says, and answers "ok" or with the error.
func runProbe() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, argument, _ := strings.Cut(os.ExpandEnv(lines.Text()), " ")
		if err := attempts[verb](argument); err != nil {
			fmt.Printf("%q\n", err.Error())
		} else {
			fmt.Println("ok")
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

var attempts = map[string]func(argument string) error{
	"read":     func(path string) error { return errorOf(os.ReadFile(path)) },
	"list":     func(path string) error { return errorOf(os.ReadDir(path)) },
	"write":    func(path string) error { return os.WriteFile(path, []byte("x"), 0o600) },
	"chmod":    func(path string) error { return os.Chmod(path, 0o640) },
	"truncate": func(path string) error { return os.Truncate(path, 0) },
	"move":     func(path string) error { return os.Rename(path, path+".moved") },
	"link":     func(path string) error { return os.Link(path, os.ExpandEnv("$HOME/link")) },
	"find": func(path string) error {
		if !isFile(path) {
			return os.ErrNotExist
		}
		return nil
	},
	"cat":    func(path string) error { return exec.Command("cat", path).Run() },
	"tcp":    func(address string) error { return errorOf(net.Dial("tcp", address)) },
	"udp":    func(address string) error { return errorOf(net.Dial("udp", address)) },
	"unix":   func(address string) error { return errorOf(net.Dial("unix", address)) },
	"signal": func(pid string) error { return unix.Kill(number(pid), 0) },
	"shm":    func(id string) error { return errorOf(unix.SysvShmAttach(number(id), 0, 0)) },
	"pair": func(string) error {
		return errorOf(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	},
	"keyring": func(string) error { return errorOf(unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)) },
	"seal":    func(string) error { return Seal() },
	"datagram": func(path string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: path})
	},
	"unshare": func(string) error {
		cmd := exec.Command("true")
		cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return cmd.Run()
	},
	"powers": func(string) error {
		if status, _ := os.ReadFile("/proc/self/status"); strings.Contains(string(status), "CapPrm:\t0000000000000000") {
			return errors.New("has none")
		}
		return nil
	},
	"proxy": func(address string) error {
		proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
		response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get("http://" + address)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return errors.New(string(body))
		}
		return nil
	},
}

// A world is a user's home, with patchbay's files in their usual folders.
type world struct {
	t    *testing.T
	home string
	opts Options
	// The probe's file and its working directory, if they are not the test's.
	program, dir string
}

func newWorld(t *testing.T, limit limits) *world {
	if err := checkSystem(); err != nil {
		t.Skip(err)
	}
	if limit.abi > landlockABI() {
		t.Skip("the kernel's Landlock is older")
	}
	w := &world{t: t, home: existing(t.TempDir())[0]}
	w.opts = Options{
		Rules: config.Sandbox{Network: config.NetworkAny}, limits: limit, Folder: w.path(".state/patchbay/sandbox/a"),
		StateDir: w.path(".state/patchbay"), ConfigPath: w.path(".config/patchbay/config.yaml"),
	}
	w.write(".config/patchbay/config.yaml", ".state/patchbay/login", "docs/a", "work/a", "private/a")
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.home, name) }

func (w *world) write(names ...string) {
	for _, name := range names {
		require.NoError(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
		require.NoError(w.t, os.WriteFile(w.path(name), []byte("x"), 0o700))
	}
}

// A probe is a confined process that runs runProbe. In its lines, $U is the user's home.
type probe struct {
	*Child
	t       *testing.T
	answers *bufio.Scanner
}

func (w *world) spec() process.Spec {
	self, err := os.Executable()
	require.NoError(w.t, err)
	env := map[string]string{"U": w.home, "GORACE": "atexit_sleep_ms=0"}
	return process.Spec{Command: cmp.Or(w.program, self), Args: []string{"probe"}, Env: env, Dir: w.dir}
}

func (w *world) tryStart() (*probe, error) {
	child, err := Start(w.t.Context(), w.spec(), w.opts)
	if err != nil {
		return nil, err
	}
	p := &probe{child, w.t, bufio.NewScanner(child)}
	w.t.Cleanup(p.end)
	return p, nil
}

func (w *world) start() *probe {
	p, err := w.tryStart()
	if err != nil && strings.Contains(err.Error(), errNamespaces.Error()) && !w.opts.limits.noNamespaces {
		w.t.Skip(err)
	}
	require.NoError(w.t, err)
	return p
}

func (p *probe) end() {
	p.Kill()
	_ = p.Wait()
	p.Close()
}

func (p *probe) try(line string) string {
	_, err := fmt.Fprintln(p, line)
	require.NoError(p.t, err)
	require.True(p.t, p.answers.Scan(), "the probe ended at %q", line)
	return p.answers.Text()
}

func (p *probe) can(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		if answer := p.try(line); answer != "ok" {
			p.t.Errorf("it cannot %s: %s", line, answer)
		}
	}
}

func (p *probe) cannot(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		if p.try(line) == "ok" {
			p.t.Errorf("it can %s", line)
		}
	}
}

// hasNamespaces reports whether the probe has got its own.
func (p *probe) hasNamespaces() bool {
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", p.PID()))
	require.NoError(p.t, err)
	return ours != theirs
}
