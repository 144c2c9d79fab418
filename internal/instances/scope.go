package instances

import (
	"slices"
	"strings"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/registry"
)

// CallerScope is one caller's part of a Set.
type CallerScope struct {
	// Members are in the order of the config, which is also that of the sources of the View.
	Members []*Member

	set      *Set
	key      scopeKey
	begun    bool // all of its instances exist, and have been told to begin
	unlisted bool // some of them have no catalog
	private  bool // other clients of its project may have other instances
	view     func() *View
}

// A scopeKey is equal for callers who have the same instances and see the same of them.
type scopeKey struct {
	profile   string
	directory string
	owner     call.Owner
	// Commands in shells have one owner, but each has its own servers and its own environment.
	servers string
	command *call.Session
}

func (s *Set) scopeKey(caller *call.Caller) scopeKey {
	key := scopeKey{profile: caller.Profile}
	if s.scoped {
		key.directory, key.owner = caller.Directory, caller.Owner()
	}
	if shell := caller.Shell(); shell != nil {
		key.servers = strings.Join(shell.Servers, "\n")
		if s.scoped {
			key.command = caller.Session
		}
	}
	return key
}

// Scope returns a caller's scope as it is now. It starts nothing.
func (m *Manager) Scope(caller *call.Caller) *CallerScope { return m.scopeIn(m.current.Load(), caller) }

// View returns a caller's view as it is now.
func (m *Manager) View(caller *call.Caller) *View { return m.Scope(caller).View() }

func (m *Manager) scopeIn(set *Set, caller *call.Caller) *CallerScope {
	key := set.scopeKey(caller)
	if last := set.lastScope.Load(); last != nil && last.key == key {
		return last
	}
	known, ok := set.scopes.Load(key)
	if !ok {
		known, _ = set.scopes.LoadOrStore(key, m.newScope(set, caller))
	}
	scope := known.(*CallerScope)
	set.lastScope.Store(scope)
	return scope
}

func (m *Manager) newScope(set *Set, caller *call.Caller) *CallerScope {
	sessionKnown := !set.scoped || caller.Session == nil || set.clients[caller.Session] != nil
	s := &CallerScope{set: set, key: set.scopeKey(caller), begun: set.begun && sessionKnown}
	for settings := range set.serversOf(caller) {
		key := keyOf(settings, caller)
		member := set.members[key]
		if member == nil {
			s.begun = false
			continue
		}
		s.Members = append(s.Members, member)
		s.begun = s.begun && member.begun
		s.private = s.private || settings.Scope == config.ScopeSession || key.environment != ""
		s.unlisted = s.unlisted || member.Status.Catalog == nil
	}
	s.view = sync.OnceValue(func() *View { return m.views.get(s) })
	return s
}

// View returns the merged catalog of the scope.
func (s *CallerScope) View() *View { return s.view() }

// awaitsFirstList reports whether a server is on its first start, with no saved catalog to stand in for it.
func (m *Member) awaitsFirstList() bool { return m.Status.FirstStart && m.Status.Catalog == nil }

// HoldsLists reports whether a server's first list is still worth waiting for.
func (s *CallerScope) HoldsLists() bool {
	return slices.ContainsFunc(s.Members, func(m *Member) bool {
		return m.awaitsFirstList() && s.set.at.Before(m.listsUntil)
	})
}

// Listable reports whether lists can be answered.
func (s *CallerScope) Listable() bool { return s.begun && !s.HoldsLists() }

// MayGainNames reports whether a server on its first start may yet bring new names.
func (s *CallerScope) MayGainNames() bool {
	return !s.begun || slices.ContainsFunc(s.Members, func(m *Member) bool {
		return m.Status.FirstStart && s.set.at.Before(m.callsUntil)
	})
}

// MayLose reports whether a server that has not been listed yet comes before a route's, and could
// claim the same name or URI. A name can be claimed only under the same prefix, and a URI by any server.
func (s *CallerScope) MayLose(route registry.Route) bool {
	return s.unlisted && slices.ContainsFunc(s.Members[:route.Source], func(m *Member) bool {
		samePrefix := m.Settings.Prefix == s.Members[route.Source].Settings.Prefix
		return m.awaitsFirstList() && (route.Item == nil || samePrefix)
	})
}
