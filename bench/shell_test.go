//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

const installMCPorter = "npm install --prefix .cache/bench --save-exact --ignore-scripts mcporter@0.9.0"

// A shellCommand is one contender of BenchmarkShellCall, with what it must print.
type shellCommand struct {
	name, prints string
	command      func() *exec.Cmd
}

func (c shellCommand) run(b *testing.B) time.Duration {
	cmd := c.command()
	began := time.Now()
	output, err := cmd.CombinedOutput()
	took := time.Since(began)
	require.NoError(b, err, "%s", output)
	require.Contains(b, string(output), c.prints)
	return took
}

// BenchmarkShellCall gives the time of a whole command, from its start to its exit, as the median of rounds in which
// the contenders take turns. The server has 50 tools. The target for call --shared is twice the time of --version.
//
//	go test ./bench -run '^$' -bench ShellCall -benchtime 100x
func BenchmarkShellCall(b *testing.B) {
	const targetRatio = 2.0
	binary, server := build(b), fastEntry("-tools", "50")
	shared := newHome(b, binary, mcptest.Object{"a": server})
	session := newHome(b, binary, mcptest.Object{"a": server.With(mcptest.Object{"scope": "session"})})
	patchbay := func(h home, args ...string) func() *exec.Cmd {
		return func() *exec.Cmd { return h.command(args...) }
	}
	contenders := append([]shellCommand{
		{"version", "patchbay version", patchbay(shared, "--version")},
		{"shared", "4711", patchbay(shared, "call", "--shared", toolOf("a", 0), "number=4711")},
		{"shared-session", "4711", patchbay(session, "call", "--shared", toolOf("a", 0), "number=4711")},
		{"unshared", "4711", patchbay(shared, "call", toolOf("a", 0), "number=4711")},
	}, mcporter(b, server)...)
	for _, h := range []home{shared, session} {
		b.Cleanup(func() { require.NoError(b, h.command("shutdown").Run()) })
	}
	for _, c := range contenders {
		c.run(b) // which starts its daemon
	}

	times := map[string][]time.Duration{}
	for round := 0; b.Loop(); round++ {
		for turn := range contenders {
			c := contenders[(round+turn)%len(contenders)]
			times[c.name] = append(times[c.name], c.run(b))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, rounds := range times {
		b.ReportMetric(medianMillis(rounds), name+"-ms")
	}
	ratio := max(medianMillis(times["shared"]), medianMillis(times["shared-session"])) / medianMillis(times["version"])
	b.ReportMetric(ratio, "shared/version")
	require.LessOrEqual(b, ratio, targetRatio)
}

// mcporter returns a call through mcporter's daemon, or nothing if mcporter is not installed.
func mcporter(b *testing.B, server mcptest.Object) []shellCommand {
	program, err := filepath.Abs(filepath.Join("..", ".cache", "bench", "node_modules", ".bin", "mcporter"))
	require.NoError(b, err)
	if _, err := os.Stat(program); err != nil {
		b.Logf("mcporter is left out. To include it, run in the root of the repository\n\t%s", installMCPorter)
		return nil
	}
	dir := b.TempDir()
	config := filepath.Join(dir, "mcporter.json")
	servers := mcptest.Object{"a": server.With(mcptest.Object{"lifecycle": "keep-alive"})}
	text := mcptest.Encode(mcptest.Object{"mcpServers": servers, "imports": []string{}})
	require.NoError(b, os.WriteFile(config, []byte(text), 0o600))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config", config}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "MCPORTER_DAEMON_DIR="+dir)
		return cmd
	}
	b.Cleanup(func() { require.NoError(b, command("daemon", "stop").Run()) })
	call := shellCommand{"mcporter", "4711", func() *exec.Cmd {
		return command("call", "a.search_records_0", "number=4711")
	}}
	call.run(b)
	// Without this, a daemon that is not in use would go unnoticed.
	shellCommand{prints: "a: connected", command: func() *exec.Cmd { return command("daemon", "status") }}.run(b)
	return []shellCommand{call}
}
