package instances

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/identity"
	"patchbay/registry"
)

// CallerScope is one caller's part of a Set.
type CallerScope struct {
	// Members are in the order of the config, which is also that of the sources of the View.
	Members []*Member

	set       *Set
	own       *Set      // the Set of the caller's identity, or nil
	at        time.Time // when the later of the two Sets was made
	key       scopeKey
	begun     bool // all of its instances exist, and have been told to begin
	mainBegun bool // like begun, but only for its instances in the main Set
	unlisted  bool // some of its instances have no catalog
	private   bool // other clients of its project may have other instances
	view      func() *View
}

// A scopeCache holds scopes of one Set, which are made on demand.
type scopeCache struct {
	own   *Set                        // the Set of an identity that they were made with, if any
	byKey sync.Map                    // scopeKey → *CallerScope
	last  atomic.Pointer[CallerScope] // spares most calls the hashing of a key
}

// scopesWith returns the cache for the callers whose identity has the given Set.
func (s *Set) scopesWith(own *Set) *scopeCache {
	key := own.user.identity.Key
	if known, ok := s.userScopes.Load(key); ok && known.(*scopeCache).own == own {
		return known.(*scopeCache)
	}
	cache := &scopeCache{own: own}
	s.userScopes.Store(key, cache)
	return cache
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
	cache := &set.scopes
	if set.usesUserSet(caller.Identity) {
		own := set.users.of(caller.Identity)
		if own == nil {
			return m.newScope(set, nil, caller) // nothing is kept for somebody who may never begin
		}
		cache = set.scopesWith(own)
	}
	key := set.scopeKey(caller)
	if last := cache.last.Load(); last != nil && last.key == key {
		return last
	}
	known, ok := cache.byKey.Load(key)
	if !ok {
		known, _ = cache.byKey.LoadOrStore(key, m.newScope(set, cache.own, caller))
	}
	scope := known.(*CallerScope)
	cache.last.Store(scope)
	return scope
}

// usesUserSet reports whether an identity has instances that are not in the main Set.
func (s *Set) usesUserSet(id identity.Identity) bool { return s.users != nil && !id.IsOperator() }

func (m *Manager) newScope(set, own *Set, caller *call.Caller) *CallerScope {
	sessionKnown := !set.scoped || caller.Session == nil || set.clients[caller.Session] != nil
	s := &CallerScope{set: set, own: own, at: set.at, key: set.scopeKey(caller), mainBegun: set.begun && sessionKnown}
	if own != nil && own.at.After(s.at) {
		s.at = own.at
	}
	// An identity that a reload has removed gets no instances of user scope any more.
	ownBegun := own != nil || !set.usesUserSet(caller.Identity) || !set.config.Knows(caller.Identity)
	for settings := range set.serversOf(caller) {
		key := keyOf(settings, caller)
		var member *Member
		switch {
		case !inUserSet(caller, settings):
			member = set.members[key]
			s.mainBegun = s.mainBegun && member != nil && member.begun
		case own != nil:
			member = own.members[key]
			ownBegun = ownBegun && member != nil && member.begun
		}
		if member == nil {
			continue
		}
		s.Members = append(s.Members, member)
		s.private = s.private || settings.Scope == config.ScopeSession || key.environment != ""
		s.unlisted = s.unlisted || member.Status.Catalog == nil
	}
	s.begun = s.mainBegun && ownBegun
	s.view = sync.OnceValue(func() *View { return m.viewsOf(own).get(s) })
	return s
}

// viewsOf returns the view cache of the identity that has the given Set, or for nil the main one.
func (m *Manager) viewsOf(own *Set) *viewCache {
	if own == nil {
		return &m.views
	}
	return &own.user.views
}

// ownReplaced is closed when the Set of the caller's identity is replaced. It is nil if there is none.
func (s *CallerScope) ownReplaced() <-chan struct{} {
	if s.own == nil {
		return nil
	}
	return s.own.replaced
}

// View returns the merged catalog of the scope.
func (s *CallerScope) View() *View { return s.view() }

// awaitsFirstList reports whether a server is on its first start, with no saved catalog to stand in for it.
func (m *Member) awaitsFirstList() bool { return m.Status.FirstStart && m.Status.Catalog == nil }

// HoldsLists reports whether a server's first list is still worth waiting for.
func (s *CallerScope) HoldsLists() bool {
	return slices.ContainsFunc(s.Members, func(m *Member) bool {
		return m.awaitsFirstList() && s.at.Before(m.listsUntil)
	})
}

// Listable reports whether lists can be answered.
func (s *CallerScope) Listable() bool { return s.begun && !s.HoldsLists() }

// MayGainNames reports whether a server on its first start may yet bring new names.
func (s *CallerScope) MayGainNames() bool {
	return !s.begun || slices.ContainsFunc(s.Members, func(m *Member) bool {
		return m.Status.FirstStart && s.at.Before(m.callsUntil)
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
