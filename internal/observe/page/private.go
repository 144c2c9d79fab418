package page

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"patchbay/internal/config/origin"
	"patchbay/internal/observe/redact"
)

const (
	maxFormSize  = 16 << 10
	wrongAddress = "This address is incomplete or out of date. 'patchbay ui' prints a new one each time it starts.\n" +
		"Open the whole address that it printed last, or run it again."
)

// ButtonPress is a button that a person has pressed.
type ButtonPress struct {
	Proxy  string // the ID of a Snapshot
	Action string // start, stop, restart, approve, deny or trust
	Server string
	ID     string // of a waiting call, or the Digest of a server's changes
}

// Private returns the page with its buttons and payloads, and its unguessable path. It answers only below that path.
// Another site can neither read it, by pointing its own name at loopback, nor post to it.
func Private(
	source Source, calls HistorySource, act func(context.Context, ButtonPress) error,
) (handler http.Handler, path string) {
	secret := rand.Text()
	path = "/" + secret + "/"
	index := &callIndex{source: calls}
	mux := routes(func(r *http.Request) view {
		v := newView(source(r.Context()), r.URL.Query())
		records, err := index.read(r.Context())
		v.Private = true
		v.Calls = newCallList(records, r.URL.Query())
		v.Calls.Problem = err
		return v
	})
	mux.Handle("GET /calls/{id}", serveCall(calls))
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
		press := ButtonPress{
			Proxy:  r.PostFormValue("proxy"),
			Action: r.PostFormValue("order"),
			Server: r.PostFormValue("server"),
			ID:     r.PostFormValue("id"),
		}
		if err := act(r.Context(), press); err != nil {
			http.Error(w, redact.Printable(err.Error()), http.StatusConflict)
			return
		}
		http.Redirect(w, r, path, http.StatusSeeOther)
	})
	return underSecretPath(secret, mux), path
}

// underSecretPath serves a handler under a secret first segment of the path, only on loopback and to its own origin.
func underSecretPath(secret string, handler http.Handler) http.Handler {
	guarded := http.NewCrossOriginProtection().Handler(http.StripPrefix("/"+secret, handler))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !origin.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the Host header does not name loopback", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 0:
			http.Error(w, wrongAddress, http.StatusNotFound)
		case r.URL.Path == "/"+secret:
			http.Redirect(w, r, "/"+secret+"/", http.StatusFound)
		default:
			guarded.ServeHTTP(w, r)
		}
	})
}
