// Package tune fits Go's runtime to a proxy, which holds little, works in short bursts, and then idles for hours.
// It is for the program: a library must not change the runtime of its host.
package tune

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"patchbay/internal/tick"
)

const (
	// garbageRoom is how much may be allocated between collections while the live heap is smaller than that.
	// With the default GOGC, a small heap would be collected after every second large result.
	garbageRoom = 16 << 20
	// The runtime never aims below 4 MiB times GOGC, so a greater one would give a tiny heap more room than that.
	maxPercent     = 400
	defaultPercent = 100

	// After a trimInterval in which less than idleAllocation was allocated,
	// memory goes back to the system if it has grown by more than spareMemory.
	trimInterval   = 2 * time.Second
	idleAllocation = 512 << 10
	spareMemory    = 1 << 20
)

// Heap collects a small heap less often, and returns memory to the system soon
// after a burst, which the runtime takes minutes to do. It goes on until stop is called.
func Heap() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	if os.Getenv("GOGC") == "" {
		setGCPercent(ctx, defaultPercent)
	}
	go trim(ctx)
	return stop
}

// setGCPercent sets GOGC by the live heap, now and after every collection.
func setGCPercent(ctx context.Context, current int) {
	wanted := int(100 * garbageRoom / max(readUsage().live, 1))
	next := min(max(wanted, defaultPercent), maxPercent)
	if next != current {
		debug.SetGCPercent(next)
	}
	if ctx.Err() == nil {
		runtime.AddCleanup(new(*int), func(current int) { setGCPercent(ctx, current) }, next)
	}
}

func trim(ctx context.Context) {
	last := readUsage()
	var trimmed usage
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.After(trimInterval):
		}
		now := readUsage()
		if now.allocated-last.allocated < idleAllocation && now.held > trimmed.held+spareMemory {
			runtime.GC() // a sync.Pool is emptied only by the second collection
			debug.FreeOSMemory()
			trimmed = readUsage()
		}
		last = now
	}
}

type usage struct{ allocated, live, held uint64 }

func readUsage() usage {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) uint64 { return samples[i].Value.Uint64() }
	return usage{allocated: value(0), live: value(1), held: value(2) - value(3)}
}
