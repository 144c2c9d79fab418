//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// BenchmarkScript compares a trivial script with patchbay --version, and a small call in a script with the same call
// from the client, as the medians of rounds in which they take turns. The target for both is three times as long.
//
//	go test ./bench -run '^$' -bench Script -benchtime 50x
func BenchmarkScript(b *testing.B) {
	const targetRatio, calls, size = 3.0, 500, 100
	h := newHome(b, build(b), nil)
	h.configure(mcptest.Object{
		"mcpServers": mcptest.Object{"a": fastEntry().With(mcptest.Object{"expose": "search"})},
		"scripts":    mcptest.Object{"maxCalls": calls},
	})
	_, c := h.serveStdio(mcptest.Legacy)
	version := shellCommand{"version", "patchbay version", func() *exec.Cmd { return h.command("--version") }}
	direct := load{callers: 1, calls: calls, size: size}
	loop := fmt.Sprintf(`let right = 0
		for (let number = 0; number < %d; number++) {
			right += (await tools.call(%q, {number, size: %d})).startsWith(number + " ")
		}
		return right`, calls, toolOf("a", 0), size)
	direct.run(b, toolOf("a", 0), c) // which waits for the server

	times := map[string][]time.Duration{}
	for b.Loop() {
		times["version"] = append(times["version"], version.run(b))
		times["trivial"] = append(times["trivial"], timeScript(b, c, "return 1 + 1", 2))
		times["direct"] = append(times["direct"], direct.run(b, toolOf("a", 0), c))
		times["inner"] = append(times["inner"], timeScript(b, c, loop, calls)/calls) // with its share of the start
	}
	b.ReportMetric(0, "ns/op")
	for name, rounds := range times {
		b.ReportMetric(medianMillis(rounds)*1000, name+"-µs")
	}
	for name, base := range map[string]string{"trivial": "version", "inner": "direct"} {
		ratio := medianMillis(times[name]) / medianMillis(times[base])
		b.ReportMetric(ratio, name+"/"+base)
		require.LessOrEqual(b, ratio, targetRatio, name)
	}
}

func timeScript(b *testing.B, c *client, code string, want int) time.Duration {
	members := fmt.Sprintf(`"name":"patchbay__script","arguments":{"code":%s}`, mcptest.Encode(code))
	began := time.Now()
	reply, err := c.request("tools/call", "patchbay__script", members)
	took := time.Since(began)
	require.NoError(b, err)
	require.Contains(b, string(reply), fmt.Sprintf(`"text":"%d"`, want))
	return took
}
