package upstream

import (
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/era/front"
	"patchbay/internal/upstream/access"
	"patchbay/internal/wire"
)

var errOnlyPOST = wire.Errorf(mcp.INVALID_REQUEST, "this is an MCP endpoint: without a session it takes only POST")

// HTTP is the streamable HTTP front, for clients of both eras.
type HTTP struct {
	Options
	eras     *front.Front
	guard    *access.Guard
	sessions sessions
	drain    *drain
	unread   *unread
	mux      *http.ServeMux
}

// An exchange is one admitted request.
type exchange struct {
	w http.ResponseWriter
	r *http.Request
	access.Grant
	unread *unread
}

// NewHTTP returns the front. Admin serves every path that is not the front's own.
func NewHTTP(eras *front.Front, guard *access.Guard, admin http.Handler, opts Options) *HTTP {
	h := &HTTP{Options: opts, eras: eras, guard: guard, drain: newDrain(), mux: http.NewServeMux()}
	h.unread = newUnread(opts.MaxMessageSize)
	for _, path := range []string{"/mcp", "/mcp/{$}", "/mcp/{profile}"} {
		h.mux.HandleFunc(path, h.serveMCP)
	}
	h.mux.HandleFunc(access.MetadataPath, guard.ServeMetadata)
	h.mux.HandleFunc(access.MetadataPath+"/", guard.ServeMetadata)
	h.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if refusal := guard.AdmitAdmin(r); refusal != nil {
			w.Header().Set("WWW-Authenticate", refusal.Challenge)
			http.Error(w, refusal.Reason, refusal.Status)
			return
		}
		admin.ServeHTTP(w, r)
	})
	return h
}

// HandleLogins serves the pages of logins, which lie below publicUrl. That may end in /mcp or not.
// A browser has no credential, so they are open to all.
func (h *HTTP) HandleLogins(pages http.Handler) {
	h.mux.Handle("/mcp/login/{page}", pages)
	h.mux.Handle("/login/{page}", pages)
}

func (h *HTTP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	// The health routes reveal nothing, and a load balancer asks for them under any host name.
	case path == "/readyz" && h.drain.begun():
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case path == "/readyz" || path == "/healthz":
		fmt.Fprintln(w, "ok")
	case writeRefusal(w, h.guard.CheckOrigin(w, r)):
	case r.Method == http.MethodOptions: // a browser's preflight carries no credential
		w.WriteHeader(http.StatusNoContent)
	default:
		h.mux.ServeHTTP(w, r)
	}
}

func (h *HTTP) serveMCP(w http.ResponseWriter, r *http.Request) {
	grant, refusal := h.guard.Admit(r, r.PathValue("profile"))
	if writeRefusal(w, refusal) {
		return
	}
	x := exchange{w, r, grant, h.unread}
	switch {
	case r.Method == http.MethodPost:
		h.post(x)
	case r.Header.Get(mcp.HeaderSessionID) != "" && (r.Method == http.MethodGet || r.Method == http.MethodDelete):
		h.getOrDelete(x)
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, nil, errOnlyPOST)
	}
}

// writeRefusal answers with a refusal, if there is one.
func writeRefusal(w http.ResponseWriter, refusal *access.Refusal) bool {
	if refusal == nil {
		return false
	}
	if refusal.Challenge != "" {
		w.Header().Set("WWW-Authenticate", refusal.Challenge)
	}
	refuse(w, refusal.Status, nil, wire.Errorf(mcp.INVALID_REQUEST, "%s", refusal.Reason))
	return true
}
