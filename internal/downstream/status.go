package downstream

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"time"

	"patchbay/internal/wire"
)

// A StatusError quotes a JSON-RPC error's message, or any other body, only up to these lengths.
const (
	maxQuotedMessage = 64 << 10
	maxQuotedBody    = 300
)

// htmlDetail is the Detail of a StatusError whose body is a web page.
const htmlDetail = "an HTML page, where JSON was expected"

// StatusError is an HTTP answer that holds no JSON-RPC response to pass on.
type StatusError struct {
	Code   int
	Detail string

	challenged bool      // it has a WWW-Authenticate header
	retryAt    time.Time // what its Retry-After says
}

func statusOf(response *http.Response) *StatusError {
	challenged := response.Header.Get("WWW-Authenticate") != ""
	return &StatusError{Code: response.StatusCode, challenged: challenged, retryAt: retryTime(response)}
}

// AboutLogin reports whether the server, or a proxy on the way, wants other credentials.
func (e *StatusError) AboutLogin() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusProxyAuthRequired ||
		e.Code == http.StatusForbidden && e.challenged
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("answered HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

func isSuccess(response *http.Response) bool  { return response.StatusCode/100 == 2 }
func isRedirect(response *http.Response) bool { return response.StatusCode/100 == 3 }

func mediaType(response *http.Response) string {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind
}

func opensEventStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && mediaType(response) == eventStream
}

// readRefusal reads a response that is no success, up to limit bytes.
// It returns the JSON-RPC error in it, if there is one.
func readRefusal(response *http.Response, limit int) (wire.Message, *StatusError) {
	status := statusOf(response)
	body, err := wire.ReadAll(response.Body, limit, func(head *wire.Fault) error { return head })
	m, fault := wire.ParseFromServer(body)
	if fault == nil && m.Error != nil {
		if message := wire.DecodeError(m.Error).Message; len(message) <= maxQuotedMessage {
			status.Detail = message
		}
		return m, status
	}
	tooLarge, isTooLarge := errors.AsType[*wire.Fault](err)
	body = bytes.TrimSpace(body)
	switch {
	case isTooLarge:
		status.Detail = tooLarge.Error()
	case mediaType(response) == "text/html":
		status.Detail = htmlDetail
	case len(body) <= maxQuotedBody:
		status.Detail = string(body)
	}
	return wire.Message{}, status
}
