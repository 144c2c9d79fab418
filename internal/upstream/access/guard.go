// Package access decides who gets in over HTTP, and as whom.
package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/config"
	"patchbay/internal/identity"
)

// ErrRevoked is the cause of a Grant's end when a reload takes its credential away.
var ErrRevoked = errors.New("the client's credential was revoked")

// Grant is what a request may do, and as whom.
type Grant struct {
	Identity identity.Identity
	Profile  string
	// Life ends when the credential is withdrawn, and all that was begun under it must end too.
	Life context.Context
	// Expires is when a stream opened with it must close. It may be zero.
	Expires time.Time
}

// Refusal is why a request is turned away.
type Refusal struct {
	Status    int
	Reason    string
	Challenge string // for WWW-Authenticate
}

// Guard applies the http section of the config in effect.
type Guard struct {
	life  context.Context
	log   hclog.Logger
	rules atomic.Pointer[rules]
}

// rules are the access settings of one config. They are replaced, never changed.
type rules struct {
	config.Endpoint
	profiles  map[string]*config.Profile
	tokens    map[[sha256.Size]byte]*token // by the digest of the secret
	provider  *provider
	anonymous *lease // nil once there is authentication
}

// A lease is the life of one credential. It outlasts the reloads that leave the credential alone.
type lease struct {
	life context.Context
	end  context.CancelCauseFunc
}

type token struct {
	config.Token
	*lease
	holder identity.Identity
}

// NewGuard returns a Guard whose grants all end with life. Configure must be called before any request.
func NewGuard(life context.Context, log hclog.Logger) *Guard {
	g := &Guard{life: life, log: log}
	g.rules.Store(&rules{anonymous: g.newLease()})
	return g
}

func (g *Guard) newLease() *lease {
	l := new(lease)
	l.life, l.end = context.WithCancelCause(g.life)
	return l
}

// Configure puts a config in effect, and revokes the credentials that it lacks.
// Authentication that has been on stays on: a mistake in an edit must not let everybody in.
func (g *Guard) Configure(cfg *config.Config) {
	old := g.rules.Load()
	next := &rules{Endpoint: cfg.HTTP, profiles: cfg.Profiles, provider: old.provider}
	if old.Guarded && !next.Guarded {
		g.log.Warn("authentication stays on until patchbay restarts, and now nobody has a credential")
	}
	next.Guarded = next.Guarded || old.Guarded
	next.AdminGuarded = next.AdminGuarded || old.AdminGuarded
	if !next.Guarded {
		next.anonymous = old.anonymous
	}
	next.tokens = map[[sha256.Size]byte]*token{}
	for _, settings := range cfg.HTTP.Tokens {
		digest := sha256.Sum256([]byte(settings.Secret))
		t := old.tokens[digest]
		if t == nil || t.Token != settings {
			t = &token{settings, g.newLease(), identity.OfToken(settings.Name, settings.Secret)}
		}
		next.tokens[digest] = t
	}
	if !reflect.DeepEqual(old.OIDC, next.OIDC) {
		next.provider = g.newProvider(next.OIDC)
	}
	g.rules.Store(next)

	kept := next.leases()
	for l := range old.leases() {
		if !kept[l] {
			l.end(ErrRevoked)
		}
	}
}

func (r *rules) leases() map[*lease]bool {
	leases := map[*lease]bool{}
	for _, t := range r.tokens {
		leases[t.lease] = true
	}
	if r.provider != nil {
		leases[r.provider.lease] = true
	}
	if r.anonymous != nil {
		leases[r.anonymous] = true
	}
	return leases
}

// Admit authenticates a request to the MCP endpoint. Profile is the one that its path asks for.
func (g *Guard) Admit(request *http.Request, profile string) (Grant, *Refusal) {
	r := g.rules.Load()
	grant, refusal := r.authenticate(request, profile)
	switch {
	case refusal != nil || profile == "":
		return grant, refusal
	case grant.Profile != "" && grant.Profile != profile:
		return Grant{}, &Refusal{Status: http.StatusForbidden, Reason: "this credential is held to another profile"}
	case r.profiles[profile] == nil:
		return Grant{}, &Refusal{Status: http.StatusNotFound, Reason: "there is no such profile"}
	}
	grant.Profile = profile
	return grant, nil
}

func (r *rules) authenticate(request *http.Request, profile string) (Grant, *Refusal) {
	if r.anonymous != nil {
		return Grant{Life: r.anonymous.life}, nil
	}
	presented := bearer(request)
	if presented == "" {
		return Grant{}, r.challenge(request, profile, "", "a bearer token is required")
	}
	// The time taken can reveal something of a digest at most, which is no help in guessing a token.
	if match := r.tokens[sha256.Sum256([]byte(presented))]; match != nil {
		return Grant{Identity: match.holder, Profile: match.Profile, Life: match.life}, nil
	}
	if r.provider != nil {
		return r.verify(request, profile, presented)
	}
	return Grant{}, r.invalid(request, profile)
}

func (r *rules) invalid(request *http.Request, profile string) *Refusal {
	return r.challenge(request, profile, "invalid_token", "the token is wrong or has expired")
}

func bearer(request *http.Request) string {
	scheme, credential, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(credential)
}

// AdmitAdmin authenticates a request for metrics or the status page. A browser gives the token as the password.
func (g *Guard) AdmitAdmin(request *http.Request) *Refusal {
	r := g.rules.Load()
	presented := bearer(request)
	if _, password, ok := request.BasicAuth(); ok {
		presented = password
	}
	got, want := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(r.AdminToken))
	if !r.AdminGuarded || r.AdminToken != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
		return nil
	}
	return &Refusal{
		Status:    http.StatusUnauthorized,
		Reason:    "this needs http.adminToken of the config; in a browser, reload and give it as the password",
		Challenge: `Basic realm="patchbay", Bearer realm="patchbay"`,
	}
}
