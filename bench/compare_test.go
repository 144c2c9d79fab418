//go:build linux

package bench

import (
	"slices"
	"testing"
	"time"
)

// compareSmallCalls reports what each variant adds to the time of a small call, beside the first.
// Two patchbays that are alike can differ by more than is looked for, so each round starts new ones.
func compareSmallCalls(b *testing.B, names []string, serve func(variant int) (*program, *client)) {
	warmUp, small := load{callers: 1, calls: 1200, size: 100}, load{callers: 1, calls: 200, size: 100}
	times := map[string][]time.Duration{}
	for round := 0; b.Loop(); round++ {
		var programs []*program
		var contenders []contender
		for turn := range names {
			variant := (round + turn) % len(names)
			p, c := serve(variant)
			warmUp.run(b, toolOf("a", 0), c) // which also fills the history
			programs, contenders = append(programs, p), append(contenders, contender{names[variant], toolOf("a", 0), c})
		}
		for _, c := range slices.Repeat(contenders, 10) {
			times[c.name] = append(times[c.name], small.run(b, c.tool, c.client))
		}
		for _, p := range programs {
			p.stop()
		}
	}
	base := medianMillis(times[names[0]])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(base*1000, names[0]+"-µs")
	for _, name := range names[1:] {
		b.ReportMetric(100*(medianMillis(times[name])/base-1), name+"-%added")
	}
}
