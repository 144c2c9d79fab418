// Package oauthtest has a strict OAuth issuer for tests, and the guard of a server that trusts it.
package oauthtest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"patchbay/internal/mcptest"
)

// The client that is registered from the start.
const (
	ClientID     = "known client"
	ClientSecret = "known secret+"
)

// Issuer grants whatever is asked. It takes each refresh token once, and ends every login if one comes again.
type Issuer struct {
	URL string
	// Requests has the form of each request to /authorize, /token and /revoke, with its path under "path".
	Requests mcptest.Log[url.Values]

	mu      sync.Mutex
	script  Script
	codes   map[string]url.Values
	access  map[string]string // the scopes of each token
	refresh map[string]string
	owners  map[string]string // the account of each token that was ever issued
}

// Script is how a test changes the behaviour of an Issuer and its guard.
type Script struct {
	Lifetime         int            // of new access tokens, in seconds
	Metadata         mcptest.Object // laid over the issuer's
	ResourceMetadata mcptest.Object
	// OnToken sees each token request first, and reports whether it has answered.
	OnToken func(http.ResponseWriter) bool
}

// NewIssuer starts an issuer on loopback.
func NewIssuer(t testing.TB) *Issuer {
	i := &Issuer{
		script:  Script{Lifetime: 3600},
		codes:   map[string]url.Values{},
		access:  map[string]string{},
		refresh: map[string]string{},
		owners:  map[string]string{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/oauth-authorization-server", i.describe)
	mux.HandleFunc("POST /register", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusCreated, mcptest.Object{"client_id": "registered"})
	})
	mux.HandleFunc("GET /authorize", i.recorded(i.authorize))
	mux.HandleFunc("POST /revoke", i.recorded(func(_ http.ResponseWriter, r *http.Request) {
		delete(i.access, r.Form.Get("token"))
		delete(i.refresh, r.Form.Get("token"))
	}))
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if hook := i.current().OnToken; hook == nil || !hook(w) {
			i.recorded(i.token)(w, r)
		}
	})
	site := mcptest.NewSite(t, mux)
	site.Start()
	i.URL = site.URL
	return i
}

// Bend edits the script.
func (i *Issuer) Bend(edit func(*Script)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	edit(&i.script)
}

// ExpireTokens makes the guard refuse every access token so far.
func (i *Issuer) ExpireTokens() { i.Bend(func(*Script) { clear(i.access) }) }

// EndLogins revokes every token so far.
func (i *Issuer) EndLogins() {
	i.Bend(func(*Script) {
		clear(i.access)
		clear(i.refresh)
	})
}

// AccountOf returns the account whose token a request bears: the parameter "account" of its visit to /authorize.
func (i *Issuer) AccountOf(header http.Header) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.owners[strings.TrimPrefix(header.Get("Authorization"), "Bearer ")]
}

// Seen returns the requests so far whose form has a value.
func (i *Issuer) Seen(key, value string) []url.Values {
	return i.Requests.Filter(func(form url.Values) bool { return form.Get(key) == value })
}

func (i *Issuer) current() Script {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.script
}

func (i *Issuer) recorded(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		r.Form.Set("path", r.URL.Path)
		i.Requests.Add(r.Form)
		i.mu.Lock()
		defer i.mu.Unlock()
		handle(w, r)
	}
}

func (i *Issuer) describe(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, mcptest.Object{
		"issuer": i.URL, "authorization_endpoint": i.URL + "/authorize", "token_endpoint": i.URL + "/token",
		"registration_endpoint": i.URL + "/register", "revocation_endpoint": i.URL + "/revoke",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
	}.With(i.current().Metadata))
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	code := rand.Text()
	i.codes[code] = r.Form
	answer := url.Values{"code": {code}, "state": r.Form["state"], "iss": {i.URL}}
	http.Redirect(w, r, r.Form.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

func (i *Issuer) token(w http.ResponseWriter, r *http.Request) {
	scopes, granted := r.Form.Get("scope"), false
	account := i.owners[r.Form.Get("refresh_token")]
	id, secret, _ := r.BasicAuth()
	known := id == url.QueryEscape(ClientID) && secret == url.QueryEscape(ClientSecret)
	if !known && r.Form.Get("client_id") != "registered" {
		reply(w, http.StatusUnauthorized, mcptest.Object{"error": "invalid_client"})
		return
	}
	answer := mcptest.Object{"token_type": "bearer", "expires_in": i.script.Lifetime}
	switch r.Form.Get("grant_type") {
	case "client_credentials":
		granted = known
	case "authorization_code":
		asked := i.codes[r.Form.Get("code")]
		proof := sha256.Sum256([]byte(r.Form.Get("code_verifier")))
		delete(i.codes, r.Form.Get("code"))
		scopes, account = asked.Get("scope"), asked.Get("account")
		granted = asked.Get("code_challenge") == base64.RawURLEncoding.EncodeToString(proof[:]) &&
			asked.Get("redirect_uri") == r.Form.Get("redirect_uri")
	case "refresh_token":
		scopes, granted = i.refresh[r.Form.Get("refresh_token")]
		delete(i.refresh, r.Form.Get("refresh_token"))
		if !granted {
			clear(i.access)
			clear(i.refresh)
		}
	}
	if !granted {
		reply(w, http.StatusBadRequest, mcptest.Object{"error": "invalid_grant"})
		return
	}
	access := "access-" + rand.Text()
	answer["access_token"], answer["scope"] = access, scopes
	i.access[access], i.owners[access] = scopes, account
	if r.Form.Get("grant_type") != "client_credentials" {
		refresh := "refresh-" + rand.Text()
		answer["refresh_token"] = refresh
		i.refresh[refresh], i.owners[refresh] = scopes, account
	}
	reply(w, http.StatusOK, answer)
}

// Guard lets through to next the requests whose token has the scope "read".
// A modern call to the tool "edit" needs the scope "write" instead.
// It publishes the resource as its origin with a slash, which is not how any client would spell it.
func (i *Issuer) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		scopes, valid := i.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		i.mu.Unlock()
		needed := "read"
		if r.Header.Get("Mcp-Name") == "edit" {
			needed = "write"
		}
		challenge := fmt.Sprintf(`Bearer resource_metadata="http://%s/about", scope=%q`, r.Host, needed)
		switch {
		case r.URL.Path == "/about":
			about := mcptest.Object{"resource": "http://" + r.Host + "/", "authorization_servers": []string{i.URL}}
			reply(w, http.StatusOK, about.With(i.current().ResourceMetadata))
		case !valid:
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case !slices.Contains(strings.Fields(scopes), needed):
			w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// Agree visits the issuer's page as a person who agrees, and returns the address to which the browser is sent back.
func Agree(address string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	page, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	return page.Header.Get("Location"), page.Body.Close()
}

func reply(w http.ResponseWriter, status int, body mcptest.Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
