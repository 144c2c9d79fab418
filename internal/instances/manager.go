// Package instances knows which instances of the servers exist, and which of them each caller has.
//
// A Manager publishes an immutable Set. A caller's part of a Set is its CallerScope,
// and the merged catalog of that scope is its View.
package instances

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/identity"
	"patchbay/internal/observe"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
	"patchbay/registry"
	"patchbay/supervisor"
)

// Options are what a Manager is given for its whole life.
type Options struct {
	// Supervisor is what every instance gets. The Manager sets its callbacks.
	Supervisor supervisor.Options
	// Directory is patchbay's own working directory, which is the project of its HTTP clients.
	Directory string
	Pins      pin.Store
	Events    *observe.Stream
	// OwnTools returns the definitions of patchbay's own tools for a view. It may be nil.
	OwnTools func(*config.Config, *registry.View) []wire.Value
	// OnReload hears of each config once callers get it, and before any server follows it. It may be nil.
	OnReload func(*config.Config)
}

// Manager keeps the Set in step with the config, the clients and the states of the instances.
type Manager struct {
	life      context.Context
	opts      Options
	current   atomic.Pointer[Set]
	pins      *pin.Keeper
	views     viewCache
	listeners listeners
	quota     supervisor.Quota
	running   sync.WaitGroup
	reloading sync.Mutex

	// mu is held to replace the Set. An instance takes it to report a change, so
	// nothing may wait under it: not for an order to an instance, and not for another process.
	mu           sync.Mutex
	soleClient   *call.Caller         // nil unless patchbay can only ever have one
	openToAll    bool                 // any client may come, so every shared server runs
	watchingIdle bool                 // a goroutine bounds the processes of idle sessions
	vacated      map[string]time.Time // when a client last left each project
	changed      chan struct{}        // closed when any Set is replaced
	stopped      map[string]bool      // servers whose later instances are to be stopped too
}

// NewManager returns a Manager that has no config until its first Reload. Its instances end with life.
func NewManager(life context.Context, opts Options) *Manager {
	m := &Manager{life: life, opts: opts, stopped: map[string]bool{}, vacated: map[string]time.Time{}}
	m.changed = make(chan struct{})
	m.pins = pin.NewKeeper(opts.Pins, opts.Supervisor.Log, m.pinsReplaced)
	m.views.ownTools = opts.OwnTools
	m.current.Store(&Set{
		members:  map[memberKey]*Member{},
		clients:  map[*call.Session]*call.Caller{},
		replaced: make(chan struct{}),
	})
	return m
}

// Config returns the config in effect, or nil before the first Reload.
func (m *Manager) Config() *config.Config { return m.current.Load().config }

// update replaces the Set, and tells the clients what that changes for them. Edit runs under mu.
func (m *Manager) update(edit func(next *Set)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.current.Load()
	next := old.successor()
	edit(next)
	m.publishLocked(next)
	close(old.replaced)
	m.noteChangeLocked()
}

func (m *Manager) noteChangeLocked() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// updateLaterLocked is update after a delay, unless the Manager has ended by then.
func (m *Manager) updateLaterLocked(delay time.Duration, edit func(next *Set)) {
	m.laterLocked(delay, func() { m.update(edit) })
}

func (m *Manager) laterLocked(delay time.Duration, f func()) {
	if m.life.Err() != nil {
		return
	}
	m.running.Go(func() {
		select {
		case <-time.After(delay):
			f()
		case <-m.life.Done():
		}
	})
}

// wakeAfterStartupWaitLocked replaces the Set when startupWait is over, so that those who wait look again.
func (m *Manager) wakeAfterStartupWaitLocked(next *Set) {
	var user identity.Identity
	if next.user != nil {
		user = next.user.identity
	}
	m.laterLocked(next.config.StartupWait, func() { m.updateSetOf(user, func(*Set) {}) })
}

// addMissingLocked adds the instances that a caller lacks, idle, and returns the keys of all that it has.
func (m *Manager) addMissingLocked(next *Set, caller *call.Caller) (keys []memberKey) {
	if m.life.Err() != nil {
		return nil
	}
	if caller != nil && caller.Session != nil && next.scoped && next.clients[caller.Session] == nil {
		next.clients[caller.Session] = caller
		next.retireUnusedEnvironments(caller.Directory)
		m.running.Go(func() { m.retireWithSession(caller) })
	}
	for settings := range next.serversOf(caller) {
		if inUserSet(caller, settings) {
			continue
		}
		key := keyOf(settings, caller)
		keys = append(keys, key)
		if next.members[key] == nil {
			next.members[key] = m.newMemberLocked(key, settings, caller)
		}
	}
	return keys
}

func (m *Manager) newMemberLocked(key memberKey, settings *config.Server, caller *call.Caller) *Member {
	opts := m.opts.Supervisor
	if settings.Scope == config.ScopeProject || settings.Scope == config.ScopeSession {
		opts.Environ = environOf(caller)
	}
	if settings.Scope == config.ScopeUser || settings.Scope == config.ScopeSession {
		opts.Identity = caller.Identity
	}
	// Session scope has no quota: a whole team may share one token, and keep state in each session.
	if !key.user.IsOperator() {
		opts.Quota = &m.quota
	}
	opts.OnNotice = func(from *supervisor.Instance, method string, params wire.Object) {
		m.passOnNotice(key.user, from, method, params)
	}
	recorder := &lifecycleRecorder{events: m.opts.Events, directory: key.directory, identity: key.user.Name}
	opts.OnChange = func(in *supervisor.Instance, now status.Server) {
		recorder.record(now)
		m.statusChanged(key, in, now)
	}
	instance := supervisor.New(m.life, settings, opts)
	m.running.Go(func() { <-instance.Ended() })

	member := &Member{
		Instance: instance, Settings: settings, Status: instance.Status(),
		identity: opts.Identity, environ: opts.Environ,
	}
	m.applyPinsLocked(member)
	if settings.Scope == config.ScopeSession && !key.shell {
		member.session = caller.Session
	}
	return member
}

func (m *Manager) statusChanged(key memberKey, in *supervisor.Instance, now status.Server) {
	ready := now.State == status.Ready
	pinned := false
	if ready {
		m.refreshPins(m.Config().Server(key.server))
	}
	m.updateSetOf(key.user, func(next *Set) {
		next.edit(key, func(member *Member) {
			if member.Instance != in {
				return
			}
			member.Status = now
			if ready {
				m.applyPinsLocked(member)
				pinned = member.Settings.Pin
			}
		})
		m.watchIdleSessionsLocked(next)
	})
	if pinned {
		m.pins.Save()
	}
}

// Wait returns when every instance has ended. Call it after the Manager's context has ended.
func (m *Manager) Wait() {
	m.update(func(*Set) {}) // whoever was adding to running has finished, and no one else will
	for own := range m.current.Load().users.all {
		own.user.expiry.Stop()
	}
	m.running.Wait()
	m.pins.Close()
}

// runAll runs the jobs side by side, and returns when all have.
func runAll(jobs []func()) {
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(job)
	}
	running.Wait()
}
