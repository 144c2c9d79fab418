package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"patchbay/internal/state"
)

// renewalLead is how long before its expiry a token is renewed, unless that is more than half its life.
const renewalLead = time.Minute

// A refusalError says that the issuer has refused a request, as opposed to a failure that may pass.
type refusalError struct{ code, description, advice string }

func (r *refusalError) Error() string {
	answer := fmt.Sprintf("the issuer answered %.100s: %.300s", r.code, r.description)
	return strings.TrimSuffix(answer, ": ") + r.advice
}

// withAdvice adds to a refusal the settings that may get past it.
func (a *Account) withAdvice(err error) error {
	refusal, refused := errors.AsType[*refusalError](err)
	if !refused {
		return err
	}
	malformed := refusal.code == "invalid_request"
	if !a.NoResource && (malformed || refusal.code == "invalid_target" || refusal.code == "invalid_resource") {
		refusal.advice += "; if it does not take the resource parameter, set oauth.resource: false"
	}
	if malformed {
		refusal.advice += "; if it wants another parameter, give that under oauth.params"
	}
	return err
}

func (a *Account) canRenew(r record) bool { return a.Machine || r.RefreshToken != "" }

// renew returns a new access token. Many issuers take a refresh token once, and end the login if it
// comes again. So only the first caller to get the lock asks the issuer, and the others use what it saved.
func (a *Account) renew(ctx context.Context, stale record) (token string, err error) {
	if !a.canRenew(stale) {
		return stale.AccessToken, nil
	}
	err = a.file.withLock(ctx, func() error {
		r, err := a.loadLocked()
		renewedMeanwhile := r.AccessToken != stale.AccessToken || !r.RenewAt.Equal(stale.RenewAt)
		switch {
		case err != nil || renewedMeanwhile:
		case a.Machine:
			err = a.renewAsMachineLocked(ctx, &r)
		case r.spent:
			need := a.needsLogin("its newest tokens were not saved; if the disk is full, making room may be enough")
			need.Unsaved = true
			err = need
		case r.RefreshToken != "":
			err = a.refreshLocked(ctx, &r)
		}
		token = r.AccessToken
		return err
	})
	if refusal, refused := errors.AsType[*refusalError](err); refused {
		return "", a.needsLogin(refusal.Error())
	}
	if _, needsLogin := errors.AsType[*LoginError](err); err != nil && !needsLogin {
		return "", fmt.Errorf("has no usable token for now: %w", err)
	}
	return token, err
}

// refreshLocked gets new tokens into r, and keeps it.
func (a *Account) refreshLocked(ctx context.Context, r *record) error {
	sent := r.RefreshToken
	_ = state.Reserve(a.file.path(), minReserve) // the last save may have found no room for it
	mark, unmark, err := a.file.prepareMarkLocked()
	if err != nil {
		return err
	}
	// A process that is killed while the file is marked costs the login. So the mark waits
	// for the connection, and with an issuer that has always kept the token, for the answer.
	if r.Rotation != neverRotated {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { mark() }})
	}
	// Once sent, the refresh token may be spent, and only the answer holds the next one.
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {sent}}
	err = a.requestTokens(context.WithoutCancel(ctx), r, form, nil)
	if refusal, refused := errors.AsType[*refusalError](err); refused && refusal.code == "invalid_grant" {
		r.RefreshToken = ""
	}
	if r.RefreshToken == sent {
		unmark()
		if err != nil {
			return err
		}
		r.Rotation = cmp.Or(r.Rotation, neverRotated)
	} else {
		mark()
		r.Rotation = hasRotated
	}
	a.file.keepLocked(*r)
	return err
}

// renewAsMachineLocked gets a new token into r, and keeps it.
func (a *Account) renewAsMachineLocked(ctx context.Context, r *record) (err error) {
	if r.TokenURL == "" {
		*r, err = a.loginAsMachine(ctx, *r)
	} else {
		err = a.requestTokens(ctx, r, url.Values{}, union(r.Scopes, a.Scopes))
	}
	if err == nil {
		a.file.keepLocked(*r)
	}
	return err
}

// requestTokens asks for tokens, by the client credentials grant unless form names another.
// Package clientcredentials is used for all grants, because oauth2.Config cannot send a resource with a refresh.
func (a *Account) requestTokens(ctx context.Context, r *record, form url.Values, scopes []string) error {
	maps.Copy(form, a.grantParams(*r))
	grant := clientcredentials.Config{
		ClientID:       r.Client.ID,
		ClientSecret:   a.secret(r.Client),
		TokenURL:       r.TokenURL,
		Scopes:         scopes,
		EndpointParams: form,
		AuthStyle:      oauth2.AuthStyleInParams, // left to detect it, the library would send a grant twice
	}
	if r.Client.BasicAuth {
		grant.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, httpClient))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return a.withAdvice(issuerError(answer))
	}
	if err != nil {
		return err
	}
	r.RefreshToken = token.RefreshToken // the library keeps one that is not replaced
	if strings.ContainsFunc(token.AccessToken, func(c rune) bool { return c < ' ' || c > '~' }) {
		return errors.New("the issuer gave a token that cannot go in a header")
	}
	r.AccessToken = token.AccessToken
	r.ExpiresAt, r.RenewAt = token.Expiry, token.Expiry
	if !token.Expiry.IsZero() {
		r.RenewAt = token.Expiry.Add(-min(renewalLead, time.Until(token.Expiry)/2))
	}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		r.Scopes = strings.Fields(granted)
	}
	return nil
}

// configuredParams returns the parameters that the config adds to each request about a token.
func (a *Account) configuredParams() url.Values {
	params := url.Values{}
	for name, value := range a.Params {
		params.Set(name, value)
	}
	return params
}

// grantParams returns the parameters that the login page and every grant get, beside their own.
func (a *Account) grantParams(r record) url.Values {
	params := a.configuredParams()
	if !a.NoResource {
		params.Set("resource", r.Resource)
	}
	return params
}

func issuerError(answer *oauth2.RetrieveError) error {
	status, code := answer.Response.StatusCode, answer.ErrorCode
	temporaryCode := code == "server_error" || code == "temporarily_unavailable"
	temporaryStatus := status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	if code == "" || temporaryCode || temporaryStatus {
		return statusError(status)
	}
	return &refusalError{code: code, description: answer.ErrorDescription}
}

func statusError(status int) error {
	return fmt.Errorf("the issuer answered HTTP %d %s", status, http.StatusText(status))
}

func (a *Account) secret(c client) string {
	if c.Configured {
		return a.ClientSecret
	}
	return c.Secret
}
