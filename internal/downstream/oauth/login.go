package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"patchbay/internal/config/origin"
)

// The ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// offlineScope asks an OpenID provider for a refresh token.
const offlineScope = "offline_access"

var errNoPKCE = errors.New("the issuer does not list PKCE with S256; if it supports that anyway, set oauth.pkce: S256")

// Login makes a new login and saves it. The one before stays as it is until then.
func (a *Account) Login(ctx context.Context, person Person) error {
	if err := a.file.checkReplaceable(); err != nil {
		return err
	}
	before, _ := a.load() // a damaged one is replaced
	keep := func(r record) error {
		r.ID = rand.Text()
		return a.file.withLock(ctx, func() error { return a.file.saveLocked(r) })
	}
	if !a.Machine {
		return a.loginAsPerson(ctx, before, person, keep)
	}
	r, err := a.loginAsMachine(ctx, before)
	if err != nil {
		return err
	}
	return keep(r)
}

func (a *Account) loginAsMachine(ctx context.Context, before record) (record, error) {
	issuer, r, err := a.discover(ctx, before)
	if err != nil {
		return r, err
	}
	r.ID, r.Client = before.ID, a.configuredClient(issuer)
	err = a.requestTokens(ctx, &r, url.Values{}, r.Scopes)
	return r, err
}

func (a *Account) loginAsPerson(ctx context.Context, before record, person Person, keep func(record) error) error {
	redirect, err := listen(a.RedirectURL)
	if err != nil {
		return err
	}
	defer redirect.listener.Close()
	asked, err := a.authorize(ctx, before, redirect.url.String(), redirect.state)
	if err != nil {
		return err
	}
	return redirect.await(ctx, person, asked.Page, func(answer url.Values) error {
		if err := a.redeem(ctx, &asked, answer); err != nil {
			return err
		}
		if asked.Login.RefreshToken == "" && !asked.Login.ExpiresAt.IsZero() {
			person.Warn("the issuer gave no refresh token, so this login will expire; some give one only for a " +
				"parameter under oauth.params, such as prompt: consent or access_type: offline")
		}
		return keep(asked.Login)
	})
}

// An authorization is a request for a person's consent, with all that it takes to turn the answer into tokens.
type authorization struct {
	Page        string `json:"page"` // where the person consents
	RedirectURL string `json:"redirectUrl"`
	Verifier    string `json:"verifier"`
	NamesIssuer bool   `json:"namesIssuer,omitzero"` // the issuer has promised to name itself in the answer
	Login       record `json:"login"`                // without tokens, until the answer has come
}

// authorize finds the issuer and a client, and returns what to ask the person.
func (a *Account) authorize(ctx context.Context, before record, redirectURL, state string) (authorization, error) {
	issuer, r, err := a.discover(ctx, before)
	if err != nil {
		return authorization{}, err
	}
	if err := checkAddress(issuer.AuthorizationEndpoint); err != nil {
		return authorization{}, fmt.Errorf("the issuer's login page is refused: %w", err)
	}
	if !a.AssumePKCE && !slices.Contains(issuer.CodeChallengeMethodsSupported, "S256") {
		return authorization{}, errNoPKCE
	}
	// By itself this scope would replace the issuer's default ones. prompt=consent is not sent with it,
	// since that stops a login where only an administrator may consent, as at many Microsoft Entra tenants.
	if len(r.Scopes) > 0 && slices.Contains(issuer.ScopesSupported, offlineScope) {
		r.Scopes = union(r.Scopes, []string{offlineScope})
	}
	if r.Client, err = a.chooseClient(ctx, issuer, redirectURL, r.Scopes); err != nil {
		return authorization{}, err
	}

	verifier := oauth2.GenerateVerifier()
	page := oauth2.Config{
		ClientID:    r.Client.ID,
		RedirectURL: redirectURL,
		Scopes:      r.Scopes,
		Endpoint:    oauth2.Endpoint{AuthURL: issuer.AuthorizationEndpoint},
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	for name, values := range a.grantParams(r) {
		options = append(options, oauth2.SetAuthURLParam(name, values[0]))
	}
	return authorization{
		Page: page.AuthCodeURL(state, options...), RedirectURL: redirectURL, Verifier: verifier,
		NamesIssuer: issuer.AuthorizationResponseIssParameterSupported, Login: r,
	}, nil
}

// redeem exchanges the code in the issuer's answer for tokens, and puts them in asked.Login.
func (a *Account) redeem(ctx context.Context, asked *authorization, answer url.Values) error {
	if err := asked.check(answer); err != nil {
		return a.withAdvice(err)
	}
	form := url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {answer.Get("code")},
		"code_verifier": {asked.Verifier},
		"redirect_uri":  {asked.RedirectURL},
	}
	return a.requestTokens(ctx, &asked.Login, form, nil)
}

// check looks at the issuer first, as RFC 9207 has it: not even an error from another one may be shown.
func (asked *authorization) check(answer url.Values) error {
	issuer := asked.Login.Issuer
	switch mustNameIssuer := answer.Has("iss") || asked.NamesIssuer; {
	case mustNameIssuer && !slices.Equal(answer["iss"], []string{issuer}):
		return fmt.Errorf("the answer does not name the issuer that was asked, %q", issuer)
	case answer.Has("error"):
		return &refusalError{code: answer.Get("error"), description: answer.Get("error_description")}
	case answer.Get("code") == "":
		return errors.New("the issuer's answer holds no code")
	}
	return nil
}

// chooseClient follows the specification's order. Each login registers anew, because
// its port differs, and because an issuer that has dropped a client tells only the browser.
func (a *Account) chooseClient(
	ctx context.Context, issuer *oauthex.AuthServerMeta, redirectURL string, scopes []string,
) (client, error) {
	switch {
	case a.ClientID != "":
		return a.configuredClient(issuer), nil
	case a.ClientMetadataURL != "" && issuer.ClientIDMetadataDocumentSupported:
		return client{ID: a.ClientMetadataURL}, nil
	case issuer.RegistrationEndpoint == "" && !a.file.identity.IsOperator():
		return client{}, fmt.Errorf("the issuer registers no clients by itself; the operator must register one there, "+
			"with the redirect %s, and give its clientId under oauth", redirectURL)
	case issuer.RegistrationEndpoint == "":
		return client{}, errors.New("the issuer registers no clients by itself; register one there, " +
			"with the redirect http://localhost:PORT/callback, and give its clientId and callbackPort under oauth")
	}
	return a.register(ctx, issuer, redirectURL, scopes)
}

// register has the issuer make a new client.
func (a *Account) register(
	ctx context.Context, issuer *oauthex.AuthServerMeta, redirectURL string, scopes []string,
) (client, error) {
	method := preferredAuthMethod(issuer, authNone, authBasic, authPost)
	registered, err := oauthex.RegisterClient(ctx, issuer.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              "patchbay",
		ApplicationType:         applicationType(redirectURL),
		RedirectURIs:            []string{redirectURL},
		Scope:                   strings.Join(scopes, " "),
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: method,
	}, httpClient)
	if err != nil {
		return client{}, fmt.Errorf("cannot register with the issuer, "+
			"so it may need a clientId under oauth: %.500s", err.Error())
	}
	a.file.redactor.Replace(a.file.registrationSource(), registered.ClientSecret)
	method = cmp.Or(registered.TokenEndpointAuthMethod, method)
	if method == authNone || registered.ClientSecret == "" {
		return client{ID: registered.ClientID}, nil
	}
	return client{ID: registered.ClientID, Secret: registered.ClientSecret, BasicAuth: method == authBasic}, nil
}

// applicationType follows the redirect, since an OpenID provider allows plain HTTP on loopback
// only to a native client, and HTTPS on loopback only to a web client.
func applicationType(redirectURL string) string {
	if u, err := url.Parse(redirectURL); err == nil && u.Scheme == "http" && origin.IsLoopback(u.Hostname()) {
		return "native"
	}
	return "web"
}

func (a *Account) configuredClient(issuer *oauthex.AuthServerMeta) client {
	basicAuth := a.ClientSecret != "" && preferredAuthMethod(issuer, authBasic, authPost) == authBasic
	return client{ID: a.ClientID, Configured: true, BasicAuth: basicAuth}
}

// preferredAuthMethod returns the first of the methods that the issuer supports, or else the first.
func preferredAuthMethod(issuer *oauthex.AuthServerMeta, methods ...string) string {
	for _, method := range methods {
		if slices.Contains(issuer.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return methods[0]
}
