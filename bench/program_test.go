//go:build linux

package bench

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"patchbay/internal/mcptest"
)

// build returns the path of a patchbay that is built as its users build it.
func build(t testing.TB) string {
	dir := t.TempDir()
	output, err := exec.Command("go", "build", "-o", dir, "patchbay").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(dir, "patchbay")
}

// A home is a config and a state directory for a patchbay.
type home struct {
	t           testing.TB
	binary, dir string
}

// newHome has the first list wait for every server, however busy the machine is.
func newHome(t testing.TB, binary string, servers mcptest.Object) home {
	h := home{t, binary, t.TempDir()}
	h.configure(mcptest.Object{"mcpServers": servers, "startupWait": mcptest.Patience.String()})
	return h
}

// configure replaces the config in one step.
func (h home) configure(config mcptest.Object) {
	staged := filepath.Join(h.dir, "staged")
	require.NoError(h.t, os.WriteFile(staged, []byte(mcptest.Encode(config)), 0o600))
	require.NoError(h.t, os.Rename(staged, filepath.Join(h.dir, "config.json")))
}

func (h home) command(args ...string) *exec.Cmd {
	cmd := exec.Command(h.binary, args...)
	cmd.Env = append(os.Environ(),
		"PATCHBAY_CONFIG="+filepath.Join(h.dir, "config.json"),
		"PATCHBAY_STATE_DIR="+filepath.Join(h.dir, "state"))
	return cmd
}

func (h home) serveStdio(era mcptest.Era) (*program, *client) {
	return startOnStdio(h.t, h.command("serve"), era)
}

var servedAt = regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`)

func (h home) serveHTTP() (p *program, url string) {
	p = start(h.t, h.command("serve", "--http", "127.0.0.1:0"))
	eventually(h.t, func(t *assert.CollectT) {
		url = servedAt.FindString(p.stderr())
		assert.NotEmpty(t, url)
	})
	return p, url
}

// A program is a running process, which ends with the test at the latest.
type program struct {
	t   testing.TB
	cmd *exec.Cmd
	log string
	procfs.Proc
}

func start(t testing.TB, cmd *exec.Cmd) *program {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer log.Close()
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	p := &program{t: t, cmd: cmd, log: log.Name()}
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		if text := p.stderr(); t.Failed() && text != "" {
			t.Logf("the end of the stderr of %s:\n%s", cmd, text[max(0, len(text)-1000):])
		}
	})
	p.Proc, err = procfs.NewProc(cmd.Process.Pid)
	require.NoError(t, err)
	return p
}

func (p *program) stderr() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

func startOnStdio(t testing.TB, cmd *exec.Cmd, era mcptest.Era) (*program, *client) {
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	return start(t, cmd), (&client{era: era, link: newPipeLink(stdin, stdout)}).open(t)
}

// startOnHTTP gives a program a free port of loopback, and waits until it listens there.
func startOnHTTP(t testing.TB, command func(host, port string) *exec.Cmd) (p *program, url string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	require.NoError(t, free.Close())
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	p = start(t, command(host, port))
	eventually(t, func(t *assert.CollectT) {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		conn.Close()
	})
	return p, "http://" + address + "/mcp"
}

func eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*mcptest.Patience, 50*time.Millisecond)
}

// stop ends a patchbay, which must leave no process behind.
func (p *program) stop() {
	children := p.children()
	require.NoError(p.t, p.cmd.Process.Signal(os.Interrupt))
	require.NoError(p.t, p.cmd.Wait())
	for _, child := range children {
		eventually(p.t, func(t *assert.CollectT) {
			if stat, err := child.Stat(); err == nil {
				assert.Equal(t, "Z", stat.State, "%s was left running", stat.Comm) // a dead orphan is for init to reap
			}
		})
	}
}

// children includes those that have ended and are not yet reaped.
func (p *program) children() (found []procfs.Proc) {
	all, err := procfs.AllProcs()
	assert.NoError(p.t, err)
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == p.PID {
			found = append(found, process)
		}
	}
	return found
}

func isServer(process procfs.Proc) bool {
	args, _ := process.CmdLine()
	return slices.Contains(args, serverCommand)
}

// memory returns the RssAnon of a process, and the peak of its whole resident size, in millions of bytes.
func memory(t require.TestingT, process procfs.Proc) (anonymous, peak float64) {
	status, err := process.NewStatus()
	require.NoError(t, err)
	return float64(status.RssAnon) / 1e6, float64(status.VmHWM) / 1e6
}

// cpu returns the time that a process has run. The ticks of /proc are too coarse for one call.
func cpu(t require.TestingT, pid int) time.Duration {
	var spent unix.Timespec
	require.NoError(t, unix.ClockGettime(int32(^pid<<3|2), &spent)) // the clock that clock_getcpuclockid(3) gives
	return time.Duration(spent.Nano())
}
