package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

// ErrNotRevoked marks the error of a logout whose tokens are forgotten, but may still work.
var ErrNotRevoked = errors.New("the tokens are not revoked")

// Logout forgets the login and has its issuer revoke the tokens. It reports whether there was one.
func (a *Account) Logout(ctx context.Context) (bool, error) {
	var r record
	var fromNewerRelease bool
	err := a.file.withLock(ctx, func() error {
		r, _ = a.file.loadLocked() // a damaged one goes too
		fromNewerRelease = a.file.isFromNewerRelease()
		a.store.removePending(a.pendingPath())
		return a.file.removeLocked()
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return true, err
	case fromNewerRelease:
		return true, fmt.Errorf("%w: the login was from a newer patchbay", ErrNotRevoked)
	case r.AccessToken == "":
		return true, nil
	case r.RevocationURL == "":
		return true, fmt.Errorf("%w: the issuer offers no way to", ErrNotRevoked)
	}
	if r.RefreshToken == "" {
		err = a.revoke(ctx, r, "access_token", r.AccessToken)
	} else if err = a.revoke(ctx, r, "refresh_token", r.RefreshToken); err == nil {
		_ = a.revoke(ctx, r, "access_token", r.AccessToken) // RFC 7009 lets an issuer refuse this kind
	}
	if err == nil && r.spent {
		err = errors.New("the newest ones were not saved")
	}
	if err != nil {
		return true, fmt.Errorf("%w: %w", ErrNotRevoked, err)
	}
	return true, nil
}

func (a *Account) revoke(ctx context.Context, r record, kind, token string) error {
	form := url.Values{"token": {token}, "token_type_hint": {kind}, "client_id": {r.Client.ID}}
	maps.Copy(form, a.configuredParams())
	secret := a.secret(r.Client)
	if secret != "" && !r.Client.BasicAuth {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if r.Client.BasicAuth {
		request.SetBasicAuth(url.QueryEscape(r.Client.ID), url.QueryEscape(secret))
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return statusError(response.StatusCode)
	}
	return nil
}
