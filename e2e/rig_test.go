package e2e

import (
	"bufio"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// rig is one test's world: a home directory, a config, and the servers in it.
type rig struct {
	t        *testing.T
	binary   string // the patchbay to run
	home     string
	env      map[string]string
	settings object   // the top level of the config
	servers  []string // the members of mcpServers, in order

	attributes *syscall.SysProcAttr // for each patchbay that it starts
}

// newRig also makes the test parallel. A race in any patchbay that the rig
// starts fails the test.
func newRig(t *testing.T) *rig {
	t.Parallel()
	return newSerialRig(t)
}

// newSerialRig is for a test of what a peer gets to do in the short moments
// that a shutdown allows it, which other tests must not crowd.
func newSerialRig(t *testing.T) *rig {
	home := t.TempDir()
	r := &rig{t: t, binary: "patchbay", home: home, settings: object{"startupWait": mcptest.Patience.String()}}
	r.env = map[string]string{
		"HOME": home, "USERPROFILE": home, "PATCHBAY_CONFIG": r.path("config.json"), "PATCHBAY_STATE_DIR": r.path("state"),
		"GORACE": watchRaces(t), "PATCHBAY_NOTIFY": "off",
	}
	for _, name := range []string{"PATH", "SYSTEMROOT", "GOCOVERDIR"} {
		r.env[name] = os.Getenv(name)
	}
	return r
}

// watchRaces returns a GORACE setting whose reports fail the test when it ends.
func watchRaces(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		reports, err := os.ReadDir(dir)
		require.NoError(t, err)
		for _, report := range reports {
			text, err := os.ReadFile(filepath.Join(dir, report.Name()))
			require.NoError(t, err)
			t.Errorf("patchbay has a data race:\n%s", text)
		}
	})
	return "atexit_sleep_ms=0 log_path='" + filepath.Join(dir, "race") + "'"
}

func (r *rig) path(name string) string { return filepath.Join(r.home, name) }

// add puts a server in the config, with the members of all the given objects.
func (r *rig) add(name string, entry object, settings ...object) {
	for _, more := range settings {
		entry = entry.With(more)
	}
	r.servers = append(r.servers, string(mcptest.Encode(name)+": "+mcptest.Encode(entry)))
}

// child adds a server that patchbay runs as a child process.
func (r *rig) child(name string, era era, settings ...object) *mcptest.Server {
	s := mcptest.NewServer(r.t, name, era)
	program, args := s.Command()
	r.add(name, object{"command": program, "args": args}, settings...)
	return s
}

// remote adds a server that handler serves over plain HTTP.
func (r *rig) remote(name string, handler http.Handler, settings ...object) *mcptest.Site {
	site := mcptest.NewSite(r.t, handler)
	site.Start()
	r.add(name, object{"url": site.URL + "/remote"}, settings...)
	return site
}

// server adds a server on any transport.
func (r *rig) server(name string, b back, settings ...object) *mcptest.Server {
	if b.transport == "stdio" {
		return r.child(name, b.era, settings...)
	}
	s := mcptest.NewServer(r.t, name, b.era)
	r.remote(name, b.handler(s), append(settings, object{"type": b.transport})...)
	return s
}

// command writes the config and returns a patchbay command that reads it.
func (r *rig) command(ctx context.Context, args ...string) *exec.Cmd {
	config := r.settings.With(object{"mcpServers": raw("{" + strings.Join(r.servers, ",\n") + "}")})
	require.NoError(r.t, os.WriteFile(r.path("config.json"), []byte(mcptest.Encode(config)), 0o600))
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir, cmd.SysProcAttr = r.home, r.attributes
	for name, value := range r.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// run runs a command to its end, and returns all its output and its exit status.
func (r *rig) run(args ...string) (output string, status int) {
	ctx, cancel := context.WithTimeout(r.t.Context(), mcptest.Patience)
	defer cancel()
	cmd := r.command(ctx, args...)
	out, err := cmd.CombinedOutput()
	require.NotNil(r.t, cmd.ProcessState, err)
	return string(out), cmd.ProcessState.ExitCode()
}

// program is a running patchbay, with the far ends of its standard streams.
type program struct {
	t                     *testing.T
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	log                   mcptest.Log[string]
	exited                chan struct{}
}

// launch starts patchbay and reads none of its output. If it is still running
// when the test ends, it must stop cleanly when asked to.
func (r *rig) launch(args ...string) *program {
	pipe := func() (read, write *os.File) {
		read, write, err := os.Pipe()
		require.NoError(r.t, err)
		r.t.Cleanup(func() { read.Close(); write.Close() })
		return read, write
	}
	p := &program{t: r.t, cmd: r.command(context.Background(), args...), exited: make(chan struct{})}
	var stdin, stdout, stderr *os.File
	stdin, p.stdin = pipe()
	p.stdout, stdout = pipe()
	p.stderr, stderr = pipe()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, stderr
	require.NoError(r.t, p.cmd.Start())
	for _, theirs := range []*os.File{stdin, stdout, stderr} {
		theirs.Close()
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	r.t.Cleanup(p.finish)
	return p
}

func (p *program) finish() {
	defer func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		if p.t.Failed() {
			p.t.Logf("patchbay's log:\n%.8000s", strings.Join(p.log.All(), "\n"))
		}
	}()
	select {
	case <-p.exited:
	default:
		if p.cmd.Process.Signal(os.Interrupt) == nil { // Windows has no such signal.
			assert.Zero(p.t, p.wait(), "exit status after an interrupt")
		}
	}
}

// wait returns the exit status.
func (p *program) wait() int {
	p.t.Helper()
	mcptest.AwaitClosed(p.t, "patchbay to exit", p.exited)
	return p.cmd.ProcessState.ExitCode()
}

// serve starts "patchbay serve" and keeps its log.
func (r *rig) serve(flags ...string) *program {
	p := r.launch(append([]string{"serve"}, flags...)...)
	go func() {
		for lines := bufio.NewScanner(p.stderr); lines.Scan(); {
			p.log.Add(lines.Text())
		}
	}()
	return p
}

// awaitLog waits for a line of the log that matches, and returns the match.
func (p *program) awaitLog(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	return re.FindString(p.log.Await(p.t, "a log line that matches "+pattern, 1, re.MatchString))
}

// url returns the address at which patchbay serves HTTP.
func (p *program) url() string { return p.awaitLog(`http://127\.0\.0\.1:\d+/mcp`) }

// client returns a client on patchbay's stdio that has not said anything yet.
func (p *program) client(era era) *mcptest.Client {
	return mcptest.NewClient(p.t, era, p.stdout, p.stdin)
}

// listen starts patchbay on HTTP and returns its address.
func (r *rig) listen() string { return r.serve("--http", "127.0.0.1:0").url() }

// connect starts patchbay on stdio and opens a client.
func (r *rig) connect(era era, capabilities ...object) *mcptest.Client {
	return open(r.serve().client(era), capabilities...)
}

// dial opens a client on a patchbay that serves HTTP.
func (r *rig) dial(url string, era era, capabilities ...object) *mcptest.Client {
	return open(mcptest.NewHTTPClient(r.t, era, url), capabilities...)
}

// client starts patchbay and opens a client of any kind.
func (r *rig) client(f front, capabilities ...object) *mcptest.Client {
	if f.transport == "stdio" {
		return r.connect(f.era, capabilities...)
	}
	return r.dial(r.listen(), f.era, capabilities...)
}

// open does the handshake and then lists, which waits for the servers to start.
func open(c *mcptest.Client, capabilities ...object) *mcptest.Client {
	for _, more := range capabilities {
		c.Capabilities = c.Capabilities.With(more)
	}
	c.Open()
	c.List(mcptest.Tools)
	return c
}

// fillCatalog runs "patchbay check", so that the next start is a warm one.
func (r *rig) fillCatalog() {
	output, status := r.run("check")
	require.Zero(r.t, status, output)
}
