//go:build linux

package bench

import (
	"flag"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var soakCalls = flag.Int("calls", 5000, "how many calls TestSoak makes")

// TestSoak calls four patchbays, over both fronts and in both eras, directly and from scripts. Every second each
// has a server killed, and every other second its config changed. The full soak is
//
//	go test ./bench -run Soak -v -timeout 1h -calls 1000000
func TestSoak(t *testing.T) {
	binary := build(t)
	servers := newSoakServers(t, binary)
	subjects := startSubjects(t, binary, servers)
	var callers []caller
	for _, s := range subjects {
		callers = append(callers, s.callers...)
		s.awaitServers()
		s.atStart = s.holding(t)
	}

	var made atomic.Int64
	calls, done := make([]madeCall, *soakCalls), make(chan error, 1)
	go func() { done <- callAll(callers, calls, &made) }()
	random, generation, kills, began := rand.New(rand.NewPCG(1, 2)), 0, 0, time.Now()
	for second, tick, calling := 0, time.Tick(time.Second), true; calling; second++ {
		generation = second/2 + 1
		for _, s := range subjects {
			kills += s.killServer(random)
			if second%2 == 0 {
				s.configure(generation)
			}
			if second%10 == 9 {
				t.Logf("%-12s after %d calls: %v", s.name, made.Load(), s.holding(t))
			}
		}
		select {
		case err := <-done:
			require.NoError(t, err)
			calling = false
		case <-tick:
		}
	}
	t.Logf("%d calls in %.1f s, with %d kills and %d reloads",
		len(calls), time.Since(began).Seconds(), kills, generation*len(subjects))
	assert.Positive(t, kills)

	generation += 2 - generation%2 // which has all the servers of the start
	for _, s := range subjects {
		s.configure(generation)
	}
	for _, s := range subjects {
		s.awaitGeneration(generation)
	}
	for _, s := range subjects {
		s.awaitLevel()
		s.stop()
		s.checkHistory()
	}
	checkRecord(t, servers.record, calls)
}
