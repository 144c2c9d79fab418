package instances

import (
	"slices"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/observe/status"
)

// Most HTTP clients never end their sessions, so each would keep its own processes for as long as it is remembered.
const (
	maxIdleProcesses = 64
	idleCheckPause   = 250 * time.Millisecond
)

// sessionProcesses returns the members that are running a process for a session that can be idle.
func (s *Set) sessionProcesses() (members []*Member) {
	for _, member := range s.members {
		state := member.Status.State
		running := state == status.Starting || state == status.Ready || state == status.Restarting
		canIdle := member.session != nil && member.session.IdleSince != nil
		if running && canIdle && member.Settings.Launch.Transport == config.Stdio {
			members = append(members, member)
		}
	}
	return members
}

// watchIdleSessionsLocked starts to poll for idle sessions, once sessions have more than maxIdleProcesses processes.
func (m *Manager) watchIdleSessionsLocked(next *Set) {
	if !next.scoped || m.watchingIdle || m.life.Err() != nil || len(next.sessionProcesses()) <= maxIdleProcesses {
		return
	}
	m.watchingIdle = true
	m.running.Go(func() {
		for m.keepWatchingIdle() {
			m.restLongestIdle()
			select {
			case <-time.After(idleCheckPause):
			case <-m.life.Done():
			}
		}
	})
}

// keepWatchingIdle reports whether sessions still have too many processes. If not, it records that the watch is over.
func (m *Manager) keepWatchingIdle() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchingIdle = m.life.Err() == nil && len(m.current.Load().sessionProcesses()) > maxIdleProcesses
	return m.watchingIdle
}

// restLongestIdle stops the processes past the limit. Their sessions stay, and a call starts them again.
func (m *Manager) restLongestIdle() {
	type idler struct {
		*Member
		since time.Time
	}
	var idlers []idler
	for _, member := range m.current.Load().sessionProcesses() {
		if since := member.session.IdleSince(); !since.IsZero() {
			idlers = append(idlers, idler{member, since})
		}
	}
	slices.SortFunc(idlers, func(a, b idler) int { return b.since.Compare(a.since) })
	var orders []func()
	for _, idle := range idlers[min(len(idlers), maxIdleProcesses):] {
		orders = append(orders, idle.Instance.Rest)
	}
	runAll(orders)
}
