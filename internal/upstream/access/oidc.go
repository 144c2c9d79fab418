package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/hashicorp/go-hclog"

	"patchbay/internal/config"
	"patchbay/internal/config/origin"
	"patchbay/internal/config/trust"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

const (
	providerTimeout = 10 * time.Second
	// rediscoverPause spaces the attempts to reach a provider that is down, however many requests come.
	rediscoverPause = time.Second
)

var (
	errPlainHTTP = errors.New("the address is neither https nor loopback")
	// providerDown is not a 401, because that would make a client throw a good token away.
	providerDown = &Refusal{Status: http.StatusServiceUnavailable, Reason: "the sign-in provider cannot be reached"}
)

// A provider is discovered at the first token, so that its being down stops nothing else.
type provider struct {
	*lease
	settings *config.OIDC
	log      hclog.Logger
	web      http.RoundTripper
	// failures counts the requests to the provider that failed.
	// The verifier's errors do not tell such a failure from a bad token.
	failures atomic.Int64

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	failed   time.Time
}

func (g *Guard) newProvider(settings *config.OIDC) *provider {
	if settings == nil {
		return nil
	}
	return &provider{lease: g.newLease(), settings: settings, log: g.log, web: trust.OneShotTransport()}
}

// RoundTrip makes every request to the provider, those for its keys and after a redirect too.
func (p *provider) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if origin.IsConfidential(request.URL) {
		response, err = p.web.RoundTrip(request)
	} else {
		err = errPlainHTTP
	}
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		p.failures.Add(1)
	}
	return response, err
}

func (p *provider) discover() *oidc.IDTokenVerifier {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.verifier != nil || time.Since(p.failed) < rediscoverPause {
		return p.verifier
	}
	ctx := oidc.ClientContext(context.WithoutCancel(p.life), &http.Client{Transport: p, Timeout: providerTimeout})
	found, err := oidc.NewProvider(ctx, p.settings.Issuer)
	if err != nil {
		p.failed = time.Now()
		p.log.Error("the OIDC provider cannot be discovered", "error", err)
		return nil
	}
	// The audience depends on the path of the request, so verify checks it.
	p.verifier = found.VerifierContext(ctx, &oidc.Config{SkipClientIDCheck: true})
	return p.verifier
}

// verify checks a token's signature, issuer, audience and expiry, and finds its profile.
// Asked is the profile in the path of the request.
func (r *rules) verify(request *http.Request, asked, presented string) (Grant, *Refusal) {
	if strings.Count(presented, ".") != 2 {
		return Grant{}, r.invalid(request, asked)
	}
	verifier := r.provider.discover()
	if verifier == nil {
		return Grant{}, providerDown
	}
	failures := r.provider.failures.Load()
	token, err := verifier.Verify(request.Context(), presented)
	if err != nil && r.provider.failures.Load() > failures {
		r.provider.log.Error("the OIDC provider's keys cannot be fetched", "error", err)
		return Grant{}, providerDown
	}
	var claims wire.Value
	if err != nil || token.Subject == "" || token.Claims(&claims) != nil {
		r.provider.log.Debug("a token is refused", "error", err)
		return Grant{}, r.invalid(request, asked)
	}
	if !r.acceptsAudience(request, asked, token.Audience) {
		r.provider.log.Debug("a token is for another audience", "audience", token.Audience)
		return Grant{}, r.invalid(request, asked)
	}
	profile, ok := r.profileOf(claims)
	if !ok {
		reason := fmt.Sprintf("the claim %q of this token names no profile", r.OIDC.ProfileClaim)
		return Grant{}, &Refusal{Status: http.StatusForbidden, Reason: reason}
	}
	subject := identity.OfSubject(r.OIDC.Issuer, token.Subject)
	return Grant{Identity: subject, Profile: profile, Life: r.provider.life, Expires: token.Expiry}, nil
}

func (r *rules) profileOf(claims wire.Value) (string, bool) {
	name := r.OIDC.ProfileClaim
	if name == "" {
		return "", true
	}
	claim := claims.Get(name)
	if claim == nil {
		claim = claims.Get(strings.Split(name, ".")...)
	}
	values := append(claim.Strings(), claim.Text())
	if name == "scope" || name == "scp" {
		values = append(values, strings.Fields(claim.Text())...)
	}
	for _, mapped := range r.OIDC.Profiles {
		if slices.Contains(values, mapped.Value) {
			return mapped.Profile, true
		}
	}
	i := slices.IndexFunc(values, func(value string) bool { return r.profiles[value] != nil })
	if i < 0 || r.OIDC.Profiles != nil {
		return "", false
	}
	return values[i], true
}
