package observe

import (
	"cmp"
	"slices"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/observe/status"
)

const (
	maxRecent    = 50
	maxLatencies = 128
	maxPeriods   = 40
	// maxTools bounds the names that are counted apart for one server, which may keep inventing them.
	maxTools   = 1000
	otherTools = "(other)"
)

var (
	outcomes = [...]call.Outcome{call.OK, call.Errored, call.Denied, call.WasCancelled, call.NotDelivered, call.Unknown}
	// latencyBounds end the buckets of the histogram, in seconds.
	latencyBounds = [...]float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
)

// outcomeCounts holds a number of calls for each of the outcomes.
type outcomeCounts = [len(outcomes)]int

// A tally is the counts and the short history that metrics, status and the page show. Its size is bounded.
type tally struct {
	servers map[string]*serverTally // under "" are the calls that went to none
	recent  ring[call.Event]
}

type serverTally struct {
	tools         map[string]*outcomeCounts
	calls, errors int
	restarts      int
	spent         time.Duration
	buckets       [len(latencyBounds) + 1]uint64
	latencies     ring[time.Duration]
	periods       [maxPeriods]period
}

// A period is a status.Period with its number, which counts from the Unix epoch.
type period struct {
	number int64
	status.Period
}

func periodAt(t time.Time) int64 { return t.UnixNano() / int64(status.PeriodLength) }

func (t *tally) record(e *call.Event) {
	if e.Kind == call.EventCall {
		t.recent.add(*e, maxRecent)
	}
	switch s := t.servers[e.Server]; {
	case s == nil: // it has been removed, and its last calls are ending
	case e.Restarted:
		s.restarts++
	case e.Kind == call.EventCall && e.Method == call.ToolsCall:
		s.count(e)
	}
}

func newServerTally() *serverTally { return &serverTally{tools: map[string]*outcomeCounts{}} }

// SetServers names the servers to count for. The counts of any other are dropped, and a new one starts at zero.
func (s *Stream) SetServers(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	servers := map[string]*serverTally{}
	for _, name := range append([]string{""}, names...) {
		servers[name] = cmp.Or(s.tally.servers[name], newServerTally())
	}
	s.tally.servers = servers
}

func (s *serverTally) count(e *call.Event) {
	s.tool(e.Name)[slices.Index(outcomes[:], e.Outcome)]++
	bucket, _ := slices.BinarySearch(latencyBounds[:], e.Duration.Seconds())
	s.buckets[bucket]++
	s.latencies.add(e.Duration, maxLatencies)

	number := periodAt(e.Time)
	p := &s.periods[number%maxPeriods]
	if p.number != number {
		*p = period{number: number}
	}
	s.calls++
	p.Calls++
	s.spent += e.Duration
	p.Spent += e.Duration
	if e.Outcome.Failed() {
		s.errors++
		p.Errors++
	}
}

func (s *serverTally) tool(name string) *outcomeCounts {
	if counts := s.tools[name]; counts != nil {
		return counts
	}
	if len(s.tools) >= maxTools && name != otherTools {
		return s.tool(otherTools)
	}
	s.tools[name] = new(outcomeCounts)
	return s.tools[name]
}

// Usage returns the sum of a server's tool calls.
func (s *Stream) Usage(server string) status.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := cmp.Or(s.tally.servers[server], newServerTally())
	usage := status.Usage{Calls: t.calls, Errors: t.errors, Periods: make([]status.Period, maxPeriods)}
	if sorted := slices.Sorted(slices.Values(t.latencies.values)); len(sorted) > 0 {
		usage.Median, usage.P95 = sorted[len(sorted)/2], sorted[len(sorted)*95/100]
	}
	first := periodAt(time.Now()) - maxPeriods + 1
	for _, p := range t.periods {
		if i := p.number - first; 0 <= i && i < maxPeriods {
			usage.Periods[i] = p.Period
		}
	}
	return usage
}

// Recent returns the latest calls, newest first, fit to be shown.
func (s *Stream) Recent() []call.Event {
	s.mu.Lock()
	r := s.tally.recent
	calls := slices.Concat(r.values[r.oldest:], r.values[:r.oldest])
	s.mu.Unlock()
	slices.Reverse(calls)
	for i := range calls {
		e := &calls[i]
		for _, text := range []*string{&e.Client, &e.Identity, &e.Name, &e.Requested, &e.Cause} {
			*text = s.redactor.Clean(*text)
		}
	}
	return calls
}

// A ring keeps the latest values.
type ring[T any] struct {
	values []T
	oldest int
}

func (r *ring[T]) add(value T, size int) {
	if len(r.values) < size {
		r.values = append(r.values, value)
		return
	}
	r.values[r.oldest] = value
	r.oldest = (r.oldest + 1) % size
}
