// Package page is the status page. It is rendered on the server, and a few short scripts keep it fresh.
package page

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"path"
	"sync"

	"github.com/dustin/go-humanize"

	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed assets templates
var files embed.FS

// contentTypes are spelled out because Windows takes them from a registry that often has them wrong.
var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"brief": status.Brief, "plot": plotOf, "text": redact.Printable, "clock": clock, "timeLeft": timeLeft,
		"number": func(n int) string { return humanize.Comma(int64(n)) },
	}).ParseFS(files, "templates/*.html"))
})

// Source returns the running instances as they are now.
type Source func(context.Context) []Snapshot

// ReadOnly returns the page without its buttons, and without anything that could hold a payload.
func ReadOnly(source Source) http.Handler {
	return routes(func(r *http.Request) view {
		v := newView(source(r.Context()), r.URL.Query())
		for i, snapshot := range v.Proxies {
			v.Proxies[i] = snapshot.withoutPayloads()
		}
		return v
	})
}

// routes serves the page and its assets.
func routes(viewFor func(*http.Request) view) *http.ServeMux {
	mux := http.NewServeMux()
	assets, _ := files.ReadDir("assets") // they are embedded
	for _, asset := range assets {
		name := asset.Name()
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			setHeaders(w, contentTypes[path.Ext(name)])
			http.ServeFileFS(w, r, files, "assets/"+name)
		})
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { render(w, "page.html", viewFor(r)) })
	return mux
}

// render answers with a template, or with an error if any of it fails.
func render(w http.ResponseWriter, name string, data any) {
	var html bytes.Buffer
	if err := layout().ExecuteTemplate(&html, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	setHeaders(w, "text/html; charset=utf-8")
	_, _ = html.WriteTo(w)
}

func setHeaders(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
}
