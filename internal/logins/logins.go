// Package logins lets each person on a team log in to a server of user scope, through their client and their browser.
package logins

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/instances"
)

var (
	errNoPublicURL = errors.New("the operator must set http.publicUrl first, since the browser comes back there")
	errNoLogin     = errors.New("the server takes no login")
)

// Service makes links, serves their pages, and takes the codes that those show.
type Service struct {
	store     oauth.Store
	instances *instances.Manager
	log       hclog.Logger

	mu      sync.Mutex
	pruning *time.Timer // nil unless a pending login may be left
	closed  bool
}

// New returns a Service. Close must follow.
func New(store oauth.Store, m *instances.Manager, log hclog.Logger) *Service {
	return &Service{store: store, instances: m, log: log}
}

// Takes reports whether a server takes a login by a link. The settings must be those of the caller's own instance.
func Takes(settings *config.Server) bool {
	launch := settings.Launch
	return !launch.Identity.IsOperator() && oauth.Applies(launch) && !launch.OAuth.Machine
}

// Login is one caller's login to one server, whether or not there is one yet.
type Login struct {
	service  *Service
	member   *instances.Member
	account  *oauth.Account
	server   string
	identity string // the caller's name, for the log
}

// Of returns a caller's login to the named server. Its error is for the caller to read.
func (s *Service) Of(ctx context.Context, caller *call.Caller, server string) (*Login, error) {
	for _, member := range s.instances.Scope(caller).Members {
		if member.Settings.Name == server {
			account, err := s.accountOf(ctx, member.Settings)
			if err != nil {
				return nil, s.masked(err)
			}
			return &Login{s, member, account, server, caller.Identity.Name}, nil
		}
	}
	return nil, errNoLogin
}

func (s *Service) accountOf(ctx context.Context, settings *config.Server) (*oauth.Account, error) {
	if !Takes(settings) {
		return nil, errNoLogin
	}
	if settings.Problem != nil {
		return nil, settings.Problem
	}
	resolved, err := settings.Resolve(ctx, config.Launcher{Hide: func(secrets ...string) {
		// They are retired at once, which keeps them hidden for a while and then frees their memory.
		source := "login of " + settings.Launch.Identity.Key + " to " + settings.Name
		s.store.Redactor.Replace(source, secrets...)
		s.store.Redactor.Replace(source)
	}})
	if err != nil {
		return nil, err
	}
	if account := s.store.Account(resolved); account != nil {
		return account, nil
	}
	return nil, errNoLogin
}

// A maskedError is an error whose text is safe to show.
type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }

func (s *Service) masked(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{err, s.store.Redactor.Clean(err.Error())}
}

// Link begins a login, and returns the address for the person to open.
func (l *Login) Link(ctx context.Context) (string, error) {
	s := l.service
	public := s.instances.Config().HTTP.PublicURL
	if public == nil {
		return "", errNoPublicURL
	}
	id, err := l.account.Invite(ctx, pageURL(public, callbackPage))
	if err != nil {
		return "", s.masked(err)
	}
	s.pruneLater()
	return pageURL(public, id), nil
}

func pageURL(public *url.URL, page string) string { return public.JoinPath("login", page).String() }

// Confirm ends a login with the code that the browser showed, and returns when the server has been tried with it.
func (l *Login) Confirm(ctx context.Context, code string) error {
	if err := l.account.Confirm(ctx, code); err != nil {
		return l.service.masked(err)
	}
	l.service.log.Info("logged in", "server", l.server, "identity", l.identity)
	l.applyToServer(ctx)
	return nil
}

// Logout forgets the login and revokes its tokens. It reports whether there was one.
func (l *Login) Logout(ctx context.Context) (had bool, err error) {
	had, err = l.account.Logout(ctx)
	if had && (err == nil || errors.Is(err, oauth.ErrNotRevoked)) {
		l.service.log.Info("logged out", "server", l.server, "identity", l.identity)
		l.applyToServer(ctx)
	}
	return had, l.service.masked(err)
}

// applyToServer has the server's instance take up a login or logout. It waits no longer than a call would.
func (l *Login) applyToServer(ctx context.Context) {
	if wait := l.member.Settings.ReadyWait; wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	l.member.Instance.FollowLogin(ctx)
}

// Instructions tells a model how to end a login that has begun.
func (l *Login) Instructions() string {
	return fmt.Sprintf("After the login the browser shows a code. Ask the user for it, and call %s again with "+
		"server %q and that code. The link works for %v minutes.", Tool, l.server, oauth.PendingLife.Minutes())
}

// Prune removes the pending logins that have expired, since they may hold tokens.
// It runs again each minute for as long as any login is pending.
func (s *Service) Prune() {
	s.mu.Lock()
	s.pruning = nil
	s.mu.Unlock()
	if s.store.PrunePending() {
		s.pruneLater()
	}
}

func (s *Service) pruneLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pruning == nil && !s.closed {
		s.pruning = time.AfterFunc(time.Minute, s.Prune)
	}
}

// Close ends the pruning.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.pruning != nil {
		s.pruning.Stop()
	}
}
