package logins

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/observe/redact"
)

// callbackPage is the last element of the address to which issuers send the browser. Any other is a link's id.
const callbackPage = "callback"

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(pageSource))
})

// A page shows either a code or a problem.
type page struct {
	Server, Identity string
	Code             string
	Minutes          float64
	Problem          string
}

// ServeHTTP serves a link or the callback, which the path value "page" tells apart. Anybody may ask for them.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Del("Access-Control-Allow-Origin") // a code is for no other site's scripts
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	if r.Method != http.MethodGet { // the HEAD of a link checker must not use up a callback
		header.Set("Allow", http.MethodGet)
		http.Error(w, "this page takes only GET", http.StatusMethodNotAllowed)
		return
	}
	if id := r.PathValue("page"); id == callbackPage {
		s.serveCallback(w, r)
	} else {
		s.serveLink(w, r, id)
	}
}

// serveLink sends the browser on to the issuer's login page.
func (s *Service) serveLink(w http.ResponseWriter, r *http.Request, id string) {
	invitation, _, err := s.invitation(id)
	if err != nil {
		s.showProblem(w, err)
		return
	}
	http.Redirect(w, r, invitation.Page, http.StatusSeeOther)
}

// invitation returns what a link stands for, unless its person or its server has left the config.
func (s *Service) invitation(id string) (oauth.Invitation, *config.Server, error) {
	invitation, err := s.store.Invitation(id)
	if err != nil {
		return invitation, nil, err
	}
	cfg := s.instances.Config()
	settings := cfg.ServerFor(invitation.Server, invitation.Identity)
	if settings == nil || !cfg.Knows(invitation.Identity) {
		return invitation, nil, oauth.ErrNoPending
	}
	return invitation, settings, nil
}

func (s *Service) serveCallback(w http.ResponseWriter, r *http.Request) {
	answer := r.URL.Query()
	invitation, settings, err := s.invitation(answer.Get("state"))
	if err != nil {
		s.showProblem(w, err)
		return
	}
	code, err := s.codeFor(r.Context(), settings, answer)
	if err != nil {
		s.log.Warn("a login failed", "server", invitation.Server, "identity", invitation.Identity.Name, "error", err)
		s.showProblem(w, err)
		return
	}
	s.pruneLater()
	show(w, http.StatusOK, page{
		Server: invitation.Server, Identity: redact.Printable(invitation.Identity.Name),
		Code: code, Minutes: oauth.PendingLife.Minutes(),
	})
}

// codeFor takes the issuer's answer, and returns the code that the person must give to their client.
func (s *Service) codeFor(ctx context.Context, settings *config.Server, answer url.Values) (string, error) {
	account, err := s.accountOf(ctx, settings)
	if err != nil { // its text may quote the config, and the reader may be anybody
		s.log.Warn("a server's settings are incomplete", "server", settings.Name, "error", err)
		return "", errors.New("patchbay lacks a setting of the server; its log says which")
	}
	return account.Answer(ctx, answer)
}

func (s *Service) showProblem(w http.ResponseWriter, err error) {
	show(w, http.StatusBadRequest, page{Problem: s.masked(err).Error()})
}

func show(w http.ResponseWriter, status int, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pageTemplate().Execute(w, p) // it fails only when the browser has gone
}
