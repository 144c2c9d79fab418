package upstream_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/era/front"
	"patchbay/internal/upstream"
	"patchbay/internal/upstream/access"
	"patchbay/internal/wire"
)

const sessionCap = 4096

// A site is the HTTP front, reached without a network so that it can run on a fake clock.
type site struct {
	countingHub
	t       *testing.T
	handler http.Handler
	guard   *access.Guard
	token   string // that requests carry
}

func onSite(t *testing.T, test func(t *testing.T, s *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t, guard: access.NewGuard(t.Context(), hclog.NewNullLogger())}
		s.guard.Configure(new(config.Config))
		s.handler = upstream.NewHTTP(front.New(&s.countingHub), s.guard, http.NotFoundHandler(), options)
		test(t, s)
	})
}

func (s *site) do(ctx context.Context, verb, session, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, verb, "http://localhost/mcp", strings.NewReader(body))
	w := httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set(mcp.HeaderSessionID, session)
	r.Header.Set("Authorization", "Bearer "+s.token)
	s.handler.ServeHTTP(w, r)
	return w
}

func (s *site) post(session, body string) *httptest.ResponseRecorder {
	return s.do(s.t.Context(), http.MethodPost, session, body)
}

func (s *site) open() string { return s.post("", initialize).Header().Get(mcp.HeaderSessionID) }

func (s *site) use(session string) int { return s.post(session, toolCall("1", "small")).Code }

func TestOnlyAnIdleSessionExpires(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		idle, used, listening := s.open(), s.open(), s.open()
		require.Equal(t, []int{200, 200, 200}, []int{s.use(idle), s.use(used), s.use(listening)})
		go s.do(t.Context(), http.MethodGet, listening, "")
		time.Sleep(59 * time.Minute)
		require.Equal(t, http.StatusOK, s.use(used))
		time.Sleep(59 * time.Minute)

		assert.Equal(t, []int{404, 200, 200}, []int{s.use(idle), s.use(used), s.use(listening)})
		assert.EqualValues(t, 2, s.watching.Load())
	})
}

func TestTheLongestIdleSessionMakesWay(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		first, second := s.open(), s.open()
		time.Sleep(time.Second)
		s.use(first)
		for range sessionCap - 2 {
			s.open()
		}
		newest := s.open()
		assert.Equal(t, []int{200, 404, 200}, []int{s.use(first), s.use(second), s.use(newest)})
	})
}

func TestSessionsLeftBehindEndNobodyElses(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		s.guard.Configure(&config.Config{HTTP: config.Endpoint{
			Guarded: true, Tokens: []config.Token{{Name: "ada", Secret: "ada's"}, {Name: "job", Secret: "job's"}},
		}})
		s.token = "ada's"
		oldestOfAll := s.open()
		time.Sleep(time.Second)
		s.token = "job's"
		oldestOfJob := s.open()
		time.Sleep(time.Second)
		for range sessionCap - 1 {
			s.open()
		}

		assert.Equal(t, http.StatusNotFound, s.use(oldestOfJob))
		s.token = "ada's"
		assert.Equal(t, http.StatusOK, s.use(oldestOfAll))
	})
}

func TestNoSessionInUseMakesWay(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		for range sessionCap {
			go s.do(t.Context(), http.MethodGet, s.open(), "")
		}
		synctest.Wait()
		assert.Equal(t, http.StatusServiceUnavailable, s.post("", initialize).Code)
	})
}

func TestDeleteEndsOnlyItsOwnSessionsCalls(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		deleted, other := s.open(), s.open()
		for _, session := range []string{deleted, other} {
			go s.post(session, toolCall("7", "wait"))
			synctest.Wait()
		}
		require.Equal(t, http.StatusNoContent, s.do(t.Context(), http.MethodDelete, deleted, "").Code)
		synctest.Wait()
		assert.EqualValues(t, 1, s.waiting.Load())
		assert.Equal(t, []int{404, 200}, []int{s.use(deleted), s.use(other)})
	})
}

func TestAChangeOfAListWaitsForTheStreamHoweverMuchElseDoes(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		session := s.open()
		s.use(session)
		for range 1000 {
			s.notify(call.LogMessage, wire.Object{wire.Field("level", wire.String("info"))})
		}
		s.notify(call.ToolsChanged, nil)
		s.notify(call.ToolsChanged, nil)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		stream := s.do(ctx, http.MethodGet, session, "").Body.String()
		assert.Equal(t, 64, strings.Count(stream, call.LogMessage))
		assert.Equal(t, 1, strings.Count(stream, call.ToolsChanged))
	})
}
