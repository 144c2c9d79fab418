package instances

import (
	"context"
	"maps"
	"slices"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
	"patchbay/supervisor"
)

// Listener is a client that wants the notices that belong to no call. Its methods must not block.
type Listener interface {
	Caller() *call.Caller
	// LogLevel returns the level that the client has chosen, or "".
	LogLevel() string
	// ListChanged gives the notification that one of the client's lists is stale.
	ListChanged(notification string)
	// ServerSaid gives any other notice of one of the client's servers.
	ServerSaid(from *supervisor.Instance, method string, params wire.Object)
	// Reloaded says that the client's servers may have other instances now.
	Reloaded()
}

type listeners struct {
	mu         sync.Mutex
	byIdentity map[identity.Identity]shownViews
}

// shownViews holds the view that each listener last knew, which is nil before its first lists.
type shownViews map[Listener]*View

func (ls *listeners) all() (all []Listener) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, shown := range ls.byIdentity {
		all = slices.AppendSeq(all, maps.Keys(shown))
	}
	return all
}

func (ls *listeners) of(id identity.Identity) []Listener {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Collect(maps.Keys(ls.byIdentity[id]))
}

// concernedBy returns the listeners that may use an instance in an identity's Set. For the operator that is all.
func (ls *listeners) concernedBy(user identity.Identity) []Listener {
	if user.IsOperator() {
		return ls.all()
	}
	return ls.of(user)
}

// AddListener sends l its notices, until RemoveListener.
func (m *Manager) AddListener(l Listener) {
	ls, id := &m.listeners, l.Caller().Identity
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byIdentity == nil {
		ls.byIdentity = map[identity.Identity]shownViews{}
	}
	if ls.byIdentity[id] == nil {
		ls.byIdentity[id] = shownViews{}
	}
	ls.byIdentity[id][l] = nil
	if scope := m.Scope(l.Caller()); scope.Listable() {
		ls.byIdentity[id][l] = scope.View()
	}
}

// RemoveListener ends the notices to l.
func (m *Manager) RemoveListener(l Listener) {
	ls, id := &m.listeners, l.Caller().Identity
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.byIdentity[id], l)
	if len(ls.byIdentity[id]) == 0 {
		delete(ls.byIdentity, id)
	}
}

// publishLocked puts the main Set in effect, and tells each client which of its lists differ in it.
func (m *Manager) publishLocked(set *Set) {
	ls := &m.listeners
	ls.mu.Lock()
	defer ls.mu.Unlock()
	old := m.current.Swap(set)
	// A client that only comes or goes changes no view, and must not cost a new scope for each of the others.
	sameViews := set.config == old.config && maps.Equal(set.members, old.members)
	changes := viewChanges{}
	for _, shown := range ls.byIdentity {
		m.announceLocked(shown, sameViews, changes)
	}
}

// publishUserLocked is publishLocked for the Set of one identity.
func (m *Manager) publishUserLocked(own *Set) {
	ls := &m.listeners
	ls.mu.Lock()
	defer ls.mu.Unlock()
	m.current.Load().users.put(own)
	m.announceLocked(ls.byIdentity[own.user.identity], false, viewChanges{})
}

// viewChanges holds the notifications for each step from one view to another, which many clients may take.
type viewChanges map[viewStep][]string

type viewStep struct{ from, to *View }

// announceLocked tells clients which of their lists have changed.
// Until a client's scope is listable no list has been answered, so none can have changed.
func (m *Manager) announceLocked(listeners shownViews, sameViews bool, changes viewChanges) {
	if m.life.Err() != nil {
		return
	}
	for l, shown := range listeners {
		if shown != nil && sameViews {
			continue
		}
		scope := m.Scope(l.Caller())
		if shown == nil && !scope.Listable() || l.Caller().Gone() {
			continue
		}
		s := viewStep{shown, scope.View()}
		listeners[l] = s.to
		if s.from == nil || s.from == s.to {
			continue
		}
		if _, known := changes[s]; !known {
			changes[s] = s.to.Changes(s.from.View)
		}
		for _, notification := range changes[s] {
			l.ListChanged(notification)
		}
	}
}

// passOnNotice gives what a server says outside any call to the clients that have that instance.
func (m *Manager) passOnNotice(user identity.Identity, from *supervisor.Instance, method string, params wire.Object) {
	for _, l := range m.listeners.concernedBy(user) {
		if m.View(l.Caller()).SourceOf(from) >= 0 {
			l.ServerSaid(from, method, params)
		}
	}
}

// ApplyLogLevels sets each of a caller's servers to the most verbose level of any client that may have it.
// The fronts filter for the others.
func (m *Manager) ApplyLogLevels(ctx context.Context, caller *call.Caller) {
	levels := map[identity.Identity]string{}
	var orders []func()
	for _, member := range m.Scope(caller).Members {
		user := member.Settings.Launch.Identity
		level, known := levels[user]
		if !known {
			for _, l := range m.listeners.concernedBy(user) {
				level = call.Verbose(level, l.LogLevel())
			}
			levels[user] = level
		}
		orders = append(orders, func() { member.Instance.SetLogLevel(ctx, level) })
	}
	runAll(orders)
}
