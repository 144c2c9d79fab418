package config

import (
	"errors"
	"net/url"
	"time"

	"gopkg.in/yaml.v3"
)

// Endpoint is who may use the HTTP endpoint, and how it is reached.
type Endpoint struct {
	Tokens         []Token
	AdminToken     string
	OIDC           *OIDC
	AllowedOrigins []string
	CertFile       string
	KeyFile        string
	PublicURL      *url.URL
	DrainTimeout   time.Duration
	Rates
	Users Users

	// Guarded is set when clients must authenticate, even if no credential is left that could.
	Guarded bool
	// AdminGuarded is set when readers of the metrics and the status page must authenticate.
	AdminGuarded bool
	// Problem is a variable that is missing. Only the HTTP endpoint needs it, so it fails nothing else.
	Problem error
}

// Token is a named bearer token.
type Token struct{ Name, Secret, Profile string }

// OIDC is the provider whose access tokens are accepted.
type OIDC struct {
	Issuer, Audience string
	Scopes           []string
	// ProfileClaim holds the name of the caller's profile, or a key of Profiles. Empty means no profile.
	ProfileClaim string
	Profiles     []ClaimProfile // the first that matches counts; nil if the config has no mapping
}

// ClaimProfile maps one value of a claim to a profile. An empty Profile is everything.
type ClaimProfile struct{ Value, Profile string }

// An httpDraft is the http section before its variables are expanded.
type httpDraft struct {
	tokens                      []*tokenDraft
	admin, publicURL, cert, key template
	origins                     []template
	drain                       time.Duration
	guarded                     bool
	users                       Users
	oidc                        oidcDraft
	line                        int
}

type tokenDraft struct {
	name, token, profile template
	rate                 Rate
	variables            pairs
	line                 int
}

type oidcDraft struct {
	issuer, audience, claim template
	scopes                  []template
	profiles                []pair
	rate                    Rate
	subjects                []subjectDraft
	line                    int
}

func (d *httpDraft) keys() section {
	return section{
		named("tokens", valueFunc(d.readTokens)),
		named("adminToken", text(&d.admin)),
		named("oidc", at(&d.oidc.line, strict{d.oidc.keys()})),
		named("allowedOrigins", texts(&d.origins)),
		named("tls", strict{d.tlsKeys()}),
		named("publicUrl", text(&d.publicURL)),
		named("drainTimeout", scalar(&d.drain, parseDuration)),
		named("maxUserInstances", scalar(&d.users.MaxInstances, limit(0))),
		named("maxUserInstancesPerIdentity", scalar(&d.users.MaxPerIdentity, limit(0))),
	}
}

func (d *httpDraft) tlsKeys() section {
	return section{named("cert certFile certificate", text(&d.cert)), named("key keyFile", text(&d.key))}
}

func (d *tokenDraft) keys() section {
	return section{
		named("name", text(&d.name)),
		named("token", text(&d.token)),
		named("rateLimit", scalar(&d.rate, parseRate)),
		named("profile", restriction(&d.profile)),
		named("variables", variables(&d.variables)),
	}
}

func (d *oidcDraft) keys() section {
	return section{
		named("issuer", text(&d.issuer)),
		named("audience", text(&d.audience)),
		named("scopes", texts(&d.scopes)),
		named("rateLimit", scalar(&d.rate, parseRate)),
		named("profileClaim claim", restriction(&d.claim)),
		named("profiles", valueFunc(d.readProfiles)),
		named("subjects", valueFunc(d.readSubjects)),
	}
}

// at records the line of a value as it is read. A line of 0 therefore means that the key is absent.
func at(line *int, v value) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		*line = n.Line
		return v.read(p, n)
	}
}

// restriction reads the text of a key whose absence grants everything. It refuses a blank one, which may be a mistake.
func restriction(to *template) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		if err := text(to).read(p, n); err != nil || to.text != "" {
			return err
		}
		return errors.New("is empty; give it a value, or remove the key to grant everything")
	}
}

func (d *httpDraft) readTokens(p *parser, n *yaml.Node) error {
	d.guarded = true
	if n.Kind != yaml.SequenceNode && !isNull(n) {
		return errors.New("must be a list of {name, token, profile}")
	}
	for _, item := range n.Content {
		token := &tokenDraft{line: item.Line}
		p.read("token", item, strict{token.keys()})
		d.tokens = append(d.tokens, token)
	}
	return nil
}

func (d *oidcDraft) readProfiles(p *parser, n *yaml.Node) error {
	d.profiles = []pair{}
	entries, err := p.entries(n)
	for _, e := range entries {
		mapped := pair{name: e.name, value: template{line: e.line}}
		p.read(e.name, e.value, text(&mapped.value))
		d.profiles = append(d.profiles, mapped)
	}
	return err
}
