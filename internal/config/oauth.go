package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"patchbay/internal/lazy"
)

// OAuth is how to log in to a remote server. With the zero value, all of it is discovered.
type OAuth struct {
	Off               bool
	Machine           bool // the grant is client_credentials, which needs no person
	ClientID          string
	ClientSecret      string
	ClientMetadataURL string
	RedirectURL       string // "" for any free port
	Scopes            []string

	// These get past an issuer that departs from the specification.
	// Each is omitted when empty, since saved catalogs are found by a digest of the JSON.
	AssumePKCE bool              `json:",omitzero"`  // it supports S256, though it does not list that
	Issuer     string            `json:",omitzero"`  // another name that its metadata may give it
	NoResource bool              `json:",omitzero"`  // it refuses the resource parameter
	Params     map[string]string `json:",omitempty"` // more parameters, none of which patchbay sets itself
}

// An oauthDraft is OAuth before variables are expanded.
type oauthDraft struct {
	line                                       int
	off, machine                               bool
	id, secret, metadataURL, port, redirectURL template
	scopes                                     []template
	assumePKCE, noResource                     bool
	issuer                                     template
	params                                     pairs
}

var grants = enum[bool]{{"authorization_code code", false}, {"client_credentials", true}}

var pkceMethods = enum[bool]{{"S256", true}}

var paramName = lazy.Regexp(`^[\w.:\[\]-]+$`)

// ownParams are the parameters that patchbay sets, and those that would override them or change how the answer comes.
var ownParams = strings.Fields(`state redirect_uri code_challenge code_challenge_method code_verifier code
	client_id client_secret response_type grant_type scope resource refresh_token token token_type_hint
	request request_uri response_mode`)

// read takes a mapping, or one word for on or off.
func (o *oauthDraft) read(p *parser, n *yaml.Node) error {
	if isNull(n) {
		return nil
	}
	o.line, o.off = n.Line, false
	if n.Kind == yaml.ScalarNode {
		on, err := booleans.parse(n.Value)
		if err != nil && n.Value != "oauth" {
			// Under auth, other clients name schemes that need no setting here, such as bearer.
			p.warnf(n.Line, "oauth is true, false or a mapping with keys such as clientId; this value is ignored")
		}
		o.off = err == nil && !on
		return nil
	}
	return o.keys().read(p, n)
}

func (o *oauthDraft) keys() section {
	return section{
		named("clientId client_id CLIENT_ID", text(&o.id)),
		named("clientSecret client_secret CLIENT_SECRET", text(&o.secret)),
		named("scopes scope", valueFunc(o.readScopes)),
		named("callbackPort callback_port", text(&o.port)),
		named("redirectUri redirect_uri redirectUrl", text(&o.redirectURL)),
		named("clientMetadataUrl client_metadata_url", text(&o.metadataURL)),
		named("grant grantType grant_type", scalar(&o.machine, grants.parse)),
		named("enabled", scalar(&o.off, parseNegated)),
		named("pkce", orWarning("oauth pkce", scalar(&o.assumePKCE, pkceMethods.parse))).addedLater(),
		named("issuer", text(&o.issuer)).addedLater(),
		named("resource", orWarning("oauth resource", scalar(&o.noResource, parseNegated))).addedLater(),
		named("params", overlay(&o.params, "parameter", paramName, strings.ToLower)).addedLater(),
	}
}

func parseNegated(s string) (bool, error) {
	on, err := booleans.parse(s)
	return err == nil && !on, err
}

// orWarning ignores a value that v refuses. It is for a key to which other clients give other values.
func orWarning(label string, v value) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		if err := v.read(p, n); err != nil {
			p.warnf(n.Line, "%s %v; this value is ignored", label, err)
		}
		return nil
	}
}

// readScopes takes a list, or the one string that OAuth itself uses.
func (o *oauthDraft) readScopes(p *parser, n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode {
		return texts(&o.scopes)(p, n)
	}
	o.scopes = make([]template, 1)
	return text(&o.scopes[0])(p, n)
}

// A checkedExpander expands a template, and reports under label a value that fails the check.
type checkedExpander func(label string, t template, check func(string) error) string

// resolve expands and checks each value.
func (o oauthDraft) resolve(x *expander, checked checkedExpander) OAuth {
	if o.off {
		return OAuth{Off: true}
	}
	value := func(key string, t template, check func(string) error) string {
		return checked("oauth "+key, t, func(s string) error {
			if s == "" {
				return nil
			}
			return check(s)
		})
	}
	resolved := OAuth{
		Machine:           o.machine,
		ClientID:          value("clientId", o.id, checkHeaderValue),
		ClientSecret:      value("clientSecret", o.secret, checkHeaderValue),
		ClientMetadataURL: value("clientMetadataUrl", o.metadataURL, checkMetadataURL),
		RedirectURL:       value("redirectUri", o.redirectURL, checkRedirectURL),
		AssumePKCE:        o.assumePKCE,
		Issuer:            value("issuer", o.issuer, checkHeaderValue),
		NoResource:        o.noResource,
		Params:            o.resolveParams(checked),
	}
	port := value("callbackPort", o.port, checkPort)
	for _, scopes := range o.scopes {
		list, _ := x.expand(scopes.text)
		names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		resolved.Scopes = slices.Concat(resolved.Scopes, names)
	}
	checked("oauth", template{line: o.line}, func(string) error { return o.validate() })
	if port != "" {
		resolved.RedirectURL = fmt.Sprintf("http://localhost:%s/callback", port)
	}
	x.secrets.add(resolved.ClientSecret)
	return resolved
}

func (o oauthDraft) resolveParams(checked checkedExpander) map[string]string {
	if len(o.params) == 0 {
		return nil
	}
	params := map[string]string{}
	for _, param := range o.params.sorted() {
		label := "oauth params " + param.name
		// The name is checked without the value, which may hold a variable that is not set.
		checked(label, template{line: param.value.line}, func(string) error { return checkParamName(param.name) })
		params[param.name] = checked(label, param.value, checkHeaderValue)
	}
	return params
}

func checkParamName(name string) error {
	if slices.Contains(ownParams, strings.ToLower(name)) {
		return errors.New("cannot be set, since patchbay decides it")
	}
	return nil
}

func (o oauthDraft) validate() error {
	switch {
	case o.machine && (o.id.text == "" || o.secret.text == ""):
		return errors.New("the grant client_credentials needs a clientId and a clientSecret")
	case o.secret.text != "" && o.id.text == "":
		return errors.New("a clientSecret needs a clientId")
	case o.port.text != "" && o.redirectURL.text != "":
		return errors.New("has both a callbackPort and a redirectUri; keep one")
	}
	return nil
}

func checkPort(s string) error {
	if port, err := strconv.ParseUint(s, 10, 16); err != nil || port == 0 {
		return errors.New("must be a port, from 1 to 65535")
	}
	return nil
}

func checkMetadataURL(s string) error {
	if u, err := url.Parse(s); err != nil || u.Scheme != "https" || u.Host == "" || len(u.Path) < 2 {
		return errors.New("must be an https URL with a path, such as https://example.com/patchbay.json")
	}
	return nil
}

func checkRedirectURL(s string) error {
	u, err := url.Parse(s)
	loopback := []string{"localhost", "127.0.0.1", "::1"}
	if err != nil || u.Scheme != "http" || !slices.Contains(loopback, u.Hostname()) || checkPort(u.Port()) != nil {
		return errors.New("must be a loopback address with a port, such as http://localhost:7777/callback")
	}
	return nil
}
