//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// The benchmarks of scale run with
//
//	go test ./bench -run '^$' -bench Scale -benchtime 5x

// A figure is a unit of measurement, and by how much it may grow when the work grows tenfold.
type figure struct {
	unit   string
	growth float64
}

func linear(unit string) figure   { return figure{unit, 10} }
func constant(unit string) figure { return figure{unit, 1} }

// figures are the results of one measurement.
type figures map[figure]float64

// timed notes how long work takes and how much CPU p spends on it, for each of n parts.
func (f figures) timed(p *program, kind func(string) figure, name string, n int, work func()) {
	began, spent := time.Now(), cpu(p.t, p.PID)
	work()
	f[kind(name+"-ms")] = time.Since(began).Seconds() * 1000 / float64(n)
	f[kind(name+"-cpu-ms")] = (cpu(p.t, p.PID) - spent).Seconds() * 1000 / float64(n)
}

// tenfold reports medians at a usual size and at ten times it, and fails if one has grown faster than it may.
func tenfold(b *testing.B, usual int, measure func(b *testing.B, binary string, size int) figures) {
	const noise = 2 // what grows with the square of the work is five times further out
	binary, medians := build(b), map[figure][]float64{}
	for _, size := range []int{usual, 10 * usual} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			samples := map[figure][]float64{}
			for b.Loop() {
				for f, value := range measure(b, binary, size) {
					samples[f] = append(samples[f], value)
				}
			}
			b.ReportMetric(0, "ns/op")
			for f, values := range samples {
				median := slices.Sorted(slices.Values(values))[len(values)/2]
				medians[f] = append(medians[f], median)
				b.ReportMetric(median, f.unit)
			}
		})
	}
	for f, m := range medians {
		if growth := m[len(m)-1] / m[0]; growth > f.growth*noise {
			b.Errorf("%s grew %.1f times, and should grow at most %.0f times", f.unit, growth, f.growth)
		}
	}
}

const toolsEach = 20

// overriddenEntry is a server whose tools all have a fixed argument.
func overriddenEntry(tools int) mcptest.Object {
	overrides := mcptest.Object{}
	for i := range tools {
		overrides[fmt.Sprint("search_records_", i)] = mcptest.Object{"fixed": mcptest.Object{"owner": "acme"}}
	}
	return fastEntry("-tools", strconv.Itoa(tools)).With(mcptest.Object{"overrides": overrides})
}

func manyServers(count int) mcptest.Object {
	servers := mcptest.Object{}
	for i := range count {
		servers[fmt.Sprint("s", i)] = overriddenEntry(toolsEach)
	}
	return servers
}

// BenchmarkScaleOfServers times the start of the process to its first list, with no saved catalogs and then with them.
// The CPU and the memory are patchbay's own, when every server has answered a call.
func BenchmarkScaleOfServers(b *testing.B) {
	tenfold(b, 10, func(b *testing.B, binary string, count int) figures {
		f, servers := figures{}, manyServers(count)
		h := newHome(b, binary, servers)
		for _, name := range []string{"cold", "saved"} {
			began := time.Now()
			p, c := h.serveStdio(mcptest.Legacy)
			c.list(b, count*toolsEach)
			f[linear(name+"-list-ms")] = time.Since(began).Seconds() * 1000
			for server := range servers {
				load{callers: 1, calls: 1, size: 100}.run(b, toolOf(server, 0), c)
			}
			f[linear(name+"-cpu-ms")] = cpu(b, p.PID).Seconds() * 1000
			f[linear(name+"-MB")], _ = memory(b, p.Proc)
			p.stop()
		}
		return f
	})
}

// BenchmarkScaleOfTools times the first list of one server, later lists, and calls to its last tool.
func BenchmarkScaleOfTools(b *testing.B) {
	const lists, calls = 20, 5000
	tenfold(b, 500, func(b *testing.B, binary string, count int) figures {
		f, began := figures{}, time.Now()
		p, c := newHome(b, binary, mcptest.Object{"a": overriddenEntry(count)}).serveStdio(mcptest.Legacy)
		defer p.stop()
		c.list(b, count)
		f[linear("cold-list-ms")] = time.Since(began).Seconds() * 1000
		f[linear("cold-cpu-ms")] = cpu(b, p.PID).Seconds() * 1000
		f.timed(p, linear, "list", lists, func() {
			for range lists {
				c.list(b, count)
			}
		})
		f.timed(p, constant, "call", calls, func() {
			load{callers: 1, calls: calls, size: 100}.run(b, toolOf("a", count-1), c)
		})
		f[linear("MB")], _ = memory(b, p.Proc)
		return f
	})
}

// BenchmarkScaleOfClients has legacy HTTP clients join, each with a stream and a list, and then all call at once.
// A server with the scope "project" makes patchbay keep track of each of them.
func BenchmarkScaleOfClients(b *testing.B) {
	const calls = 10_000
	for _, scope := range []string{"shared", "project"} {
		b.Run(scope, func(b *testing.B) {
			tenfold(b, 100, func(b *testing.B, binary string, count int) figures {
				server := overriddenEntry(toolsEach).With(mcptest.Object{"scope": scope})
				p, url := newHome(b, binary, mcptest.Object{"a": server}).serveHTTP()
				defer p.stop()
				f, clients := figures{}, []*client{}
				f.timed(p, constant, "join", count, func() {
					for range count {
						c, link := dial(b, url, mcptest.Legacy)
						link.listen(b)
						c.list(b, toolsEach)
						clients = append(clients, c)
					}
				})
				callEach := func(times int) { load{callers: count, calls: times, size: 100}.run(b, toolOf("a", 0), clients...) }
				// A client's first call opens a connection, since its stream has taken the one that it had.
				f.timed(p, constant, "first-call", count, func() { callEach(1) })
				f.timed(p, constant, "call", calls, func() { callEach(calls / count) })
				f[linear("MB")], _ = memory(b, p.Proc)
				return f
			})
		})
	}
}

// BenchmarkScaleOfResults carries one result of so many megabytes whole, and waits until its memory
// has been given back.
func BenchmarkScaleOfResults(b *testing.B) {
	const spareMB = 3
	for _, front := range []string{"stdio", "http"} {
		b.Run(front, func(b *testing.B) {
			tenfold(b, 6, func(b *testing.B, binary string, megabytes int) figures {
				entry := fastEntry().With(mcptest.Object{"maxResultSize": 0})
				p, c := serveOn(front, newHome(b, binary, mcptest.Object{"a": entry}))
				defer p.stop()
				c.list(b, 1)
				f := figures{}
				before, peakBefore := memory(b, p.Proc)
				f.timed(p, linear, "call", 1, func() {
					load{callers: 1, calls: 1, size: megabytes * 1e6}.run(b, toolOf("a", 0), c)
				})
				_, peak := memory(b, p.Proc)
				f[linear("peak-extra-MB")] = peak - peakBefore

				began := time.Now()
				eventually(b, func(t *assert.CollectT) {
					f[constant("after-MB")], _ = memory(t, p.Proc)
					assert.Less(t, f[constant("after-MB")], before+spareMB)
				})
				f[linear("given-back-s")], f[constant("before-MB")] = time.Since(began).Seconds(), before
				return f
			})
		})
	}
}

func serveOn(front string, h home) (*program, *client) {
	if front == "stdio" {
		return h.serveStdio(mcptest.Legacy)
	}
	p, url := h.serveHTTP()
	c, _ := dial(h.t, url, mcptest.Legacy)
	return p, c
}

// BenchmarkIdle measures patchbay and its watchdog with ten servers, over two rounds of health probes.
// The targets are 12 MB and a thousandth of a core.
//
//	go test ./bench -run '^$' -bench Idle
func BenchmarkIdle(b *testing.B) {
	const servers, settling, period, targetMB, targetShare = 10, 5 * time.Second, 30 * time.Second, 12.0, 0.001
	p, c := newHome(b, build(b), manyServers(servers)).serveStdio(mcptest.Legacy)
	defer p.stop()
	c.list(b, servers*toolsEach)
	own := append(slices.DeleteFunc(p.children(), isServer), p.Proc)
	require.Len(b, own, 2, "patchbay and its watchdog")
	usage := func() (megabytes float64, spent time.Duration) {
		for _, process := range own {
			anonymous, _ := memory(b, process)
			megabytes, spent = megabytes+anonymous, spent+cpu(b, process.PID)
		}
		return megabytes, spent
	}

	time.Sleep(settling)
	_, before := usage()
	for b.Loop() {
		time.Sleep(period)
	}
	megabytes, after := usage()
	share := (after - before).Seconds() / b.Elapsed().Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(megabytes, "MB")
	b.ReportMetric(share*100, "%-of-a-core")
	assert.Less(b, megabytes, targetMB)
	assert.Less(b, share, targetShare)
}
