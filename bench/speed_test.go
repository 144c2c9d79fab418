//go:build linux

package bench

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

const (
	mcpProxyVersion = "6.7.19"
	installMCPProxy = "npm install --prefix .cache/bench --save-exact --ignore-scripts mcp-proxy@" + mcpProxyVersion
)

// A contender is one way to reach a fastServer.
type contender struct {
	name, tool string
	*client
}

// BenchmarkSpeed gives the time for each call, as the median of rounds in which the contenders take
// turns, so that a change in the machine's pace meets them all. Both proxies have their default settings.
//
//	go test ./bench -run '^$' -bench Speed -benchtime 20x
func BenchmarkSpeed(b *testing.B) {
	const warmUpRounds = 5 // for Node's compiler
	contenders := startContenders(b)
	for _, tt := range []struct {
		name string
		load
	}{
		{"100B", load{callers: 1, calls: 300, size: 100}},
		{"1MiB", load{callers: 1, calls: 10, size: 1 << 20}},
		{"32callers", load{callers: 32, calls: 25, size: 100}},
	} {
		b.Run(tt.name, func(b *testing.B) {
			for _, c := range slices.Repeat(contenders, warmUpRounds) {
				tt.run(b, c.tool, c.client)
			}
			times := map[string][]time.Duration{}
			for round := 0; b.Loop(); round++ {
				for turn := range contenders {
					c := contenders[(round+turn)%len(contenders)]
					times[c.name] = append(times[c.name], tt.run(b, c.tool, c.client))
				}
			}
			b.ReportMetric(0, "ns/op")
			for name, rounds := range times {
				b.ReportMetric(medianMillis(rounds)*1000, name+"-µs")
			}
		})
	}
}

func startContenders(b *testing.B) []contender {
	const ownName = "search_records_0"
	script := findMCPProxy(b)
	binary, servers := build(b), mcptest.Object{"a": fastEntry()}
	_, direct := startOnStdio(b, exec.Command(testBinary(), serverCommand), mcptest.Legacy)
	_, proxied := newHome(b, binary, servers).serveStdio(mcptest.Legacy)
	sharedHome := newHome(b, binary, servers)
	b.Cleanup(func() { require.NoError(b, sharedHome.command("shutdown").Run()) })
	_, shared := startOnStdio(b, sharedHome.command("serve", "--shared"), mcptest.Legacy)
	overHTTP := func(_ *program, url string) *client {
		c, _ := dial(b, url, mcptest.Legacy)
		return c
	}
	return []contender{
		{"stdio-direct", ownName, direct},
		{"stdio-patchbay", toolOf("a", 0), proxied},
		{"stdio-shared", toolOf("a", 0), shared},
		{"http-direct", ownName, overHTTP(startOnHTTP(b, func(host, port string) *exec.Cmd {
			return exec.Command(testBinary(), serverCommand, "-http", net.JoinHostPort(host, port))
		}))},
		{"http-patchbay", toolOf("a", 0), overHTTP(newHome(b, binary, servers).serveHTTP())},
		{"http-mcp-proxy", ownName, overHTTP(startOnHTTP(b, func(host, port string) *exec.Cmd {
			return exec.Command("node", script, "--host", host, "--port", port, "--", testBinary(), serverCommand)
		}))},
	}
}

func findMCPProxy(b *testing.B) (script string) {
	modules := filepath.Join("..", ".cache", "bench", "node_modules")
	manifest, _ := os.ReadFile(filepath.Join(modules, "mcp-proxy", "package.json"))
	if mcptest.JSON(manifest).Get("version").Text() != mcpProxyVersion {
		b.Fatalf("mcp-proxy %s is missing. In the root of the repository, run\n\t%s", mcpProxyVersion, installMCPProxy)
	}
	_, err := exec.LookPath("node")
	require.NoError(b, err, "mcp-proxy needs Node.js")
	return filepath.Join(modules, ".bin", "mcp-proxy")
}
