package downstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"patchbay/internal/config/origin"
	"patchbay/internal/downstream/oauth"
)

const (
	postTimeout = 30 * time.Second
	// maxOwnSends is how often one of patchbay's own messages is offered to a server that leaves it unprocessed.
	maxOwnSends = 4
)

// Remote is where a server listens.
type Remote struct {
	URL     string
	Headers map[string]string
	Account *oauth.Account // nil if patchbay does not log in to it
}

// An endpoint makes the HTTP requests of one connection.
type endpoint struct {
	client     *http.Client
	pool       *http.Transport
	pause      *Pause
	configured *url.URL
	current    atomic.Pointer[url.URL] // where the handshake's redirects led
	headers    map[string]string
	account    *oauth.Account
}

func newEndpoint(remote Remote, pause *Pause) (*endpoint, error) {
	configured, err := url.Parse(remote.URL)
	if err != nil {
		return nil, errors.New("has a url that cannot be parsed")
	}
	transport, err := newSingleSend()
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Transport:     keepCookies(gzipDecoder{transport}),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	e := &endpoint{
		client: client, pool: transport.pool, pause: pause,
		configured: configured, headers: remote.Headers, account: remote.Account,
	}
	e.current.Store(configured)
	return e, nil
}

// do sends one request, once and now. The extra headers win over configured ones.
func (e *endpoint) do(
	ctx context.Context, verb string, target *url.URL, extra http.Header, body *payload,
) (*http.Response, error) {
	header, err := e.header(ctx, target)
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: verb, URL: target, Header: header}
	maps.Copy(request.Header, extra)
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Body, request.ContentLength = body.open()
	}
	response, err := e.client.Do(request.WithContext(ctx))
	return response, withoutURL(err)
}

// withoutURL strips the URL that an http.Client adds to its errors, since that may hold a key.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// doWithRetry is do for a request that the connection depends on. If the server leaves the request unprocessed,
// refuses a token that is then renewed, or asks for a short pause, one of patchbay's own messages is sent again.
// Whether a client's call is sent again is for the delivery rule to say.
func (e *endpoint) doWithRetry(
	ctx context.Context, verb string, target *url.URL, extra http.Header, body *payload,
) (*http.Response, error) {
	isCall := body != nil && body.isCall
	hadNewToken := false
	latest := latestSend(ctx, body)
	for sends := 1; ; sends++ {
		if err := e.pause.Wait(ctx, latest); err != nil {
			return nil, err
		}
		mayRepeat := !isCall && sends < maxOwnSends
		response, err := e.do(ctx, verb, target, extra, body)
		if err == nil {
			if e.notePause(response, latest) && mayRepeat {
				response.Body.Close()
				continue
			}
			if isCall && response.StatusCode == http.StatusUnauthorized {
				body.markNotRun() // at once, since the call may be given up during the renewal
			}
			err = e.review(ctx, target, response)
			if err == nil {
				return response, nil
			}
			response.Body.Close()
		}
		unprocessed := errors.Is(err, errUnprocessed)
		newToken := errors.Is(err, oauth.ErrRenewed) && !hadNewToken
		if mayRepeat && (unprocessed || newToken) {
			hadNewToken = hadNewToken || newToken
			continue
		}
		if isCall && (unprocessed || Denied(err)) {
			body.markNotRun()
		}
		return nil, err
	}
}

// followRedirects is doWithRetry for a handshake, which may be repeated: it follows redirects and keeps where they led.
func (e *endpoint) followRedirects(
	ctx context.Context, verb string, extra http.Header, body *payload,
) (*http.Response, error) {
	target := e.current.Load()
	for range origin.MaxRedirects {
		response, err := e.doWithRetry(ctx, verb, target, extra, body)
		if err != nil {
			return nil, err
		}
		next, err := response.Location()
		if !isRedirect(response) || err != nil {
			e.current.Store(target)
			return response, nil
		}
		response.Body.Close()
		if target.Scheme == "https" && next.Scheme != "https" {
			return nil, errors.New("redirects from https to plain http")
		}
		target = next
	}
	return nil, fmt.Errorf("redirects more than %d times", origin.MaxRedirects)
}
