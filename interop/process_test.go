//go:build interop

package interop

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type config struct {
	Servers       map[string]server `json:"mcpServers"`
	MaxNameLength int               `json:"maxNameLength,omitzero"`
	HTTP          endpoint          `json:"http,omitzero"`

	Profiles map[string]profile `json:"profiles,omitzero"`
}

type profile struct {
	Allow []string `json:"allow"`
}

type endpoint struct {
	PublicURL string       `json:"publicUrl"`
	Tokens    []credential `json:"tokens"`
	OIDC      provider     `json:"oidc,omitzero"`
}

type provider struct {
	Issuer string `json:"issuer"`
}

type credential struct {
	Name   string `json:"name"`
	Secret string `json:"token"`
}

type server struct {
	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitzero"`
	Env     map[string]string `json:"env,omitzero"`
	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitzero"`
	Prefix  *string           `json:"prefix,omitzero"`
	Confirm []string          `json:"confirm,omitzero"`
	Sandbox *sandbox          `json:"sandbox,omitzero"`
	Scope   string            `json:"scope,omitzero"`
}

type sandbox struct {
	Read    []string `json:"read,omitzero"`
	Write   []string `json:"write,omitzero"`
	Network []string `json:"network,omitzero"`
}

// A process runs until the end of its test. It collects its own stderr.
type process struct {
	mu     sync.Mutex
	stderr []byte
	grew   chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{grew: make(chan struct{}, 1)}
	cmd.Stderr, cmd.WaitDelay = p, patience
	// The end of the test's context interrupts it, so that patchbay stops its servers.
	cmd.Cancel = func() error {
		if cmd.Process.Signal(os.Interrupt) == nil {
			return nil
		}
		return cmd.Process.Kill()
	}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it reports the interrupt
		if t.Failed() {
			t.Logf("stderr of %s:\n%s", cmd, p.logged())
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr = append(p.stderr, data...)
	select {
	case p.grew <- struct{}{}:
	default:
	}
	return len(data), nil
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.stderr)
}

// await waits for stderr to match pattern, and returns the last group of the match.
func (p *process) await(t *testing.T, pattern string) string {
	t.Helper()
	wanted, ctx := regexp.MustCompile(pattern), bounded(t)
	for {
		if match := wanted.FindStringSubmatch(p.logged()); match != nil {
			return match[len(match)-1]
		}
		select {
		case <-p.grew:
		case <-ctx.Done():
			t.Fatal("gave up waiting for a log line that matches", pattern)
		}
	}
}

func receive[T any](t *testing.T, events <-chan T, what string) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-time.After(patience):
		t.Fatal("gave up waiting for", what)
	}
	return event
}

func serveCommand(t *testing.T, cfg config) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "config.json")
	data, err := json.Marshal(cfg)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	cmd := exec.CommandContext(t.Context(), patchbay, "serve", "--config", path)
	cmd.Env = append(os.Environ(), "PATCHBAY_STATE_DIR="+filepath.Join(dir, "state"), "PATCHBAY_NOTIFY=off")
	return cmd
}

// A stdioProxy is patchbay as a client's child.
type stdioProxy struct {
	*process
	stdin  io.WriteCloser
	stdout io.ReadCloser
}

// serveStdio starts patchbay on stdio. Its servers start with the first request.
func serveStdio(t *testing.T, cfg config) stdioProxy {
	t.Helper()
	cmd := serveCommand(t, cfg)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	return stdioProxy{start(t, cmd), stdin, stdout}
}

// serveHTTP starts patchbay on a free loopback port, and returns its URL too.
func serveHTTP(t *testing.T, cfg config) (*process, string) {
	t.Helper()
	cmd := serveCommand(t, cfg)
	cmd.Args = append(cmd.Args, "--http", ":0")
	p := start(t, cmd)
	return p, p.await(t, `url=(\S+/mcp)`)
}

// awaitReady waits for the first start of each server, however slow the machine.
func (p *process) awaitReady(t *testing.T, servers ...string) {
	t.Helper()
	for _, name := range servers {
		p.await(t, `ready: server=`+name+`\b`)
	}
}
