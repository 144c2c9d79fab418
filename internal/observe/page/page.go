// Package page is the status page. It is rendered on the server, and a short script keeps it fresh.
package page

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"patchbay/internal/config/origin"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormSize = 16 << 10
)

//go:embed assets templates
var files embed.FS

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"brief": status.Brief, "plot": plotOf, "text": redact.Printable,
		"number": func(n int) string { return humanize.Comma(int64(n)) },
	}).ParseFS(files, "templates/*.html"))
})

// Source returns the running instances as they are now.
type Source func(context.Context) []Snapshot

// ButtonPress is a button that a person has pressed.
type ButtonPress struct {
	Proxy  string // the ID of a Snapshot
	Action string // start, stop, restart, approve, deny or trust
	Server string
	ID     string // of a waiting call, or the Digest of a server's changes
}

// ReadOnly returns the page without its buttons.
func ReadOnly(source Source) http.Handler { return routes(source, false) }

// Private returns the page with its buttons, and its unguessable path. It answers only below that path.
// Another site can neither read it, by pointing its own name at loopback, nor post to it.
func Private(source Source, act func(context.Context, ButtonPress) error) (handler http.Handler, path string) {
	mux := routes(source, true)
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
	secret := rand.Text()
	path = "/" + secret + "/"
	guarded := http.NewCrossOriginProtection().Handler(http.StripPrefix("/"+secret, mux))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !origin.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the Host header does not name loopback", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 0:
			http.Error(w, "open the address that patchbay ui printed", http.StatusNotFound)
		case r.URL.Path == "/"+secret:
			http.Redirect(w, r, path, http.StatusFound)
		default:
			guarded.ServeHTTP(w, r)
		}
	}), path
}

func routes(source Source, buttons bool) *http.ServeMux {
	mux := http.NewServeMux()
	get := func(pattern string, serve http.HandlerFunc) {
		mux.HandleFunc("GET /"+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", contentPolicy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Referrer-Policy", "same-origin")
			w.Header().Set("Cache-Control", "no-store")
			serve(w, r)
		})
	}
	// The types are spelled out because Windows takes them from a registry that often has them wrong.
	contentTypes := map[string]string{
		"page.css": "text/css; charset=utf-8",
		"page.js":  "text/javascript; charset=utf-8",
		"icon.svg": "image/svg+xml",
	}
	for name, kind := range contentTypes {
		get(name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", kind)
			http.ServeFileFS(w, r, files, "assets/"+name)
		})
	}
	get("{$}", func(w http.ResponseWriter, r *http.Request) {
		var html bytes.Buffer
		err := layout().Execute(&html, struct {
			Proxies []Snapshot
			Buttons bool
		}{source(r.Context()), buttons})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = html.WriteTo(w)
	})
	return mux
}
