package instances

import (
	"context"
	"slices"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/config"
)

// projectLinger is how long a project's instances outlast its last client.
const projectLinger = 5 * time.Minute

// BeginShared starts the shared servers, for clients that have yet to come.
func (m *Manager) BeginShared() { m.begin(nil, true) }

// Begin gives a caller the instances that it lacks, starts them, and returns its scope.
func (m *Manager) Begin(caller *call.Caller) *CallerScope {
	scope := m.Scope(caller)
	if scope.own != nil {
		scope.own.user.lastSeen.Store(time.Now().UnixNano())
	}
	if scope.begun {
		return scope
	}
	m.begin(caller, true)
	return m.Scope(caller)
}

// begin starts a caller's instances, or with nil the shared ones. With holdLists, as for a new client,
// lists wait for them. Without it, as after a reload, the change is announced when they are ready.
func (m *Manager) begin(caller *call.Caller, holdLists bool) {
	if caller == nil || caller.Identity.IsOperator() {
		m.beginMain(caller, holdLists)
		return
	}
	if !m.Scope(caller).mainBegun { // replacing the main Set costs every client a new scope
		m.beginMain(caller, holdLists)
	}
	m.beginUser(caller, holdLists)
}

// beginMain is begin for the instances in the main Set.
func (m *Manager) beginMain(caller *call.Caller, holdLists bool) {
	var orders []func()
	var keys []memberKey
	m.update(func(next *Set) {
		if !next.begun && caller != nil && caller.Session != nil && caller.Session.Sole {
			m.soleClient = caller
		}
		next.begun = true
		m.openToAll = m.openToAll || caller == nil
		keys, orders = m.planBeginLocked(next, m.addMissingLocked(next, caller), caller, holdLists)
	})
	runAll(orders)
	m.update(func(next *Set) { next.markBegun(keys) })
}

// planBeginLocked returns those of the keys whose members have not begun, and the orders that start them.
func (m *Manager) planBeginLocked(
	next *Set, keys []memberKey, caller *call.Caller, holdLists bool,
) (_ []memberKey, orders []func()) {
	keys = slices.DeleteFunc(keys, func(key memberKey) bool { return next.members[key].begun })
	until := next.at.Add(next.config.StartupWait)
	for _, key := range keys {
		next.edit(key, func(member *Member) {
			member.callsUntil = until
			if holdLists {
				member.listsUntil = until
			}
		})
		orders = append(orders, m.beginOrderLocked(next.members[key], caller))
	}
	if len(keys) > 0 {
		m.wakeAfterStartupWaitLocked(next)
	}
	return keys, orders
}

// beginOrderLocked returns the order that starts a member.
func (m *Manager) beginOrderLocked(member *Member, caller *call.Caller) func() {
	stopped := m.stopped[member.Settings.Name]
	owner := m.soleClient
	var root string
	switch member.Settings.Scope {
	case config.ScopeSession:
		owner = caller
	case config.ScopeProject:
		root = caller.Directory
	case config.ScopeUser:
		if !caller.Identity.IsOperator() {
			owner = nil
		}
	}
	return func() {
		if stopped {
			member.Instance.Stop()
		}
		member.Instance.Begin(owner, root)
	}
}

// Watch returns a caller's scope once it is good enough, or as it is when ctx ends. It starts nothing.
func (m *Manager) Watch(ctx context.Context, caller *call.Caller, good func(*CallerScope) bool) *CallerScope {
	for {
		scope := m.Scope(caller)
		if good(scope) || ctx.Err() != nil || m.life.Err() != nil {
			return scope
		}
		select {
		case <-scope.set.replaced:
		case <-scope.ownReplaced():
		case <-ctx.Done():
		case <-m.life.Done():
		}
	}
}

// Await is Watch for a caller whose instances have begun. It also starts those that a reload brings it meanwhile.
func (m *Manager) Await(ctx context.Context, caller *call.Caller, good func(*CallerScope) bool) *CallerScope {
	for {
		scope := m.Watch(ctx, caller, func(s *CallerScope) bool { return !s.begun || good(s) })
		if scope.begun || ctx.Err() != nil || m.life.Err() != nil || caller.Gone() {
			return scope
		}
		m.begin(caller, false)
	}
}

// AwaitLists returns a caller's view once its lists can be answered.
func (m *Manager) AwaitLists(ctx context.Context, caller *call.Caller) *View {
	return m.Await(ctx, caller, (*CallerScope).Listable).View()
}

// retireWithSession waits for the end of a session. Its own instances end with it, and its project's later.
func (m *Manager) retireWithSession(caller *call.Caller) {
	select {
	case <-caller.Session.Ended:
	case <-m.life.Done():
		return
	}
	m.update(func(next *Set) {
		delete(next.clients, caller.Session)
		m.viewsOf(next.users.of(caller.Identity)).forget(next.scopeKey(caller))
		next.retire(func(_ memberKey, member *Member) bool { return member.session == caller.Session })
		if caller.Shell() != nil {
			m.keepForShellLocked(next, caller)
		}
		next.retireUnusedEnvironments(caller.Directory)
		m.vacated[caller.Directory] = next.at
		m.updateLaterLocked(projectLinger, func(later *Set) { m.closeProjectLocked(later, caller.Directory) })
	})
}

func (m *Manager) closeProjectLocked(next *Set, directory string) {
	if vacated, ok := m.vacated[directory]; !ok || next.at.Sub(vacated) < projectLinger {
		return
	}
	delete(m.vacated, directory)
	for _, client := range next.clients {
		if client.Directory == directory {
			return
		}
	}
	// The project of the HTTP clients stays, since one without a session is not among next.clients.
	if directory != m.opts.Directory {
		m.views.forgetProject(directory)
		next.retire(func(key memberKey, member *Member) bool {
			return member.Settings.Scope == config.ScopeProject && key.directory == directory
		})
	}
}
