package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/config"
	"patchbay/internal/downstream/sandbox/egress"
)

// eachSystem runs a test as on this kernel, on older ones, and on ones that refuse namespaces.
func eachSystem(t *testing.T, test func(*testing.T, *world)) {
	for name, limit := range map[string]limits{
		"this kernel": {}, "Linux 6.7": {abi: 4}, "Linux 5.13": {abi: 1},
		"no namespaces": {noNamespaces: true}, "Linux 6.2 and no namespaces": {abi: 3, noNamespaces: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, newWorld(t, limit)) })
	}
}

func TestFiles(t *testing.T) {
	eachSystem(t, func(t *testing.T, w *world) {
		w.write("one file")
		require.NoError(t, os.Symlink(w.path("private/a"), w.path("work/link")))
		w.opts.Rules.Read, w.opts.Rules.Write = []string{w.path("docs"), w.path("one file")}, []string{w.path("work")}
		p := w.start()

		p.can("read $U/docs/a", "read $U/one file", "list $U/docs",
			"write $U/work/new", "move $U/work/new", "chmod $U/work/a")
		p.can("write $HOME/cache", "write $TMPDIR/scratch", "write /dev/null", "list /usr", "cat /etc/passwd", "list .")
		p.cannot("write $U/docs/a", "write $U/docs/new", "truncate $U/docs/a", "write $U/one file", "link $U/docs/a")
		p.cannot("read $U/private/a", "cat $U/private/a", "read $U/work/link", "list $U",
			"write $U/new", "truncate $U/private/a")
		p.cannot("read $U/.config/patchbay/config.yaml", "list $U/.state/patchbay", "list $HOME/..", "write $HOME/../new")
		if p.hasNamespaces() {
			p.cannot("chmod $U/private/a", "chmod $U/docs/a", "read /etc/shadow")
			p.can("write /dev/shm/scratch")
			assert.NoFileExists(t, "/dev/shm/scratch")
		}
	})
}

func TestTheHomeLastsAndTheTemporaryFolderDoesNot(t *testing.T) {
	w := newWorld(t, limits{})
	w.write(".state/patchbay/sandbox/a/t1/left by a killed patchbay")
	first := w.start()
	first.can("write $HOME/cache", "write $TMPDIR/scratch")
	second := w.start()
	second.can("read $HOME/cache")
	second.cannot("read $TMPDIR/scratch")
	first.can("read $TMPDIR/scratch")

	first.end()
	second.end()
	left, err := filepath.Glob(filepath.Join(w.opts.Folder, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(w.opts.Folder, "home")}, left)
}

func TestASearchUpwardsFindsOnlyWhatIsGranted(t *testing.T) {
	w := newWorld(t, limits{})
	w.write(".env", "pyproject.toml", "docs/.env", "docs/project/.env", "code/uv.toml", "code/tool/main.py")
	w.opts.Rules.Read = []string{w.path("pyproject.toml"), w.path("docs/project"), w.path("code/tool")}
	w.dir = w.path("docs/project")
	p := w.start()
	if !p.hasNamespaces() {
		t.Skip("nothing can be covered")
	}
	p.cannot("find $U/.env", "read $U/.env", "find $U/docs/.env", "find $U/code/uv.toml")
	p.can("read $U/pyproject.toml", "read .env")
}

func TestTheTemporaryFolderIsAlsoTmpUnlessThatHoldsAGrant(t *testing.T) {
	outside, err := os.MkdirTemp("/tmp", "outside")
	require.NoError(t, err)
	defer os.RemoveAll(outside)
	t.Setenv("TMPDIR", "/var/tmp")
	w := newWorld(t, limits{})
	w.program = w.path("probe")
	copySelf(t, w.program)

	p := w.start()
	if !p.hasNamespaces() {
		t.Skip("nothing can be mounted")
	}
	p.can("write $TMPDIR/first", "read /tmp/first", "write /tmp/second")
	p.cannot("list " + outside)
	written, _ := filepath.Glob(filepath.Join(w.opts.Folder, "*", "second"))
	assert.Len(t, written, 1)

	link := filepath.Join(outside, "link")
	require.NoError(t, os.Symlink(w.path("docs"), link))
	for _, grant := range []string{outside, link} {
		w.opts.Rules.Read = []string{grant}
		p = w.start()
		p.can("list "+grant, "write $TMPDIR/first")
		p.cannot("write /tmp/second")
	}
}

func TestOfTheProxyVariablesOnlyTheLoopbackOfAChosenNoProxyStays(t *testing.T) {
	env := []string{"NO_PROXY=localhost", "no_proxy=.corp.example, 127.0.0.1", "HTTPS_PROXY=http://other"}
	chosen := map[string]string{"no_proxy": ".corp.example, 127.0.0.1", "HTTPS_PROXY": "http://other"}
	env = confinedEnvironment(env, chosen, new(folders), config.NetworkListed)
	assert.Equal(t, []string{"HOME=", "TMPDIR=", "TMP=", "TEMP=", "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"}, env)
}

func TestPatchbaysOwnFilesStayOutOfAGrantAroundThem(t *testing.T) {
	for _, grant := range []string{"read", "write", "write /"} {
		t.Run(grant, func(t *testing.T) {
			w := newWorld(t, limits{})
			w.write(".config/patchbay/server/code")
			w.opts.Rules.Read = []string{w.home, w.path(".config/patchbay/server")}
			w.opts.Rules.Write = map[string][]string{"write": {w.home}, "write /": {"/"}}[grant]
			p := w.start()

			// As an editor saves it.
			w.write(".config/patchbay/draft")
			require.NoError(t, os.Rename(w.path(".config/patchbay/draft"), w.opts.ConfigPath))
			p.can("read $U/private/a", "write $HOME/cache", "read $U/.config/patchbay/server/code")
			p.cannot("read $U/.config/patchbay/config.yaml", "write $U/.config/patchbay/config.yaml",
				"read $U/.state/patchbay/login", "list $U/.state/patchbay", "write $U/.state/patchbay/new",
				"move $U/.config/patchbay", "move $U/.config", "move $U/.state", "write $U/.config/patchbay/server/code")
			if grant != "read" {
				p.can("write $U/new", "write $U/.config/other")
			}
		})
	}
}

func TestWhatCannotBeEnforcedIsRefused(t *testing.T) {
	hosts := config.Sandbox{Network: config.NetworkListed, Hosts: []config.Host{{Name: "example.com"}}}
	grant := func(names ...string) func(*world) {
		return func(w *world) {
			for _, name := range names {
				w.opts.Rules.Write = append(w.opts.Rules.Write, w.path(name))
			}
		}
	}
	for want, tt := range map[string]struct {
		limits
		arrange func(*world)
	}{
		"needs a network namespace":       {limits{noNamespaces: true}, func(w *world) { w.opts.Rules = hosts }},
		"must be hidden inside":           {limits{noNamespaces: true}, grant(".")},
		"lets any file be emptied":        {limits{abi: 2, noNamespaces: true}, grant()},
		"does not exist":                  {arrange: grant("missing")},
		"config is directly in":           {arrange: grant(".config/patchbay")},
		"login, which is part of":         {arrange: grant(".state/patchbay/login")},
		"config.yaml, which is part of":   {arrange: grant(".config/patchbay/config.yaml")},
		"the server could point anywhere": {arrange: grant("work", "work/link")},
		"which the server could replace": {arrange: func(w *world) {
			w.opts.StateDir = w.path("work/link")
			grant("work")(w)
		}},
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, tt.limits)
			require.NoError(t, os.Symlink(w.path("private"), w.path("work/link")))
			tt.arrange(w)
			_, err := w.tryStart()
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestOtherProcessesAndTheirSocketsAreOutOfReach(t *testing.T) {
	eachSystem(t, func(t *testing.T, w *world) {
		dir, err := os.MkdirTemp("", "s") // short enough for a socket
		require.NoError(t, err)
		defer os.RemoveAll(dir)
		abstract := "@" + dir
		for _, address := range []string{dir + "/stream", abstract} {
			listener, err := net.Listen("unix", address)
			require.NoError(t, err)
			defer listener.Close()
		}
		packets, err := net.ListenPacket("unixgram", dir+"/packets")
		require.NoError(t, err)
		defer packets.Close()
		memory, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, unix.IPC_CREAT|0o600)
		require.NoError(t, err)
		defer unix.SysvShmCtl(memory, unix.IPC_RMID, nil) //nolint:errcheck // nothing depends on it

		w.opts.Rules.Write = []string{dir}
		sibling, p := w.start(), w.start()
		p.can("pair", "read /proc/self/environ")
		p.cannot("unix "+dir+"/stream", "unix "+abstract, "datagram "+dir+"/packets", fmt.Sprint("shm ", memory))
		p.cannot("keyring", "unshare", "powers")
		for _, pid := range []int{os.Getpid(), sibling.PID()} {
			p.cannot(fmt.Sprintf("read /proc/%d/environ", pid), fmt.Sprintf("read /proc/%d/maps", pid),
				fmt.Sprintf("read /proc/%d/root%s", pid, w.path("private/a")))
			if cmp.Or(w.opts.limits.abi, landlockABI()) >= 6 {
				p.cannot(fmt.Sprint("signal ", pid))
			}
		}
	})
}

func newSite(t *testing.T) (address string) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(site.Close)
	return site.Listener.Addr().String()
}

func TestAnyNetworkAndNone(t *testing.T) {
	eachSystem(t, func(t *testing.T, w *world) {
		site := newSite(t)
		w.start().can("tcp " + site)

		w.opts.Rules.Network = config.NetworkNone
		p := w.start()
		p.cannot("tcp " + site)
		if !p.hasNamespaces() {
			p.cannot("udp " + site)
		}
	})
}

func TestAListOfHosts(t *testing.T) {
	w := newWorld(t, limits{})
	listed, other := newSite(t), newSite(t)
	_, port, _ := net.SplitHostPort(listed)
	refusals := make(chan egress.Refusal, 1)
	w.opts.OnRefusal = func(r egress.Refusal) { refusals <- r }
	w.opts.Rules = config.Sandbox{Network: config.NetworkListed, Hosts: []config.Host{
		{Name: "localhost", Port: uint16(number(port))}, {Name: "127.0.0.1", Port: 3128},
	}}
	p := w.start()

	p.can("tcp "+listed, "proxy "+listed)
	p.cannot("tcp " + other)
	assert.Contains(t, p.try("proxy "+other), "is not among the hosts")
	assert.Equal(t, other, (<-refusals).To.String())
}

func TestASealedProcessHasNoFilesAndNoSockets(t *testing.T) {
	w := newWorld(t, limits{})
	site := newSite(t)
	p := w.start()
	p.can("read /etc/passwd", "tcp "+site, "seal")
	p.cannot("read /etc/passwd", "write $HOME/a", "tcp "+site, "cat /dev/null")
}

func TestAProgramThatCannotRunSaysSo(t *testing.T) {
	w := newWorld(t, limits{})
	require.NoError(t, os.WriteFile(w.path("docs/a"), []byte("#!/no/such/interpreter\n"), 0o700))
	spec := w.spec()
	spec.Command = w.path("docs/a")
	_, err := Start(t.Context(), spec, w.opts)
	assert.ErrorContains(t, err, "cannot run its interpreter")
}

func copySelf(t *testing.T, path string) {
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, self, 0o755))
}

// rerun runs some of these tests in another process, which prepare can put in other circumstances.
func rerun(t *testing.T, tests string, prepare func(*exec.Cmd)) {
	if os.Getenv("RERUN") != "" {
		t.Skip()
	}
	dir, err := os.MkdirTemp("", "rerun") // the test's own folders are for its user only
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	require.NoError(t, os.Chmod(dir, 0o777))
	copySelf(t, dir+"/test")

	cmd := exec.Command(dir+"/test", "-test.v", "-test.run", tests)
	cmd.Dir, cmd.Env = dir, []string{"RERUN=1", "TMPDIR=" + dir, "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	prepare(cmd)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Skip(err)
	}
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS")
}

func TestAsAPlainUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests are")
	}
	rerun(t, ".", func(cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	})
}

func TestWhereTheKernelRefusesNamespaces(t *testing.T) {
	rerun(t, "(TestFiles|TestOther|TestAny)/this_kernel", func(cmd *exec.Cmd) {
		const script = `echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"` // for this namespace only
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, "sh"}, cmd.Args...)
		cmd.SysProcAttr = inNamespaces(config.NetworkAny)
		cmd.SysProcAttr.UidMappings[0].ContainerID, cmd.SysProcAttr.GidMappings[0].ContainerID = 0, 0
	})
}
