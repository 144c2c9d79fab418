package config

import (
	"net/url"
	"slices"
	"strings"

	"patchbay/internal/config/origin"
)

// minTokenLength is about what 128 random bits take in base64.
const minTokenLength = 20

// An httpResolver turns a draft into settings.
type httpResolver struct {
	parser   *parser
	expander *expander
	config   *Config
}

func (p *parser) http(f *fileDraft) {
	d := &f.http
	r := httpResolver{p, newExpander(p.path, f.secrets), &f.Config}
	h := Endpoint{
		DrainTimeout: d.drain,
		Guarded:      d.guarded || d.oidc.line > 0,
		CertFile:     r.expander.locate(d.cert.text),
		KeyFile:      r.expander.locate(d.key.text),
	}
	h.AdminGuarded = h.Guarded || d.admin.text != ""
	if (d.cert.text == "") != (d.key.text == "") {
		p.failf(max(d.cert.line, d.key.line), "tls needs both cert and key")
	}
	h.AdminToken = r.secret(d.admin)
	h.PublicURL = r.address("publicUrl", d.publicURL)
	for _, token := range d.tokens {
		h.Tokens = r.addToken(h, token)
	}
	for _, allowed := range d.origins {
		if !r.incomplete(allowed) {
			h.AllowedOrigins = append(h.AllowedOrigins, r.origin(allowed, h.Guarded))
		}
	}
	if d.oidc.line > 0 {
		h.OIDC = r.oidc(&d.oidc, h.PublicURL)
	}
	h.Rates = r.rates(d)
	h.Users = r.users(d, h.OIDC)
	h.Problem = r.expander.problem()
	if h.Problem != nil {
		p.warnf(d.line, "http cannot be served: %v", h.Problem)
	}
	f.HTTP = h
}

// value returns "" for a template that lacks a variable.
func (r httpResolver) value(t template) string {
	if expanded, complete := r.expander.expand(t.text); complete {
		return strings.TrimSpace(expanded)
	}
	return ""
}

// incomplete reports whether a template lacks a variable. The caller must then deny whatever the value would have
// limited, and not leave it open.
func (r httpResolver) incomplete(t template) bool {
	_, complete := r.expander.expand(t.text)
	return !complete
}

func (r httpResolver) secret(t template) string {
	secret := r.value(t)
	switch {
	case secret == "":
	case len(secret) < minTokenLength:
		r.parser.failf(t.line, "the token is too short to be safe; "+
			"use at least %d random characters, as from: openssl rand -hex 32", minTokenLength)
	case strings.ContainsFunc(secret, func(c rune) bool { return c <= ' ' || c > '~' }):
		r.parser.failf(t.line, `a token is printable ASCII without spaces, and without the word "Bearer"`)
	}
	r.expander.secrets.add(secret)
	return secret
}

func (r httpResolver) profile(t template) string {
	name := r.value(t)
	if unknown := r.config.UnknownProfile(name); unknown != "" {
		r.parser.failf(t.line, "%s", unknown)
	}
	return name
}

func (r httpResolver) addToken(h Endpoint, d *tokenDraft) []Token {
	token := Token{r.value(d.name), r.secret(d.token), r.profile(d.profile)}
	clashes := func(t Token) bool { return t.Name == token.Name || t.Secret == token.Secret }
	switch {
	case d.name.text == "" || d.token.text == "":
		r.parser.failf(d.line, "each of tokens needs a name and a token")
	case token.Name == "" || token.Secret == "" || r.incomplete(d.profile):
	case token.Secret == h.AdminToken || slices.ContainsFunc(h.Tokens, clashes):
		r.parser.failf(d.line, "token %q has the same name or value as another", token.Name)
	default:
		return append(h.Tokens, token)
	}
	return h.Tokens
}

func (r httpResolver) address(label string, t template) *url.URL {
	text := r.value(t)
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || !isPlainURL(u) {
		r.parser.failf(t.line, "%s must be a plain URL that starts with https:// or http://", label)
		return nil
	}
	return u
}

func isPlainURL(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return isHTTP && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

func isOrigin(u *url.URL) bool {
	return u.Scheme != "" && u.Host != "" && strings.Trim(u.Path, "/") == "" && !strings.Contains(u.Host, "*")
}

func (r httpResolver) origin(t template, guarded bool) string {
	text := r.value(t)
	if text == "*" {
		if !guarded {
			r.parser.failf(t.line, `"*" would let every web page run your tools; it needs tokens or oidc`)
		}
		return text
	}
	u, err := url.Parse(text)
	if err != nil || !isOrigin(u) {
		r.parser.failf(t.line, "an origin is a scheme and a host, such as https://app.example.com")
		return ""
	}
	return origin.Of(u)
}

func (r httpResolver) oidc(d *oidcDraft, public *url.URL) *OIDC {
	o := &OIDC{Issuer: r.value(d.issuer), Audience: r.value(d.audience), ProfileClaim: r.value(d.claim)}
	if d.audience.text == "" && public != nil {
		o.Audience = public.String()
	}
	for _, scope := range d.scopes {
		o.Scopes = append(o.Scopes, strings.Fields(r.value(scope))...)
	}
	if d.profiles != nil {
		o.Profiles = r.claimProfiles(d.profiles)
	}
	issuer := r.address("issuer", d.issuer)
	unidentified := o.Issuer == "" || o.Audience == ""
	switch {
	case unidentified && r.expander.problem() != nil, r.incomplete(d.claim), len(o.Profiles) < len(d.profiles):
		return nil // a value is missing, so no token of the provider is accepted
	case unidentified:
		r.parser.failf(d.line, "oidc needs an issuer, and an audience or http.publicUrl")
	case issuer != nil && !origin.IsConfidential(issuer):
		r.parser.failf(d.issuer.line, "the issuer must use https")
	case o.Profiles != nil && o.ProfileClaim == "":
		r.parser.failf(d.line, "oidc.profiles needs profileClaim")
	}
	return o
}

// claimProfiles leaves out the entries that have no value.
func (r httpResolver) claimProfiles(drafts []pair) []ClaimProfile {
	mapping := []ClaimProfile{}
	for _, d := range drafts {
		switch name := r.value(d.value); {
		case name == "*":
			mapping = append(mapping, ClaimProfile{Value: d.name})
		case name != "":
			mapping = append(mapping, ClaimProfile{d.name, r.profile(d.value)})
		case !r.incomplete(d.value):
			r.parser.failf(d.value.line, `%s needs a profile, or "*" for everything`, quoteKey(d.name))
		}
	}
	return mapping
}
