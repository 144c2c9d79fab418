package observe

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"patchbay/internal/observe/status"
)

var states = []status.State{
	status.Idle, status.Starting, status.Ready, status.Restarting, status.Failed, status.NeedsLogin, status.Stopped,
}

// Metrics returns the handler for Prometheus. Each scrape reads the tally and the instances, so a call pays nothing
// for it.
func (s *Stream) Metrics(instances func() []status.Instance) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			newCollector(s, instances),
			collectors.NewGoCollector(),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		)
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

func newCollector(s *Stream, instances func() []status.Instance) prometheus.CollectorFunc {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("patchbay_"+name, help, labels, nil)
	}
	var (
		calls    = describe("calls_total", "Tool calls that have ended.", "server", "tool", "outcome")
		latency  = describe("call_duration_seconds", "How long tool calls took, waits included.", "server")
		restarts = describe("server_restarts_total", "Attempts to start a server again.", "server")
		running  = describe("calls_in_flight",
			"Requests that have been admitted to a server and have not ended.", "server")
		queued = describe("calls_queued", "Requests that wait for their turn under maxConcurrent.", "server")
		state  = describe("server_state", "Instances of a server that are in a state.", "server", "state")
		tools  = describe("server_tools", "Tools that a server offers, after its filters and pins.", "server")
		lost   = describe("audit_lost_lines_total", "Audit lines that could not be written.")
	)
	return func(out chan<- prometheus.Metric) {
		send := func(desc *prometheus.Desc, kind prometheus.ValueType, value int, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, kind, float64(value), labels...)
		}
		send(lost, prometheus.CounterValue, s.AuditLost())

		tallies := s.copyTallies()
		for server, t := range tallies {
			for tool, counts := range t.tools {
				for i, count := range counts {
					if count > 0 {
						send(calls, prometheus.CounterValue, count, server, tool, string(outcomes[i]))
					}
				}
			}
			cumulative, total := map[float64]uint64{}, uint64(0)
			for i, bound := range latencyBounds {
				total += t.buckets[i]
				cumulative[bound] = total
			}
			out <- prometheus.MustNewConstHistogram(latency, uint64(t.calls), t.spent.Seconds(), cumulative, server)
		}

		for server, g := range gaugesOf(instances()) {
			send(restarts, prometheus.CounterValue, tallies[server].restarts, server)
			send(running, prometheus.GaugeValue, g.running, server)
			send(queued, prometheus.GaugeValue, g.queued, server)
			send(tools, prometheus.GaugeValue, g.tools, server)
			for _, name := range states {
				send(state, prometheus.GaugeValue, g.states[name], server, string(name))
			}
		}
	}
}

// copyTallies returns a copy of the counts, in which each tool's name is cleaned for use as a label.
// The counts of tools that then have the same label are added up.
func (s *Stream) copyTallies() map[string]serverTally {
	type row struct {
		server, tool string
		counts       outcomeCounts
	}
	var rows []row
	copies := map[string]serverTally{}
	s.mu.Lock()
	for server, t := range s.tally.servers {
		copies[server] = serverTally{
			tools: map[string]*outcomeCounts{},
			calls: t.calls, restarts: t.restarts, spent: t.spent, buckets: t.buckets,
		}
		for tool, counts := range t.tools {
			rows = append(rows, row{server, tool, *counts})
		}
	}
	s.mu.Unlock()
	for _, r := range rows {
		tools, label := copies[r.server].tools, s.redactor.Clean(r.tool)
		if earlier := tools[label]; earlier != nil {
			for i, count := range earlier {
				r.counts[i] += count
			}
		}
		tools[label] = &r.counts
	}
	return copies
}

// gauges are the sum of one server's instances.
type gauges struct {
	running, queued, tools int
	states                 map[status.State]int
}

func gaugesOf(instances []status.Instance) map[string]*gauges {
	servers := map[string]*gauges{}
	for _, in := range instances {
		if servers[in.Name] == nil {
			servers[in.Name] = &gauges{states: map[status.State]int{}}
		}
		g := servers[in.Name]
		g.running += in.Running
		g.queued += in.Queued
		g.tools = max(g.tools, len(in.Tools()))
		g.states[in.State]++
	}
	return servers
}
