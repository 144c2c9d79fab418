package e2e

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

var withSessions = []back{{"http", legacy}, {"sse", legacy}}

// peekBody returns the body of a request, and leaves it there to be read again.
func peekBody(req *http.Request) raw {
	body, _ := io.ReadAll(req.Body) // A body that was cut short matches nothing.
	req.Body = io.NopCloser(bytes.NewReader(body))
	return raw(body)
}

var isPing = hasMethod("ping")

func isPay(req *http.Request) bool { return peekBody(req).Get("params", "name").Text() == "pay" }

func TestA404FromALiveSessionRunsOnceAndIsUnknown(t *testing.T) {
	pings := map[string]http.HandlerFunc{
		"is answered": nil,
		"gets 404":    http.NotFound,
		"gets 503":    withStatus(http.StatusServiceUnavailable),
		"is dropped":  func(w http.ResponseWriter, _ *http.Request) { abort(w) },
		"hangs":       func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() },
		"is unknown": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"no"}}`, http.StatusNotFound)
		},
	}
	type setup struct {
		back
		ping http.HandlerFunc
	}
	cases := map[string]setup{}
	for _, b := range withSessions {
		for name, ping := range pings {
			cases[b.transport+" ping "+name] = setup{b, ping}
		}
	}
	eachCase(t, cases, func(t *testing.T, r *rig, tt setup) {
		s := mcptest.NewServer(t, "a", legacy)
		s.AddTool("pay", mcptest.Hold)
		var runs atomic.Int32
		handler := divert(isPay, func(w http.ResponseWriter, req *http.Request) {
			runs.Add(1)
			http.NotFound(w, req)
		}, tt.handler(s))
		if tt.ping != nil {
			handler = divert(isPing, tt.ping, handler)
		}
		r.remote("a", handler, object{"type": tt.transport})
		c := r.connect(legacy)

		assertDelivery(t, "unknown", c.Call("a__pay", nil))
		assertEchoes(t, c, "a")
		assert.EqualValues(t, 1, runs.Load())
		assert.Len(t, s.Received("initialize"), 1)
	})
}

func TestACallOnALostSessionGoesToTheNextOne(t *testing.T) {
	each(t, withSessions, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		c := r.connect(legacy)
		for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
			s.ExpireSessions(status)
			var pending []*mcptest.Pending
			for range 4 {
				pending = append(pending, c.Begin("a__echo", nil))
			}
			for _, p := range pending {
				assert.Equal(t, "a ran echo", p.Wait().Text())
			}
		}
		assert.Len(t, s.Calls("echo"), 8)
		assert.Len(t, s.Received("initialize"), 3)
	})
}

func TestALostSessionIsKnownThoughEachRefusalReadsDifferently(t *testing.T) {
	r := newRig(t)
	s := mcptest.NewServer(t, "a", legacy)
	var lost atomic.Value
	onLostSession := func(req *http.Request) bool { return lost.Load() == req.Header.Get("Mcp-Session-Id") }
	r.remote("a", divert(onLostSession, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no such session; trace "+rand.Text(), http.StatusNotFound)
	}, s.HTTP()))
	c := r.connect(legacy)
	lost.Store(s.Await("tools/list", 1).Header.Get("Mcp-Session-Id"))

	assertEchoes(t, c, "a")
	assert.Len(t, s.Calls("echo"), 1)
}

func TestACallThatRanJustBeforeItsSessionWasLostIsUnknown(t *testing.T) {
	each(t, withSessions, func(t *testing.T, r *rig, b back) {
		s := mcptest.NewServer(t, "a", legacy)
		s.AddTool("pay", mcptest.Hold)
		var runs atomic.Int32
		r.remote("a", divert(isPay, func(w http.ResponseWriter, _ *http.Request) {
			runs.Add(1)
			s.ExpireSessions(http.StatusNotFound)
			http.Error(w, "no such customer", http.StatusNotFound)
		}, b.handler(s)), object{"type": b.transport})
		c := r.connect(legacy)

		assertDelivery(t, "unknown", c.Call("a__pay", nil))
		s.Await("initialize", 2)
		assertEchoes(t, c, "a")
		assert.EqualValues(t, 1, runs.Load())
	})
}
