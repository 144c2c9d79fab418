package downstream

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"patchbay/internal/config/origin"
)

// Denial is the error of a request that lacked a valid token. It has not run, and the connection is still good.
type Denial struct {
	Cause error

	// anonymous is set for a 401 to a request without a token, which may mean a lost session and not a login.
	anonymous *StatusError
}

func (d *Denial) Error() string { return d.Cause.Error() }
func (d *Denial) Unwrap() error { return d.Cause }

// Denied reports whether err is a Denial.
func Denied(err error) bool {
	_, denied := errors.AsType[*Denial](err)
	return denied
}

// header returns the configured headers and the login's token.
// Both are credentials, so only the configured origin gets them.
func (e *endpoint) header(ctx context.Context, target *url.URL) (http.Header, error) {
	h := http.Header{"User-Agent": {"patchbay"}, "Accept-Encoding": {"gzip"}}
	if !origin.Same(target, e.configured) {
		return h, nil
	}
	for name, value := range e.headers {
		h.Set(name, value)
	}
	if e.account == nil {
		return h, nil
	}
	token, err := e.account.Token(ctx)
	if err != nil {
		return nil, &Denial{Cause: err}
	}
	if token != "" {
		h.Set("Authorization", "Bearer "+token)
	}
	return h, nil
}

// review returns a Denial if a response from target refuses the login.
func (e *endpoint) review(ctx context.Context, target *url.URL, response *http.Response) error {
	if e.account == nil || !origin.Same(target, e.configured) {
		return nil
	}
	err := e.account.Review(ctx, response)
	if err == nil {
		return nil
	}
	denial := &Denial{Cause: err}
	if response.StatusCode == http.StatusUnauthorized && response.Request.Header.Get("Authorization") == "" {
		denial.anonymous = statusOf(response)
	}
	return denial
}
