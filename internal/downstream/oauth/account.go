// Package oauth logs in to remote servers, as the MCP specification profiles
// OAuth 2.1, and keeps each login alive for all the processes that share it.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/identity"
	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
)

// renewalPause is how long after a failed renewal a token that still works is used without asking the issuer again.
const renewalPause = 10 * time.Second

// ErrRenewed says that a request was refused for its token, and that there is a new one now.
var ErrRenewed = errors.New("answered HTTP 401 Unauthorized")

// LoginError says that only a login can help. It completes a sentence about the server.
type LoginError struct {
	// Wider is set when the login is good, but lacks a scope that one request needs.
	Wider bool
	// Anonymous is set when the request had no token. The server may well take other requests without one.
	Anonymous bool
	// Unsaved is set when another process may hold newer tokens, and save them once the disk has room.
	Unsaved bool

	server, reason string
	byLink         bool // the login is an identity's, and not the operator's
}

func (e *LoginError) Error() string {
	need := "a login"
	if e.Wider {
		need = "a wider login"
	}
	if e.byLink {
		return fmt.Sprintf("needs %s (%s); the tool patchbay__login gives a link to log in", need, e.reason)
	}
	return fmt.Sprintf("needs %s (%s); run 'patchbay login %s'", need, e.reason, e.server)
}

// Store is where logins are kept. With the zero value, no server has one.
type Store struct {
	StateDir string
	Redactor *redact.Redactor
}

// Account is the login to one server, whether or not there is one yet. It is safe for concurrent use.
type Account struct {
	config.OAuth
	name    string
	url     *url.URL
	headers map[string]string
	store   Store
	file    file

	mu          sync.Mutex
	unconfirmed string // the token that replaced a refused one, until the server takes it
	pausedUntil time.Time
}

// Applies reports false for a server that patchbay does not log in to:
// a child process, one with OAuth off, and one with an Authorization header of its own.
func Applies(launch config.Launch) bool {
	for name := range launch.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return launch.URL != "" && !launch.OAuth.Off
}

// Account returns the login of the launch's identity, or nil if OAuth does not apply or the URL has credentials.
// A server with references to secrets must have been resolved.
func (s Store) Account(server *config.Server) *Account {
	launch := server.Launch
	address, err := url.Parse(launch.URL)
	if s.StateDir == "" || !Applies(launch) || err != nil || address.User != nil {
		return nil
	}
	// The name counts, so that two entries for one URL can be two people.
	filedUnder := server.Name + "\n" + server.LoginAddress()
	if !launch.Identity.IsOperator() {
		filedUnder += "\n" + launch.Identity.Key
	}
	return &Account{
		OAuth:   launch.OAuth,
		name:    server.Name,
		url:     overHTTP(address),
		headers: launch.Headers,
		store:   s,
		file: file{
			dir: s.dirOf(launch.Identity), digest: state.Digest(filedUnder),
			serverName: server.Name, identity: launch.Identity, redactor: s.Redactor,
		},
	}
}

func (s Store) usersDir() string { return filepath.Join(s.StateDir, "logins", "users") }

func (s Store) dirOf(id identity.Identity) string {
	if id.IsOperator() {
		return filepath.Join(s.StateDir, "logins")
	}
	return filepath.Join(s.usersDir(), id.Key)
}

func (a *Account) needsLogin(reason string) *LoginError {
	return &LoginError{server: a.name, reason: reason, byLink: !a.file.identity.IsOperator() && !a.Machine}
}

// load returns the login, without tokens that were issued to a client other than the config's.
func (a *Account) load() (record, error) { return a.forConfiguredClient(a.file.load()) }

func (a *Account) loadLocked() (record, error) { return a.forConfiguredClient(a.file.loadLocked()) }

// forConfiguredClient takes the result of a load. It drops a login that was made with another clientId than the
// config's, and turns a damaged file into a LoginError.
func (a *Account) forConfiguredClient(r record, err error) (record, error) {
	if errors.Is(err, errDamaged) {
		return r, a.needsLogin(err.Error())
	}
	if (r.Client.Configured || a.ClientID != "") && r.Client.ID != a.ClientID {
		return record{WantedScopes: r.WantedScopes}, err
	}
	return r, err
}

// LoginID changes with each login and logout, in any process. It is "" for a nil Account.
func (a *Account) LoginID() string {
	if a == nil {
		return ""
	}
	r, _ := a.load()
	return r.ID
}

// AwaitsSave reports whether the login's file still lacks the tokens of the last refresh.
func (a *Account) AwaitsSave() bool { return a.file.isMarkedSpent() }

// Token returns the access token to send, which it renews ahead of expiry. Without a login that is "".
func (a *Account) Token(ctx context.Context) (string, error) {
	r, err := a.load()
	expiring := !r.RenewAt.IsZero() && !time.Now().Before(r.RenewAt)
	due := expiring || r.AccessToken == ""
	if err != nil || !due || !a.canRenew(r) {
		return r.AccessToken, err
	}
	a.mu.Lock()
	paused := time.Now().Before(a.pausedUntil)
	a.mu.Unlock()
	if paused && (r.AccessToken == "" || time.Now().Before(r.ExpiresAt)) {
		return r.AccessToken, nil
	}
	token, err := a.renew(ctx, r)
	oldTokenWorks := err != nil && time.Now().Before(r.ExpiresAt)
	// A machine that finds no issuer goes on without a token, since only a refusal may say where the issuer is.
	if oldTokenWorks || errors.Is(err, errNoMetadata) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pausedUntil = time.Now().Add(renewalPause)
		return r.AccessToken, nil
	}
	return token, err
}

// Review returns an error if a response refuses its request because the token was bad or missing.
// Such a request has not run. The error is ErrRenewed, a *LoginError, or why the token could not be renewed.
func (a *Account) Review(ctx context.Context, response *http.Response) error {
	token := strings.TrimPrefix(response.Request.Header.Get("Authorization"), "Bearer ")
	if response.StatusCode == http.StatusUnauthorized {
		a.file.noteChallenge(bearerChallenge(response))
		return a.replaceRefused(ctx, token)
	}
	a.mu.Lock()
	if a.unconfirmed == token {
		a.unconfirmed = ""
	}
	a.mu.Unlock()
	if response.StatusCode != http.StatusForbidden {
		return nil
	}
	if challenge := bearerChallenge(response); challenge.Error == "insufficient_scope" {
		a.file.noteChallenge(challenge)
		return a.noteWantedScopes(ctx, strings.Fields(challenge.Scope))
	}
	return nil
}

// replaceRefused gets a new token for a refused one. If the new one is refused too, it does not ask for a third.
func (a *Account) replaceRefused(ctx context.Context, refused string) error {
	r, err := a.load()
	token := r.AccessToken
	a.mu.Lock()
	refusedAgain := refused != "" && refused == a.unconfirmed
	a.mu.Unlock()
	if err == nil && token == refused && !refusedAgain {
		token, err = a.renew(ctx, r)
	}
	if err != nil {
		return err
	}
	if token == "" || token == refused {
		need := a.needsLogin("it " + ErrRenewed.Error())
		need.Anonymous = refused == ""
		return need
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unconfirmed = token
	return ErrRenewed
}

// noteWantedScopes notes the scopes that the next login is to ask for as well.
func (a *Account) noteWantedScopes(ctx context.Context, scopes []string) error {
	err := a.file.withLock(ctx, func() error {
		r, err := a.file.loadLocked()
		if err != nil {
			return err
		}
		r.WantedScopes = union(r.WantedScopes, scopes)
		return a.file.saveLocked(r)
	})
	if err != nil {
		return fmt.Errorf("wants a wider login, which cannot be noted: %w", err)
	}
	need := a.needsLogin(fmt.Sprintf("it asks for the scopes %.300q", strings.Join(scopes, " ")))
	need.Wider = true
	return need
}

func union(sets ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))
}

// Release lets the redactor forget the login's secrets, in time. Any later use of the login hides them again.
func (a *Account) Release() {
	a.file.redactor.Replace(a.file.path())
	a.file.redactor.Replace(a.file.registrationSource())
}
