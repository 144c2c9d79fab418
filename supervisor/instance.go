// Package supervisor keeps one server running and decides what becomes of the calls to it.
//
// One goroutine makes every change of an instance's life and publishes a
// snapshot. Calls read the snapshot and never pass through that goroutine.
//
// The package is exported for package proxy, which is the way to embed patchbay.
package supervisor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/downstream"
	"patchbay/internal/downstream/sandbox/egress"
	"patchbay/internal/identity"
	"patchbay/internal/observe/logs"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

// Options are what an instance is given for its whole life.
type Options struct {
	Log            hclog.Logger
	Redactor       *redact.Redactor
	Store          catalog.Store
	Logs           *logs.Store // without it the server's log ends with the instance
	StateDir       string      // where logins are kept; without it there are none
	ConfigPath     string      // which a confined server must not reach
	MaxMessageSize int
	Pauses         *Pauses // without it the instance keeps its server's pauses to itself
	// Identity is the one person whom an instance of user or session scope serves.
	Identity identity.Identity
	// Quota is what the instance counts against while it runs. It may be nil.
	Quota *Quota
	// Environ is the environment that the server's process inherits from. Without it, that is patchbay's own.
	Environ []string
	// OnChange hears of each new status before any call can see it. It runs on the
	// instance's goroutine, so it must not wait for anything that gives the instance an order.
	OnChange func(*Instance, status.Server)
	// OnNotice gets the server's notices that belong to no call. It must not block.
	OnNotice func(in *Instance, method string, params wire.Object)

	spawn     spawner
	wallClock func() time.Time
}

// Instance is one supervised server.
type Instance struct {
	opts      Options
	settings  atomic.Pointer[config.Server]
	pause     atomic.Pointer[downstream.Pause]
	snapshot  atomic.Pointer[snapshot]
	gate      gate
	interests interests
	journal   *logs.Tail

	// reconfigured is nil unless new settings are on their way. It is closed when they apply.
	reconfigured atomic.Pointer[chan struct{}]

	refusalsMu sync.Mutex
	refusals   []egress.Refusal

	orders      chan func(*loop)
	demand      chan struct{} // a call wants the server started
	ordersEnded chan struct{} // closed when orders are no longer taken, though calls may still be finishing
	ended       chan struct{}
}

// A snapshot is an instance as calls see it.
type snapshot struct {
	status.Server
	link          *link // nil unless the server is ready
	downSince     time.Time
	coolDownUntil time.Time // until then, a call to a failed server starts no attempt
	noRoom        bool      // it is idle because its last attempt found the Quota full
	replaced      chan struct{}
}

// New returns an idle instance, with its saved catalog. It is supervised until ctx ends or it is retired.
func New(ctx context.Context, settings *config.Server, opts Options) *Instance {
	opts.Log = opts.Log.With("server", settings.Name)
	if user := settings.Launch.Identity; !user.IsOperator() {
		opts.Log = opts.Log.With("identity", user.Name)
		opts.Pauses = nil // a server that holds one person back may well serve the others
	}
	if opts.Pauses == nil {
		opts.Pauses = new(Pauses)
	}
	if opts.spawn == nil {
		opts.spawn = spawnProcess
	}
	if opts.wallClock == nil {
		opts.wallClock = func() time.Time { return time.Now().Round(0) }
	}
	in := &Instance{
		opts:        opts,
		orders:      make(chan func(*loop)),
		demand:      make(chan struct{}, 1),
		ordersEnded: make(chan struct{}),
		ended:       make(chan struct{}),
	}
	in.journal = logs.NewTail(opts.Redactor, func(line string) { opts.Log.Info(line) })
	in.journal.Identity = settings.Launch.Identity.Name
	opts.Logs.Save(settings.Name, in.journal, in.ended)
	in.configure(settings)
	l := newLoop(ctx, in)
	go l.run()
	return in
}

func (in *Instance) configure(settings *config.Server) {
	in.pause.Store(in.opts.Pauses.of(settings))
	in.settings.Store(settings)
	in.gate.configure(settings.MaxConcurrent, settings.RateLimit)
}

// Status returns the instance's state now.
func (in *Instance) Status() status.Server { return in.snapshot.Load().Server }

// Load returns how many calls have been admitted, and how many wait for their turn.
func (in *Instance) Load() (running, queued int) {
	in.gate.mu.Lock()
	defer in.gate.mu.Unlock()
	return in.gate.running, in.gate.queued.calls
}

// LastUse returns when a call, a subscription or a task last needed the server, and whether one does now.
func (in *Instance) LastUse() (last time.Time, inUse bool) {
	in.gate.whileClosed(func(lastCall time.Time) {
		last = lastCall
		inUse = in.gate.running+in.gate.queued.calls > 0
	})
	if held := in.interests.lastHeld(); held.After(last) {
		last = held
	}
	return last, inUse || in.interests.holdServer()
}

// Journal returns the last lines of the server's stderr and log messages, with the causes of its failures.
func (in *Instance) Journal() *logs.Tail { return in.journal }

// Ended is closed when nothing of the instance is left running.
func (in *Instance) Ended() <-chan struct{} { return in.ended }

// Begin starts the server, unless it is lazy and its catalog is known.
// The owner is its client if it can only ever have one, and otherwise nil.
func (in *Instance) Begin(owner *call.Caller, directory string) {
	in.order(func(l *loop) { l.begin(owner, directory) })
}

// Reconfigure applies new settings. It restarts the server only if its launch has changed.
func (in *Instance) Reconfigure(settings *config.Server) {
	in.order(func(l *loop) { l.reconfigure(settings) })
}

// BeginReconfigure is Reconfigure in two steps, of which the first does not block. New calls wait for finish,
// so one that was checked against the new settings gets neither the old limits nor the old process.
func (in *Instance) BeginReconfigure(settings *config.Server) (finish func()) {
	done := make(chan struct{})
	in.reconfigured.Store(&done)
	return func() {
		in.Reconfigure(settings)
		in.reconfigured.CompareAndSwap(&done, nil)
		close(done)
	}
}

// Retire ends the instance, once its calls in flight have finished.
func (in *Instance) Retire() { in.order((*loop).retire) }

// Stop ends the server, which stays down until Start.
func (in *Instance) Stop() { in.order((*loop).stop) }

// Rest ends the server as its idleTimeout would, unless a call is running. The next call starts it again.
func (in *Instance) Rest() { in.order((*loop).rest) }

// Start starts a server that is not running, and returns the outcome of that attempt.
func (in *Instance) Start(ctx context.Context) error { return in.orderStart(ctx, (*loop).start) }

// Restart replaces the server, and returns the outcome of that attempt.
func (in *Instance) Restart(ctx context.Context) error { return in.orderStart(ctx, (*loop).restart) }

func (in *Instance) orderStart(ctx context.Context, start func(*loop)) error {
	outcome := make(chan error, 1)
	taken := in.order(func(l *loop) {
		start(l)
		l.awaitOutcome(outcome)
	})
	if !taken {
		return errStopped
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// order runs f on the instance's goroutine, and reports whether there still was one.
func (in *Instance) order(f func(*loop)) bool {
	done := make(chan struct{})
	order := func(l *loop) {
		defer close(done)
		f(l)
	}
	select {
	case in.orders <- order:
		<-done
		return true
	case <-in.ordersEnded:
		return false
	}
}

// Wake asks for an attempt at a server that is idle, has failed or needs a login, as a call to it would.
func (in *Instance) Wake() { signal(in.demand, struct{}{}) }

// Revalidate lists the server again, in the background, if it announces no changes and its list is old.
// It also wakes a server that was put to rest before it had been listed.
func (in *Instance) Revalidate(kind catalog.Kind) {
	switch snap := in.snapshot.Load(); {
	case snap.link != nil:
		snap.link.revalidate(kind)
	case snap.State == status.Idle && snap.Catalog == nil:
		in.Wake()
	}
}

// RootsChanged passes on a change of the roots of the server's only client.
func (in *Instance) RootsChanged(caller *call.Caller) {
	if link := in.snapshot.Load().link; link != nil && link.owner != nil && link.owner.SameClient(caller) {
		link.RootsChanged()
	}
}
