//go:build linux

package bench

import (
	"slices"
	"testing"
	"time"

	"patchbay/internal/mcptest"
)

func serveWithHistory(b *testing.B, binary, setting string) (*program, *client) {
	servers := mcptest.Object{"a": fastEntry()}
	h := newHome(b, binary, servers)
	h.configure(mcptest.Object{"mcpServers": servers, "history": setting})
	return h.serveStdio(mcptest.Legacy)
}

// BenchmarkHistoryTime gives what each setting adds to a small call on stdio, beside history: off. The target for
// memory is 5%. Two patchbays that are alike can differ by more than that, so each round starts new ones.
//
//	go test ./bench -run '^$' -bench HistoryTime -benchtime 60x
func BenchmarkHistoryTime(b *testing.B) {
	binary, settings := build(b), []string{"off", "memory", "disk"}
	warmUp, small := load{callers: 1, calls: 1200, size: 100}, load{callers: 1, calls: 200, size: 100}
	times := map[string][]time.Duration{}
	for round := 0; b.Loop(); round++ {
		var programs []*program
		var contenders []contender
		for turn := range settings {
			setting := settings[(round+turn)%len(settings)]
			p, c := serveWithHistory(b, binary, setting)
			warmUp.run(b, toolOf("a", 0), c) // which fills the history
			programs, contenders = append(programs, p), append(contenders, contender{setting, toolOf("a", 0), c})
		}
		for _, c := range slices.Repeat(contenders, 10) {
			times[c.name] = append(times[c.name], small.run(b, c.tool, c.client))
		}
		for _, p := range programs {
			p.stop()
		}
	}
	off := medianMillis(times["off"])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(off*1000, "off-µs")
	for _, setting := range settings[1:] {
		b.ReportMetric(100*(medianMillis(times[setting])/off-1), setting+"-%added")
	}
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
