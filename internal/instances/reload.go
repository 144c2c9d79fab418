package instances

import (
	"maps"
	"slices"

	"patchbay/internal/call"
	"patchbay/internal/config"
)

// Reload makes the instances follow a config. Start-up is the first reload.
func (m *Manager) Reload(cfg *config.Config) {
	m.reloading.Lock()
	defer m.reloading.Unlock()
	var orders []func()
	var openToAll bool
	var soleClient *call.Caller
	m.opts.Events.SetServers(cfg.Names())
	m.quota.SetLimits(cfg.HTTP.Users.MaxInstances, cfg.HTTP.Users.MaxPerIdentity)
	m.refreshPins(cfg.Servers...)
	defer m.pins.Save()
	m.update(func(next *Set) {
		openToAll, soleClient = m.openToAll, m.soleClient
		orders = m.applyConfigLocked(next, cfg)
	})
	if m.opts.OnReload != nil {
		m.opts.OnReload(cfg)
	}
	// Removed instances end before new ones begin, since a renamed server needs the same port or lock.
	runAll(orders)
	if openToAll {
		m.begin(nil, false)
	}
	if soleClient != nil && !soleClient.Gone() {
		m.begin(soleClient, false)
	}
	for _, l := range m.listeners.all() {
		if !m.Scope(l.Caller()).begun {
			m.begin(l.Caller(), false)
		}
		l.Reloaded()
	}
}

// applyConfigLocked returns the orders that bring the instances in line with the config.
func (m *Manager) applyConfigLocked(next *Set, cfg *config.Config) (orders []func()) {
	next.config = cfg
	hasScope := func(scopes ...config.Scope) bool {
		return slices.ContainsFunc(cfg.Servers, func(s *config.Server) bool { return slices.Contains(scopes, s.Scope) })
	}
	next.scoped = hasScope(config.ScopeProject, config.ScopeSession)
	maps.DeleteFunc(m.stopped, func(server string, _ bool) bool { return cfg.Server(server) == nil })
	orders = m.reconfigureLocked(next)
	orders = append(orders, m.applyConfigToUsersLocked(next, hasScope(config.ScopeUser))...)
	m.addMissingLocked(next, nil)
	m.wakeAfterStartupWaitLocked(next)
	return orders
}

// reconfigureLocked makes the members of a Set follow its config, and returns the orders for their instances.
func (m *Manager) reconfigureLocked(next *Set) (orders []func()) {
	for key, member := range next.members {
		settings := next.settingsOf(key, member)
		if !member.fits(key, settings) {
			delete(next.members, key)
			orders = append(orders, member.Instance.Retire)
			continue
		}
		next.edit(key, func(member *Member) {
			member.Settings = settings
			member.callsUntil = next.at.Add(next.config.StartupWait)
			m.applyPinsLocked(member)
		})
		orders = append(orders, member.Instance.BeginReconfigure(settings))
	}
	return orders
}
