//go:build linux

package bench

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

var sandboxes = []struct {
	name  string
	rules any
}{{"off", false}, {"default", true}, {"listed", mcptest.Object{"network": []string{"localhost:5432"}}}}

func confinedHome(t testing.TB, binary string, rules any) home {
	return newHome(t, binary, mcptest.Object{"a": fastEntry().With(mcptest.Object{"sandbox": rules})})
}

// BenchmarkSandboxStart gives what confinement adds to a whole patchbay call, which starts and ends one server.
// The target is twice the time of --version.
//
//	go test ./bench -run '^$' -bench SandboxStart -benchtime 100x
func BenchmarkSandboxStart(b *testing.B) {
	binary := build(b)
	contenders := []shellCommand{{"version", "patchbay", func() *exec.Cmd { return exec.Command(binary, "--version") }}}
	for _, s := range sandboxes {
		h := confinedHome(b, binary, s.rules)
		require.NoError(b, h.command("check").Run())
		call := func() *exec.Cmd { return h.command("call", toolOf("a", 0), "number=4711") }
		contenders = append(contenders, shellCommand{s.name, "4711", call})
	}
	times := map[string][]time.Duration{}
	for round := 0; b.Loop(); round++ {
		for turn := range contenders {
			c := contenders[(round+turn)%len(contenders)]
			times[c.name] = append(times[c.name], c.run(b))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(times["version"]), "version-ms")
	for _, s := range sandboxes[1:] {
		b.ReportMetric(medianMillis(times[s.name])-medianMillis(times["off"]), s.name+"-ms-added")
	}
}

// BenchmarkSandboxCall gives what confinement adds to a small call on stdio.
//
//	go test ./bench -run '^$' -bench SandboxCall -benchtime 40x
func BenchmarkSandboxCall(b *testing.B) {
	binary := build(b)
	compareSmallCalls(b, []string{"off", "default", "listed"}, func(variant int) (*program, *client) {
		return confinedHome(b, binary, sandboxes[variant].rules).serveStdio(mcptest.Legacy)
	})
}
