package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

const sessionNotFound = -32005

func hasMethod(method string) func(*http.Request) bool {
	return func(req *http.Request) bool { return peekBody(req).Get("method").Text() == method }
}

func withStatus(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// errorFor returns the response that fails a request with a JSON-RPC error.
func errorFor(req *http.Request, code int) string {
	id := cmp.Or(peekBody(req).Get("id"), "null")
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"Session not found"}}`, id, code)
}

var errorAsJSON = withError(sessionNotFound)

func errorAsEvent(w http.ResponseWriter, req *http.Request) {
	mcptest.WriteStream(w, "data: "+errorFor(req, sessionNotFound)+"\n\n")
}

func withJSON(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}
}

func withError(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) { withJSON(errorFor(req, code))(w, req) }
}

var errorWithMadeUpID = withJSON(`{"jsonrpc":"2.0","id":"server-error","error":{"code":-32005,"message":"Gone"}}`)

func sessionOf(req *http.Request) string {
	return cmp.Or(req.Header.Get("Mcp-Session-Id"), req.URL.Query().Get("session"))
}

// forgetful returns a handler and a function after which the POSTs of the latest session get refuse.
func forgetful(refuse http.HandlerFunc, usual http.Handler) (handler http.Handler, forget func()) {
	var latest, lost atomic.Value
	onLostSession := func(req *http.Request) bool {
		if req.Method != http.MethodPost || sessionOf(req) == "" {
			return false
		}
		latest.Store(sessionOf(req))
		return lost.Load() == sessionOf(req)
	}
	return divert(onLostSession, refuse, usual), func() { lost.Store(latest.Load()) }
}

type lossForm struct {
	transport string
	refuse    http.HandlerFunc
}

var lossesAfterWhichNothingIsResent = map[string]lossForm{
	"error in JSON":        {"http", errorAsJSON},
	"error in a stream":    {"http", errorAsEvent},
	"error in the receipt": {"sse", errorAsJSON},
	"made-up id":           {"http", errorWithMadeUpID},
	"method not found":     {"http", withError(methodNotFound)},
	"no JSON-RPC":          {"http", withJSON(`{"error":"Session not found"}`)},
	"empty stream":         {"http", func(w http.ResponseWriter, _ *http.Request) { mcptest.WriteStream(w, "") }},
	"410":                  {"http", withStatus(http.StatusGone)},
	"500":                  {"sse", withStatus(http.StatusInternalServerError)},
}

func TestASessionThatIsLostInAnotherFormIsRenewedForLaterCalls(t *testing.T) {
	eachCase(t, lossesAfterWhichNothingIsResent, func(t *testing.T, r *rig, tt lossForm) {
		s := mcptest.NewServer(t, "a", legacy)
		handler, forget := forgetful(tt.refuse, back{tt.transport, legacy}.handler(s))
		r.remote("a", handler, object{"type": tt.transport})
		c := r.connect(legacy)
		forget()

		assert.True(t, refused(c.Call("a__echo", nil)))
		s.Await("initialize", 2)
		assertEchoes(t, c, "a")
		assert.Len(t, s.Calls("echo"), 1)
	})
}

func TestAHealthProbeFindsALostSession(t *testing.T) {
	forms := map[string]lossForm{
		"error": {"http", errorAsJSON},
		"401":   {"sse", withStatus(http.StatusUnauthorized)},
	}
	eachCase(t, forms, func(t *testing.T, r *rig, tt lossForm) {
		s := mcptest.NewServer(t, "a", legacy)
		handler, forget := forgetful(tt.refuse, back{tt.transport, legacy}.handler(s))
		r.remote("a", handler, object{"type": tt.transport, "healthInterval": "50ms"})
		c := r.connect(legacy)
		forget()
		s.Await("initialize", 2)
		assertEchoes(t, c, "a")
	})
}

func TestAListFindsALostSession(t *testing.T) {
	r := newRig(t)
	s := mcptest.NewServer(t, "a", legacy)
	handler, forget := forgetful(errorAsEvent, s.HTTP())
	r.remote("a", handler, object{"healthInterval": 0})
	c := r.connect(legacy)
	forget()
	s.SetList(mcptest.Tools, tools("fresh")...)
	s.Notify(mcptest.Tools.Changed, nil)
	awaitTools(c, "a__fresh")
}

func TestALostSessionIsFoundThoughTheServerLacksPing(t *testing.T) {
	r := newRig(t)
	s := mcptest.NewServer(t, "a", legacy)
	s.Handle("ping", nil)
	handler, forget := forgetful(errorAsJSON, s.HTTP())
	r.remote("a", divert(isPing, s.HTTP().ServeHTTP, handler))
	c := r.connect(legacy)
	forget()
	assert.Equal(t, sessionNotFound, c.Call("a__echo", nil).Code())
	s.Await("initialize", 2)
}

func TestALostSessionIsFoundThoughTheServerAnswersPing(t *testing.T) {
	forms := map[string]http.HandlerFunc{"error": errorAsJSON, "404": withStatus(http.StatusNotFound)}
	eachCase(t, forms, func(t *testing.T, r *rig, refuse http.HandlerFunc) {
		s := mcptest.NewServer(t, "a", legacy)
		handler, forget := forgetful(refuse, s.HTTP())
		r.remote("a", divert(isPing, s.HTTP().ServeHTTP, handler))
		c := r.connect(legacy)
		forget()
		assert.True(t, refused(c.Call("a__echo", nil)))
		s.Await("initialize", 2)
		assertEchoes(t, c, "a")
		assert.Len(t, s.Calls("echo"), 1)
	})
}

func TestAServerWhoseBackendIsDownKeepsItsSession(t *testing.T) {
	const internalError = -32603
	r := newRig(t)
	s := r.server("a", back{"http", legacy}, object{"healthInterval": 0})
	fail := func(c *mcptest.Call) { c.Fail(internalError, "the database is down") }
	s.AddTool("fail", fail)
	c := r.connect(legacy)
	s.Handle("tools/list", fail)
	for check := 1; check <= 2; check++ { // the second ping shows that the first check has ended
		assert.Equal(t, internalError, c.Call("a__fail", nil).Code())
		s.Await("ping", check)
	}
	assert.Len(t, s.Received("initialize"), 1)
}

func TestAnErrorWithAMadeUpIDAnswersTheCallWhoseResponseCarriedIt(t *testing.T) {
	r := newRig(t)
	s := mcptest.NewServer(t, "a", legacy)
	r.remote("a", divert(hasMethod("tools/call"), errorWithMadeUpID, s.HTTP()))
	assert.Equal(t, sessionNotFound, r.connect(legacy).Call("a__echo", nil).Code())
}

func TestOrdinaryErrorsShareACheckAndKeepTheSession(t *testing.T) {
	pings := map[string]mcptest.Handler{
		"answers ping":       replying(object{}),
		"lacks ping":         func(c *mcptest.Call) { c.Fail(methodNotFound, "no") },
		"fails ping as well": func(c *mcptest.Call) { c.Fail(sessionNotFound, "Session not found") },
	}
	eachCase(t, pings, func(t *testing.T, r *rig, ping mcptest.Handler) {
		s := r.server("a", back{"http", legacy}, object{"healthInterval": 0})
		s.Handle("ping", ping)
		s.AddTool("fail", func(c *mcptest.Call) { c.Fail(sessionNotFound, "Session not found") })
		c := r.connect(legacy)
		const calls = 40
		for range calls {
			assert.Equal(t, sessionNotFound, c.Call("a__fail", nil).Code())
		}
		s.Await("ping", 2) // so the first check has ended
		assertEchoes(t, c, "a")
		assert.Less(t, len(s.Received("ping")), calls/2)
		assert.Len(t, s.Received("initialize"), 1)
	})
}

func TestA401ForALostSessionRenewsIt(t *testing.T) {
	for name, settings := range map[string]object{
		"no login":  {},
		"oauth off": {"oauth": false},
		"own key":   {"headers": object{"Authorization": "Bearer configured"}},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, withSessions, func(t *testing.T, r *rig, b back) {
				s := r.server("a", b, settings)
				c := r.connect(legacy)
				s.ExpireSessions(http.StatusUnauthorized)
				assertEchoes(t, c, "a")
				assert.Len(t, s.Calls("echo"), 1)
				assert.Len(t, s.Received("initialize"), 2)
			})
		})
	}
}

func TestA401ForAKeyThatWasWithdrawnEndsInNeedsLogin(t *testing.T) {
	each(t, withSessions, func(t *testing.T, r *rig, b back) {
		s := mcptest.NewServer(t, "a", legacy)
		var withdrawn atomic.Bool
		isRefused := func(*http.Request) bool { return withdrawn.Load() }
		r.remote("a", divert(isRefused, withStatus(http.StatusUnauthorized), b.handler(s)),
			object{"type": b.transport, "headers": object{"X-Api-Key": "old"}})
		c := r.connect(legacy)
		withdrawn.Store(true)
		assertNeedsLogin(t, c.Call("a__echo", nil))
		assert.Contains(t, r.succeed("status"), "needs-login")
	})
}
