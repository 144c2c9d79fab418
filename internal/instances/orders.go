package instances

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"patchbay/internal/observe/status"
	"patchbay/supervisor"
)

// Statuses returns the state of every instance, in the order of the config, and a channel that is
// closed when it changes. A server that no client has needed yet has a row all the same.
func (m *Manager) Statuses() (rows []status.Instance, changed <-chan struct{}) {
	m.mu.Lock()
	set, changed := m.current.Load(), m.changed
	m.mu.Unlock()
	byServer := map[string][]status.Instance{}
	for key, member := range set.everyMember {
		row := member.Report()
		row.Directory, row.Journal = key.directory, member.Instance.Journal()
		row.Running, row.Queued = member.Instance.Load()
		byServer[key.server] = append(byServer[key.server], row)
	}
	for _, settings := range set.config.Servers {
		own := byServer[settings.Name]
		if own == nil {
			unused := status.Server{Name: settings.Name, State: m.stateWithoutInstance(settings.Name)}
			own = []status.Instance{{Server: unused, Settings: settings}}
		}
		slices.SortFunc(own, func(a, b status.Instance) int {
			return cmp.Or(cmp.Compare(a.User(), b.User()), cmp.Compare(a.Directory, b.Directory), a.PID-b.PID)
		})
		rows = append(rows, own...)
	}
	return rows, changed
}

func (m *Manager) stateWithoutInstance(server string) status.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped[server] {
		return status.Stopped
	}
	return status.Idle
}

// InstancesOf returns every instance of a server.
func (m *Manager) InstancesOf(server string) (all []*supervisor.Instance) {
	for key, member := range m.current.Load().everyMember {
		if key.server == server {
			all = append(all, member.Instance)
		}
	}
	return all
}

// Stop ends every instance of a server, and keeps later ones from starting.
func (m *Manager) Stop(server string) {
	m.update(func(*Set) { m.stopped[server] = true })
	var orders []func()
	for _, in := range m.InstancesOf(server) {
		orders = append(orders, in.Stop)
	}
	runAll(orders)
}

// Start starts the instances of a server that are not running, and returns the outcome.
func (m *Manager) Start(ctx context.Context, server string) error {
	return m.startEach(server, func(in *supervisor.Instance) error { return in.Start(ctx) })
}

// Restart replaces every instance of a server, and returns the outcome.
func (m *Manager) Restart(ctx context.Context, server string) error {
	return m.startEach(server, func(in *supervisor.Instance) error { return in.Restart(ctx) })
}

func (m *Manager) startEach(server string, start func(*supervisor.Instance) error) error {
	m.update(func(*Set) { delete(m.stopped, server) })
	var orders []func()
	var failures []error
	for key, member := range m.current.Load().everyMember {
		if key.server != server {
			continue
		}
		i := len(failures)
		failures = append(failures, nil)
		orders = append(orders, func() {
			if err := start(member.Instance); err != nil {
				failures[i] = fmt.Errorf("%s %w", key.label(), err)
			}
		})
	}
	if len(orders) == 0 {
		return fmt.Errorf("server %q has no instance to start; it gets one with its next client", server)
	}
	runAll(orders)
	return errors.Join(failures...)
}

// label names an instance in a message.
func (k memberKey) label() string {
	if k.user.IsOperator() {
		return fmt.Sprintf("server %q", k.server)
	}
	return fmt.Sprintf("server %q of %s", k.server, k.user.Name)
}
