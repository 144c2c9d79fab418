package instances

import (
	"patchbay/internal/catalog"
	"patchbay/internal/config"
)

// Pin files are read before an update and written after it, since another process may hold their lock.

// Repin reads the pins of a server again, after an approval.
func (m *Manager) Repin(server string) {
	m.pins.Refresh(server)
	m.pinsReplaced(server)
	m.pins.Save()
}

func (m *Manager) pinsReplaced(server string) {
	repin := func(next *Set) {
		for key := range next.members {
			if key.server == server {
				next.edit(key, m.applyPinsLocked)
			}
		}
	}
	m.update(repin)
	for own := range m.current.Load().users.all {
		m.updateUser(own.user.identity, repin)
	}
}

func (m *Manager) refreshPins(servers ...*config.Server) {
	for _, settings := range servers {
		if settings != nil && settings.Pin {
			m.pins.Refresh(settings.Name)
		}
	}
}

// applyPinsLocked gives a member the pins in force. If a ready server has none yet, its tools are pinned first.
func (m *Manager) applyPinsLocked(member *Member) {
	member.Pins = nil
	if !member.Settings.Pin {
		return
	}
	server, ready := member.Settings.Name, member.isReady()
	if ready {
		m.pins.PinFirst(server, member.Status.Catalog.Items(catalog.Tools))
	}
	member.Pins = m.pins.InForce(server)
	if note := member.Report().PinNote(); note != "" && ready {
		m.opts.Supervisor.Log.Warn(note, "server", server)
	}
}
