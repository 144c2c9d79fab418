package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"patchbay/internal/call"
	"patchbay/internal/config"
)

// The bounds of one client's queue at one server, and of all clients' together.
const (
	maxQueuedEach      = 1024
	maxQueuedBytesEach = 64 << 20
	maxQueued          = 8 * maxQueuedEach
	maxQueuedBytes     = 4 * maxQueuedBytesEach
)

var errQueueFull = errors.New("has too many calls waiting for their turn (see maxConcurrent)")

// A gate admits calls to a server. Those past maxConcurrent wait, and clients take turns.
type gate struct {
	mu      sync.Mutex
	limit   int
	rate    config.Rate
	limiter *rate.Limiter

	running  int
	lastLeft time.Time
	queues   []*clientQueue // in the order of their turns
	queueOf  map[call.Owner]*clientQueue
	queued   load
}

type load struct{ calls, bytes int }

func (l *load) add(calls, bytes int) { l.calls, l.bytes = l.calls+calls, l.bytes+bytes }

func (l *load) reaches(calls, bytes int) bool { return l.calls >= calls || l.bytes >= bytes }

// A clientQueue is the waiting calls of one client.
type clientQueue struct {
	caller  *call.Caller
	owner   call.Owner
	waiters []*waiter
	paused  bool // until the client has read the answers that it has
	load
}

type waiter struct {
	size     int
	admitted chan struct{}
}

func (g *gate) configure(limit int, r config.Rate) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r != g.rate {
		g.rate, g.limiter = r, nil
		if r.Count > 0 {
			g.limiter = rate.NewLimiter(rate.Every(r.Per/time.Duration(r.Count)), r.Count)
		}
	}
	g.limit = limit
	g.admitLocked()
}

// charge counts a call against the rate limit, or refuses it.
func (g *gate) charge() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limiter != nil && !g.limiter.Allow() {
		return fmt.Errorf("is at its rateLimit of %d in %v", g.rate.Count, g.rate.Per)
	}
	return nil
}

// enter returns nil when it is the call's turn, and then leave must be called.
func (g *gate) enter(ctx context.Context, c *call.Call, timeout time.Duration) error {
	q, w, err := g.join(c)
	if w == nil {
		return err
	}
	select {
	case <-w.admitted:
		return nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-expiry(timeout):
		err = fmt.Errorf("was busy with other calls for all of callTimeout (%v)", timeout)
	}
	if !g.giveUp(q, w) {
		g.leave()
	}
	return err
}

// join admits a call, refuses it, or returns its place in a queue.
func (g *gate) join(c *call.Call) (*clientQueue, *waiter, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	owner := c.Caller.Owner()
	q, isWaiting := g.queueOf[owner]
	if g.hasRoomLocked() && !isWaiting {
		g.running++
		return nil, nil, nil
	}
	if !isWaiting {
		q = &clientQueue{caller: c.Caller, owner: owner}
	}
	if q.reaches(maxQueuedEach, maxQueuedBytesEach) || g.queued.reaches(maxQueued, maxQueuedBytes) {
		return nil, nil, errQueueFull
	}
	if !isWaiting {
		if g.queueOf == nil {
			g.queueOf = map[call.Owner]*clientQueue{}
		}
		g.queues = append(g.queues, q)
		g.queueOf[owner] = q
	}
	w := &waiter{size: c.Params.Size(), admitted: make(chan struct{})}
	q.waiters = append(q.waiters, w)
	q.add(1, w.size)
	g.queued.add(1, w.size)
	return q, w, nil
}

// giveUp leaves a queue, and reports false if the call had just been admitted.
func (g *gate) giveUp(q *clientQueue, w *waiter) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(q.waiters, w)
	if i < 0 {
		return false
	}
	g.removeLocked(q, i)
	if q.calls == 0 {
		g.queues = slices.DeleteFunc(g.queues, func(other *clientQueue) bool { return other == q })
	}
	return true
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	if g.running == 0 {
		g.lastLeft = time.Now()
	}
	g.admitLocked()
}

// whileClosed runs f while no call can enter. It is told when the last
// call left: now if one is running, and zero if there never was one.
func (g *gate) whileClosed(f func(lastCall time.Time)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running > 0 {
		f(time.Now())
	} else {
		f(g.lastLeft)
	}
}

func (g *gate) hasRoomLocked() bool { return g.limit == 0 || g.running < g.limit }

// admitLocked fills the free places, with one call of each client in turn.
func (g *gate) admitLocked() {
	for g.hasRoomLocked() {
		i := slices.IndexFunc(g.queues, g.mayGoLocked)
		if i < 0 {
			return
		}
		q := g.queues[i]
		g.queues = slices.Delete(g.queues, i, i+1)
		close(q.waiters[0].admitted)
		g.running++
		g.removeLocked(q, 0)
		if q.calls > 0 {
			g.queues = append(g.queues, q)
		}
	}
}

// mayGoLocked reports whether a queue may take a turn. It pauses the queue of a client
// that has stopped reading, since more answers would only pile up.
func (g *gate) mayGoLocked(q *clientQueue) bool {
	if behind := q.caller.Behind(); behind != nil && !q.paused {
		q.paused = true
		go func() {
			<-behind
			g.mu.Lock()
			defer g.mu.Unlock()
			q.paused = false
			g.admitLocked()
		}()
	}
	return !q.paused
}

func (g *gate) removeLocked(q *clientQueue, i int) {
	size := q.waiters[i].size
	q.waiters = slices.Delete(q.waiters, i, i+1)
	q.add(-1, -size)
	g.queued.add(-1, -size)
	if q.calls == 0 {
		delete(g.queueOf, q.owner)
	}
}
