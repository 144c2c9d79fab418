package supervisor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// interests are what clients have asked of a server beyond single calls.
// They outlive its process, and keep it from going idle.
type interests struct {
	mu       sync.Mutex
	uris     map[string]int       // subscribed resources, and by how many
	followed map[string]int       // tasks that are listened for, and by how many
	tasks    map[string]time.Time // unfinished tasks, and when each expires
	logLevel string
	restored []string  // the subscriptions that the newest server was given at its start
	released time.Time // when a subscription or a task last ended

	// missed is set by a change that found no ready server, and may have come too late for restore.
	missed atomic.Bool
	// syncing is held while the server is told of a change, so that it hears of changes in order.
	syncing sync.Mutex
}

// count changes how many want key, and returns the new number.
func (i *interests) count(set *map[string]int, key string, change int) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	if *set == nil {
		*set = map[string]int{}
	}
	n := (*set)[key] + change
	(*set)[key] = n
	if n <= 0 {
		delete(*set, key)
	}
	return n
}

func (i *interests) wants(uri string) bool { return i.count(&i.uris, uri, 0) > 0 }

func (i *interests) keys(set *map[string]int) []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Sorted(maps.Keys(*set))
}

func (i *interests) level() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.logLevel
}

// holdServer reports whether a subscription or an unfinished task needs the server now.
func (i *interests) holdServer() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.dropExpiredLocked()
	return len(i.uris)+len(i.tasks) > 0
}

// lastHeld returns when a subscription or a task last needed the server, which is now if one does.
func (i *interests) lastHeld() time.Time {
	if i.holdServer() {
		return time.Now()
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.released
}

func (i *interests) noteRelease() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.released = time.Now()
}

func (i *interests) dropExpiredLocked() {
	for id, expiry := range i.tasks {
		if time.Now().Before(expiry) {
			continue
		}
		delete(i.tasks, id)
		if expiry.After(i.released) {
			i.released = expiry
		}
	}
}

// restore tells a server what it has not been told yet.
func (i *interests) restore(ctx context.Context, server *link) {
	i.missed.Store(false)
	server.SetLogLevel(ctx, i.level())
	uris := i.keys(&i.uris)
	i.mu.Lock()
	i.restored = uris
	i.mu.Unlock()
	server.renew(ctx, uris...)
	server.FollowTasks(ctx, i.keys(&i.followed))
}

// FollowTask asks the server to report the changes of a task, until the returned function is called.
func (in *Instance) FollowTask(ctx context.Context, id string) (stop func()) {
	i := &in.interests
	follow := func(ctx context.Context, server *link) { server.FollowTasks(ctx, i.keys(&i.followed)) }
	i.count(&i.followed, id, 1)
	in.whenReady(ctx, follow)
	return func() {
		i.count(&i.followed, id, -1)
		in.inBackground(follow)
	}
}

// KeepForTask keeps the server from going idle until the given time. A past one ends that.
func (in *Instance) KeepForTask(id string, until time.Time) {
	i := &in.interests
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.tasks == nil {
		i.tasks = map[string]time.Time{}
	}
	if now := time.Now(); until.After(now) {
		i.tasks[id] = until
	} else {
		delete(i.tasks, id)
		i.released = now
	}
}

// SetLogLevel sets the level of the server and of its successors.
func (in *Instance) SetLogLevel(ctx context.Context, level string) {
	i := &in.interests
	i.mu.Lock()
	i.logLevel = level
	i.mu.Unlock()
	in.whenReady(ctx, func(ctx context.Context, server *link) { server.SetLogLevel(ctx, i.level()) })
}

// whenReady runs f if the server is ready. If it is not, restore will do the same when it is.
func (in *Instance) whenReady(ctx context.Context, f func(context.Context, *link)) {
	if link := in.linkToTell(); link != nil {
		in.interests.syncing.Lock()
		defer in.interests.syncing.Unlock()
		f(ctx, link)
	}
}

// inBackground is whenReady that does not wait for f.
func (in *Instance) inBackground(f func(context.Context, *link)) {
	if link := in.linkToTell(); link != nil {
		link.Go(func(ctx context.Context) { in.whenReady(ctx, f) })
	}
}

// linkToTell returns the link to the ready server. If there is none it sets missed, and then looks again,
// since catchUp may have run just before.
func (in *Instance) linkToTell() *link {
	if link := in.snapshot.Load().link; link != nil {
		return link
	}
	in.interests.missed.Store(true)
	return in.snapshot.Load().link
}

// catchUp tells a server that has just become ready of the changes since its restore.
func (in *Instance) catchUp() {
	i := &in.interests
	if !i.missed.Load() {
		return
	}
	in.inBackground(func(ctx context.Context, server *link) {
		i.mu.Lock()
		dropped := slices.DeleteFunc(slices.Clone(i.restored), func(uri string) bool { return i.uris[uri] > 0 })
		i.mu.Unlock()
		for _, uri := range dropped {
			server.Unsubscribe(ctx, uri)
		}
		i.restore(ctx, server)
	})
}
