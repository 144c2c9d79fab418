package tune

import (
	"context"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"patchbay/internal/tick"
)

const (
	// The process takes all threads above highLoad, and returns to one below lowLoad. Both are shares of one core.
	highLoad = 0.9
	lowLoad  = 0.8
	// With manyRequests open over HTTP it takes all threads at once, since their clients wait for one another.
	manyRequests = 8
)

// Threads keeps the process on one thread for as long as one is enough.
//
// A call passes through four goroutines. On one thread each hand-off is a jump,
// while on several it wakes another core, which costs more than the rest of the call.
type Threads struct {
	// Stop leaves the number of threads as it then is.
	Stop func()

	open       atomic.Int32  // HTTP requests
	manyOpened chan struct{} // signalled when the open requests reach manyRequests
}

// NewThreads begins with all threads, since starting a server holds a thread.
func NewThreads() *Threads {
	ctx, stop := context.WithCancel(context.Background())
	t := &Threads{Stop: stop, manyOpened: make(chan struct{}, 1)}
	if os.Getenv("GOMAXPROCS") == "" && canPoll {
		go t.followLoad(ctx, cpuTime, setParallel)
	}
	return t
}

// Around returns a handler that counts the requests that are open.
func (t *Threads) Around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer t.open.Add(-1)
		if t.open.Add(1) == manyRequests {
			select {
			case t.manyOpened <- struct{}{}:
			default:
			}
		}
		next.ServeHTTP(w, r)
	})
}

// followLoad decides after each second whether the process runs on one thread or on all.
func (t *Threads) followLoad(ctx context.Context, cpuTime func() time.Duration, setParallel func(bool)) {
	const period = time.Second
	parallel := true
	for ctx.Err() == nil {
		manyOpened := t.manyOpened
		began, used := time.Now(), cpuTime()
		if parallel {
			manyOpened = nil // so that the signal stays for the end of the period
		}
		wanted := true
		select {
		case <-ctx.Done():
			return
		case <-manyOpened:
		case <-tick.After(period):
			share := float64(cpuTime()-used) / float64(time.Since(began))
			wanted = t.hadManyRequests() || share > highLoad || parallel && share >= lowLoad
		}
		if wanted != parallel {
			parallel = wanted
			setParallel(parallel)
		}
	}
}

func (t *Threads) hadManyRequests() bool {
	select {
	case <-t.manyOpened:
		return true
	default:
		return t.open.Load() >= manyRequests
	}
}

func setParallel(parallel bool) {
	if parallel {
		runtime.SetDefaultGOMAXPROCS()
	} else {
		runtime.GOMAXPROCS(1)
	}
}
