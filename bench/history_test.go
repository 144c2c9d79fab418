//go:build linux

package bench

import (
	"testing"

	"patchbay/internal/mcptest"
)

func serveWithHistory(b *testing.B, binary, setting string) (*program, *client) {
	servers := mcptest.Object{"a": fastEntry()}
	h := newHome(b, binary, servers)
	h.configure(mcptest.Object{"mcpServers": servers, "history": setting})
	return h.serveStdio(mcptest.Legacy)
}

// BenchmarkHistoryTime gives what each setting adds to a small call on stdio. The target for memory is 5%.
//
//	go test ./bench -run '^$' -bench HistoryTime -benchtime 40x
func BenchmarkHistoryTime(b *testing.B) {
	binary, settings := build(b), []string{"off", "memory", "disk"}
	compareSmallCalls(b, settings, func(variant int) (*program, *client) {
		return serveWithHistory(b, binary, settings[variant])
	})
}

// BenchmarkHistoryMemory gives what the history in memory adds to the peak under each kind of traffic.
// The target is 16 MB.
//
//	go test ./bench -run '^$' -bench HistoryMemory -benchtime 1x
func BenchmarkHistoryMemory(b *testing.B) {
	binary := build(b)
	for _, tt := range []struct {
		name string
		load
	}{
		{"100B", load{callers: 8, calls: 10_000, size: 100}},
		{"4KiB", load{callers: 8, calls: 4000, size: 4 << 10}},
		{"128KiB", load{callers: 4, calls: 500, size: 128 << 10}},
		{"4MiB", load{callers: 1, calls: 100, size: 4 << 20}},
	} {
		b.Run(tt.name, func(b *testing.B) {
			peaks := map[string]float64{}
			for b.Loop() {
				for _, setting := range []string{"off", "memory"} {
					p, c := serveWithHistory(b, binary, setting)
					tt.run(b, toolOf("a", 0), c)
					_, peaks[setting] = memory(b, p.Proc)
					p.stop()
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(peaks["memory"]-peaks["off"], "MB-added")
		})
	}
}
