package instances

import (
	"sync"
	"sync/atomic"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/identity"
)

// Each identity's instances of user scope are in a Set of their own, which is replaced without touching any other.
// So one person's coming, going and failing costs the others nothing. The operator's are in the main Set.

// userLinger is how long an identity's instances outlast its last use of them. It is
// longer than call.TicketLife, since the answer to a question must find the instance that asked.
const userLinger = 15 * time.Minute

// A user is what all the Sets of one identity have in common.
type user struct {
	identity identity.Identity
	views    viewCache
	lastSeen atomic.Int64 // when it last made a request, in nanoseconds of Unix time
	expiry   *time.Timer  // the next look at whether it has gone
}

// userSets holds the newest Set of each identity that has been seen lately. All of them follow one config.
type userSets struct{ byKey sync.Map }

// of returns nil for an identity that has no Set, and for the operator.
func (us *userSets) of(id identity.Identity) *Set {
	if us == nil || id.IsOperator() {
		return nil
	}
	known, _ := us.byKey.Load(id.Key)
	own, _ := known.(*Set)
	return own
}

func (us *userSets) put(own *Set) { us.byKey.Store(own.user.identity.Key, own) }

func (us *userSets) all(yield func(*Set) bool) {
	if us != nil {
		us.byKey.Range(func(_, own any) bool { return yield(own.(*Set)) })
	}
}

// inUserSet reports whether a caller's instance of a server is in its identity's Set.
func inUserSet(caller *call.Caller, settings *config.Server) bool {
	return settings.Scope == config.ScopeUser && !caller.Identity.IsOperator()
}

// updateUser is update for the Set of one identity. It does nothing if the identity has none.
func (m *Manager) updateUser(id identity.Identity, edit func(next *Set)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.updateUserLocked(id, edit)
}

func (m *Manager) updateUserLocked(id identity.Identity, edit func(next *Set)) {
	old := m.current.Load().users.of(id)
	if old == nil {
		return
	}
	next := old.successor()
	edit(next)
	m.publishUserLocked(next)
	close(old.replaced)
	m.noteChangeLocked()
}

// updateSetOf is update for the Set of an identity, which for the operator is the main Set.
func (m *Manager) updateSetOf(id identity.Identity, edit func(next *Set)) {
	if id.IsOperator() {
		m.update(edit)
	} else {
		m.updateUser(id, edit)
	}
}

// beginUser starts the instances of user scope that an authenticated caller lacks.
func (m *Manager) beginUser(caller *call.Caller, holdLists bool) {
	id := caller.Identity
	var orders []func()
	var keys []memberKey
	m.mu.Lock()
	if set := m.current.Load(); set.users != nil && m.life.Err() == nil && set.config.Knows(id) {
		if set.users.of(id) == nil {
			set.users.put(m.newUserSet(id, set.config))
		}
		m.updateUserLocked(id, func(next *Set) {
			keys, orders = m.planBeginLocked(next, m.addOwnLocked(next, caller), caller, holdLists)
		})
	}
	m.mu.Unlock()
	runAll(orders)
	if len(keys) > 0 {
		m.updateUser(id, func(next *Set) { next.markBegun(keys) })
	}
}

func (m *Manager) newUserSet(id identity.Identity, cfg *config.Config) *Set {
	u := &user{identity: id, views: viewCache{ownTools: m.opts.OwnTools}}
	u.lastSeen.Store(time.Now().UnixNano())
	u.expiry = time.AfterFunc(userLinger, func() { m.releaseIfGone(u) })
	return &Set{config: cfg, user: u, members: map[memberKey]*Member{}, replaced: make(chan struct{})}
}

// addOwnLocked is addMissingLocked for the Set of a caller's identity.
func (m *Manager) addOwnLocked(next *Set, caller *call.Caller) (keys []memberKey) {
	for settings := range next.serversOf(caller) {
		if !inUserSet(caller, settings) {
			continue
		}
		key := keyOf(settings, caller)
		keys = append(keys, key)
		if next.members[key] == nil {
			next.members[key] = m.newMemberLocked(key, next.config.ServerFor(key.server, key.user), caller)
		}
	}
	return keys
}

// applyConfigToUsersLocked gives the main Set new Sets for all identities, so that a reload takes effect in one step.
// It returns the orders that bring their instances in line.
func (m *Manager) applyConfigToUsersLocked(next *Set, perUser bool) (orders []func()) {
	before := next.users
	next.users = nil
	if perUser {
		next.users = new(userSets)
	}
	for old := range before.all {
		own := old.successor()
		own.config = next.config
		orders = append(orders, m.reconfigureLocked(own)...)
		if perUser && next.config.Knows(own.user.identity) {
			next.users.put(own)
		} else {
			own.user.expiry.Stop()
		}
	}
	return orders
}

// releaseIfGone ends the instances of an identity that has left them alone for long enough, and forgets it.
func (m *Manager) releaseIfGone(u *user) {
	m.mu.Lock()
	defer m.mu.Unlock()
	set := m.current.Load()
	own := set.users.of(u.identity)
	if own == nil || own.user != u || m.life.Err() != nil {
		return
	}
	left := time.Until(own.neededUntil())
	if len(m.listeners.of(u.identity)) > 0 {
		left = userLinger
	}
	if left > 0 {
		u.expiry.Reset(left)
		return
	}
	set.users.byKey.Delete(u.identity.Key)
	set.userScopes.Delete(u.identity.Key)
	for _, member := range own.members {
		go member.Instance.Retire()
	}
	close(own.replaced)
	m.noteChangeLocked()
}

// neededUntil returns until when an identity's Set is kept. A server that runs gets the whole of its idleTimeout.
func (s *Set) neededUntil() time.Time {
	until := time.Unix(0, s.user.lastSeen.Load()).Add(userLinger)
	for _, member := range s.members {
		lastUse, inUse := member.Instance.LastUse()
		idleTimeout := member.Settings.IdleTimeout
		if inUse || member.isReady() && idleTimeout == 0 {
			return time.Now().Add(userLinger)
		}
		if end := lastUse.Add(max(userLinger, idleTimeout)); end.After(until) {
			until = end
		}
	}
	return until
}
