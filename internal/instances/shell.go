package instances

import (
	"slices"

	"patchbay/internal/call"
	"patchbay/internal/config"
)

// maxKeptEnvironments bounds the instances of one server that wait for commands with different environments.
// A script that exports another value for each call would otherwise leave a process for each.
const maxKeptEnvironments = 4

// shellKeyOf returns the key of a server of session scope for a command in a shell.
// It is the same in every directory and profile, so the server keeps its state after a cd.
func shellKeyOf(settings *config.Server, caller *call.Caller) memberKey {
	environment := shellEnvironmentKey(settings.Launch, environOf(caller))
	return memberKey{server: settings.Name, environment: environment, shell: true}
}

// shellEnvironmentKey keeps a command away from a server that has inherited another command's credentials.
// Only a whole environment needs that, since all clients of a daemon agree on the variables that the config names.
func shellEnvironmentKey(launch config.Launch, environ []string) string {
	if !launch.InheritAll {
		return ""
	}
	return environmentKey(launch, environ)
}

// keepForShellLocked keeps the scoped instances of a command that has ended, for the next command.
func (m *Manager) keepForShellLocked(next *Set, caller *call.Caller) {
	for settings := range next.serversOf(caller) {
		if settings.Scope == config.ScopeProject || settings.Scope == config.ScopeSession {
			key := keyOf(settings, caller)
			next.edit(key, func(member *Member) { member.keptUntil = next.at.Add(call.ShellLinger) })
			next.retireSurplusEnvironments(key)
		}
	}
	m.updateLaterLocked(call.ShellLinger, func(later *Set) {
		later.retire(func(key memberKey, member *Member) bool {
			return key.shell && !later.at.Before(member.keptUntil) && !later.inUse(key)
		})
		later.retireUnusedEnvironments(caller.Directory)
	})
}

// retireSurplusEnvironments ends the oldest unused instances that differ from like only in their environment.
func (s *Set) retireSurplusEnvironments(like memberKey) {
	var kept []*Member
	for key, member := range s.members {
		like.environment = key.environment
		if key == like && !s.inUse(key) {
			kept = append(kept, member)
		}
	}
	slices.SortFunc(kept, func(a, b *Member) int { return b.keptUntil.Compare(a.keptUntil) })
	surplus := kept[min(len(kept), maxKeptEnvironments):]
	s.retire(func(_ memberKey, member *Member) bool { return slices.Contains(surplus, member) })
}

// inUse reports whether a client that is still there has the member.
func (s *Set) inUse(key memberKey) bool {
	settings := s.members[key].Settings
	for _, client := range s.clients {
		if client.Shell().Needs(key.server) && keyOf(settings, client) == key {
			return true
		}
	}
	return false
}
