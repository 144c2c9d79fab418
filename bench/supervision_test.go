// Package bench measures the patchbay program from outside, as it is built for its users.
package bench

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// startUpWork stands for what an interpreter does before a typical server reads its first line.
const startUpWork = 300 * time.Millisecond

func TestMain(m *testing.M) {
	mcptest.RunChild()
	m.Run()
}

// BenchmarkRecoveryFromAKill times a kill to the next answer, against the same
// server's time to its first answer with no patchbay. The target is 1.5 times.
func BenchmarkRecoveryFromAKill(b *testing.B) {
	server := slowServer(b)
	patchbay := install(b, server)
	var own, recovery []time.Duration
	for b.Loop() {
		began := time.Now()
		program, args := server.Command()
		direct := connect(b, exec.Command(program, args...))
		direct.List(mcptest.Tools)
		require.Equal(b, "a ran echo", direct.Call("echo", nil).Text())
		own = append(own, time.Since(began))
		direct.hangUp(b)

		// Each kill gets a patchbay of its own, since a second one within 10 s meets the backoff.
		client := connect(b, patchbay("serve"))
		require.Equal(b, "a ran echo", client.Call("a__echo", nil).Text())
		calls := server.Calls("echo")
		victim := calls[len(calls)-1].Process
		began = time.Now()
		victim.Signal(os.Kill)
		victim.AwaitExit()
		require.Equal(b, "a ran echo", client.Call("a__echo", nil).Text())
		recovery = append(recovery, time.Since(began))
		client.hangUp(b)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(own), "start-ms")
	b.ReportMetric(medianMillis(recovery), "recovery-ms")
	b.ReportMetric(medianMillis(recovery)/medianMillis(own), "recovery/start")
}

// BenchmarkFirstListOf500SavedTools times the start of the process to the last byte of its first list.
// The target is 50 ms.
func BenchmarkFirstListOf500SavedTools(b *testing.B) {
	const count = 500
	server := slowServer(b)
	var tools []any
	for i := range count {
		tools = append(tools, typicalTool(i))
	}
	server.SetList(mcptest.Tools, tools...)
	patchbay := install(b, server)
	output, err := patchbay("check").CombinedOutput()
	require.NoError(b, err, "%s", output)

	var times []time.Duration
	var list mcptest.JSON
	for b.Loop() {
		began := time.Now()
		client := connect(b, patchbay("serve"))
		list = client.List(mcptest.Tools)
		times = append(times, client.lastByte.Load().Sub(began))
		require.Equal(b, count, strings.Count(string(list), `"a__search_records_`))
		client.hangUp(b)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(times), "first-list-ms")
	b.ReportMetric(float64(len(list))/1024, "list-KiB")
}

func slowServer(b *testing.B) *mcptest.Server {
	server := mcptest.NewServer(b, "a", mcptest.Legacy)
	server.OnStart(func(*mcptest.Process) { time.Sleep(startUpWork) })
	return server
}

func typicalTool(i int) mcptest.Object {
	properties := mcptest.Object{}
	for _, name := range []string{"owner", "project", "query", "cursor"} {
		properties[name] = mcptest.Object{"type": "string", "description": "The " + name + " that the search is limited to."}
	}
	return mcptest.Object{
		"name": fmt.Sprintf("search_records_%d", i),
		"description": "Searches the records of one project, and returns a page of those that match, " +
			"newest first, with a cursor for the next page.",
		"inputSchema": mcptest.Object{"type": "object", "properties": properties, "required": []string{"owner", "project"}},
	}
}

// install builds patchbay and configures it with one server. It returns a maker of its commands.
func install(b *testing.B, server *mcptest.Server) func(subcommand string) *exec.Cmd {
	dir := b.TempDir()
	output, err := exec.Command("go", "build", "-o", dir, "patchbay").CombinedOutput()
	require.NoError(b, err, "%s", output)

	program, args := server.Command()
	entry := mcptest.Object{"command": program, "args": args}
	settings := mcptest.Object{"mcpServers": mcptest.Object{server.Name(): entry}}
	config := filepath.Join(dir, "config.json")
	require.NoError(b, os.WriteFile(config, []byte(mcptest.Encode(settings)), 0o600))
	return func(subcommand string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(dir, "patchbay"), subcommand, "--config", config)
		cmd.Env = append(os.Environ(), "PATCHBAY_STATE_DIR="+filepath.Join(dir, "state"))
		return cmd
	}
}

// A session is a client of a running program.
type session struct {
	*mcptest.Client
	cmd    *exec.Cmd
	stdin  io.Closer
	stdout io.Reader
	// lastByte is when output last arrived, which leaves out the client's own parsing.
	lastByte atomic.Pointer[time.Time]
}

// connect starts a program and shakes hands with it.
func connect(b *testing.B, cmd *exec.Cmd) *session {
	stdin, err := cmd.StdinPipe()
	require.NoError(b, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	s := &session{cmd: cmd, stdin: stdin, stdout: stdout}
	s.Client = mcptest.NewClient(b, mcptest.Legacy, s, stdin)
	s.Open()
	return s
}

func (s *session) Read(p []byte) (int, error) {
	n, err := s.stdout.Read(p)
	s.lastByte.Store(new(time.Now()))
	return n, err
}

// hangUp returns when the program has exited.
func (s *session) hangUp(b *testing.B) {
	require.NoError(b, s.stdin.Close())
	require.NoError(b, s.cmd.Wait())
}

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
