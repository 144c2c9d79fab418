package instances

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/identity"
	"patchbay/internal/observe/status"
	"patchbay/supervisor"
)

// Set is all the instances and what they offer, at one moment.
// It is replaced, never changed, so a call needs no lock to be routed.
type Set struct {
	config  *config.Config
	begun   bool // a client has come, or any may
	scoped  bool // some server has an instance for each project or session
	members map[memberKey]*Member
	// clients is the sessions that hold scoped instances.
	clients map[*call.Session]*call.Caller
	at      time.Time

	users *userSets // nil unless some server is of user scope
	user  *user     // set only in the Set of one identity, which has nothing but its instances of user scope

	scopes     scopeCache
	userScopes sync.Map // an identity's key → *scopeCache
	replaced   chan struct{}
}

// A memberKey is a server, and whom this instance of it is for.
type memberKey struct {
	server      string
	directory   string
	owner       call.Owner
	user        identity.Identity // of an instance of user scope
	environment string            // see environmentKey
	shell       bool              // it is of session scope, for the commands in shells
}

func keyOf(settings *config.Server, caller *call.Caller) memberKey {
	switch settings.Scope {
	case config.ScopeProject:
		environment := environmentKey(settings.Launch, environOf(caller))
		return memberKey{server: settings.Name, directory: caller.Directory, environment: environment}
	case config.ScopeUser:
		return memberKey{server: settings.Name, user: caller.Identity}
	case config.ScopeSession:
		if caller.Shell() != nil {
			return shellKeyOf(settings, caller)
		}
		return memberKey{server: settings.Name, directory: caller.Directory, owner: caller.Owner()}
	}
	return memberKey{server: settings.Name}
}

// Member is one instance in a Set.
type Member struct {
	Instance *supervisor.Instance
	Settings *config.Server
	Status   status.Server
	Pins     *pin.Set

	session  *call.Session     // the one that it ends with, if any
	identity identity.Identity // whom it runs for, unless it is shared
	environ  []string          // of the window that it was made for, if any
	begun    bool
	// While it is on its first start, lists and calls to unknown names wait for it until these times.
	listsUntil, callsUntil time.Time
	// keptUntil is until when it is kept for the next command in a shell. It is zero if none has used it.
	keptUntil time.Time
}

// Report returns the member as status and the catalog transform see it.
func (m *Member) Report() status.Instance {
	report := status.Instance{Server: m.Status, Settings: m.Settings, Pins: m.Pins}
	if report.Confined() && m.Instance != nil {
		report.Refusals = m.Instance.Refusals()
	}
	return report
}

// LastErrorFor returns as much of the member's last failure as a caller may read.
func (m *Member) LastErrorFor(caller *call.Caller) string {
	if m.Settings.Scope.ShowsStderrTo(caller.Identity) {
		return m.Status.LastError
	}
	return m.Status.Cause()
}

func (m *Member) isReady() bool { return m.Status.State == status.Ready }

// fits reports whether a member still belongs under its key when its server has new settings.
func (m *Member) fits(key memberKey, settings *config.Server) bool {
	if settings == nil || settings.Scope != m.Settings.Scope {
		return false
	}
	if key.shell {
		return key.environment == shellEnvironmentKey(settings.Launch, m.environ)
	}
	return settings.Scope != config.ScopeProject || key.environment == environmentKey(settings.Launch, m.environ)
}

func (s *Set) successor() *Set {
	return &Set{
		config:   s.config,
		begun:    s.begun,
		scoped:   s.scoped,
		members:  maps.Clone(s.members),
		clients:  maps.Clone(s.clients),
		at:       time.Now(),
		users:    s.users,
		user:     s.user,
		replaced: make(chan struct{}),
	}
}

// edit replaces a member by a changed copy, since earlier sets share it.
func (s *Set) edit(key memberKey, change func(*Member)) {
	if member := s.members[key]; member != nil {
		edited := *member
		change(&edited)
		s.members[key] = &edited
	}
}

func (s *Set) markBegun(keys []memberKey) {
	for _, key := range keys {
		s.edit(key, func(member *Member) { member.begun = true })
	}
}

// everyMember yields the members of the main Set and of each identity's.
func (s *Set) everyMember(yield func(memberKey, *Member) bool) {
	for _, set := range append(slices.Collect(s.users.all), s) {
		for key, member := range set.members {
			if !yield(key, member) {
				return
			}
		}
	}
}

// settingsOf returns what the Set's config says of a member's server, or nil if the member is no longer wanted.
func (s *Set) settingsOf(key memberKey, member *Member) *config.Server {
	switch {
	case !member.identity.IsOperator() && !s.config.Knows(member.identity):
		return nil
	case s.user != nil:
		return s.config.ServerFor(key.server, key.user)
	}
	return s.config.Server(key.server)
}

// retire removes the chosen members, and ends their instances in the background.
func (s *Set) retire(chosen func(memberKey, *Member) bool) {
	for key, member := range s.members {
		if chosen(key, member) {
			delete(s.members, key)
			go member.Instance.Retire()
		}
	}
}

// serversOf yields the servers in a caller's profile that it needs. A nil caller has all that are shared.
func (s *Set) serversOf(caller *call.Caller) iter.Seq[*config.Server] {
	has := func(settings *config.Server) bool {
		if caller == nil {
			return settings.Scope == config.ScopeShared
		}
		return s.config.Profile(caller.Profile).Has(settings.Name) && caller.Shell().Needs(settings.Name)
	}
	return func(yield func(*config.Server) bool) {
		for _, settings := range s.config.Servers {
			if has(settings) && !yield(settings) {
				return
			}
		}
	}
}
