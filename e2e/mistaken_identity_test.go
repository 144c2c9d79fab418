package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
	"patchbay/proxy"
)

func TestAnErrorWithAnHTTPStatusIsNoExpiredSession(t *testing.T) {
	each(t, []int{http.StatusBadRequest, http.StatusNotFound}, func(t *testing.T, r *rig, status int) {
		failing := func(code int, message string) mcptest.Handler {
			return func(c *mcptest.Call) {
				c.Respond(func(w http.ResponseWriter) {
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(status)
					answer := object{"jsonrpc": "2.0", "id": c.ID, "error": object{"code": code, "message": message}}
					_, _ = io.WriteString(w, string(mcptest.Encode(answer)))
				})
			}
		}
		s := r.server("a", back{"http", legacy})
		s.AddTool("pay", failing(-32603, "paid, but the receipt failed"))
		s.Handle("ping", failing(methodNotFound, "no such method"))

		assert.Equal(t, "paid, but the receipt failed", r.connect(legacy).Call("a__pay", nil).Error.Get("message").Text())
		assert.Len(t, s.Calls("pay"), 1)
	})
}

func TestAURIThatIsOnlyAnAliasMarkIsNoAlias(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy)
	subscribe(c, legacy, "?patchbay=a")
	assert.Equal(t, "?patchbay=a", s.Await("resources/subscribe", 1).Params.Get("uri").Text())
	s.Notify("notifications/resources/updated", object{"uri": "note://1"})
	assertEchoes(t, c, "a")
	assert.Empty(t, c.Received("notifications/resources/updated"))
}

// assertNoGuessAtWhoIsAsked has a legacy server speak during another client's call, while the bystander has one too.
func assertNoGuessAtWhoIsAsked(t *testing.T, s *mcptest.Server, bystander *mcptest.Client, others *mcptest.Call) {
	t.Helper()
	pending := bystander.Begin("a__hold", nil)
	own := s.AwaitCall("hold")
	others.Notify("notifications/message", object{"level": "error", "data": "private"})
	answer, _ := others.Ask(elicit, form).Wait()
	assert.NotEmpty(t, answer.Error)
	own.Reply(mcptest.Text("done"))
	pending.Wait()
	assert.Empty(t, bystander.Received(elicit))
	assert.Empty(t, bystander.Received("notifications/message"))
}

func TestAnEmbeddersFirstClientGetsNoOthersQuestion(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"ws", legacy})
	cfg, err := proxy.ParseConfig([]byte(r.configText()))
	require.NoError(t, err)
	p := proxy.New(cfg, proxy.Options{})
	t.Cleanup(p.Close)
	connect := func() *mcptest.Client {
		in, requests := io.Pipe()
		replies, out := io.Pipe()
		t.Cleanup(func() { requests.Close(); out.Close() })
		go func() { _ = p.ServeStdio(t.Context(), in, out) }()
		return open(mcptest.NewClient(t, legacy, replies, requests), answersAnything)
	}
	first, second := connect(), connect()
	second.Begin("a__hold", nil)
	assertNoGuessAtWhoIsAsked(t, s, first, s.AwaitCall("hold"))
}

func TestAContestedNameWaitsForTheEarlierServer(t *testing.T) {
	r := newRig(t)
	release := startSlowly(r.child("early", legacy, object{"prefix": ""}))
	r.child("late", legacy, object{"prefix": ""})
	r.child("apart", legacy)
	c := r.serve().client(modern)
	keepDoing(t, func() bool { return strings.Contains(c.Call("patchbay__status", nil).Text(), "late: ready") })

	pending := c.Begin("echo", nil)
	assertEchoes(t, c, "apart")
	release()
	assert.Equal(t, "early ran echo", pending.Wait().Text())
}

func TestTemplatesOfOneShapeEachReachTheirServer(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy).SetList(mcptest.Templates, template("file:///{a}"))
	r.child("b", legacy).SetList(mcptest.Templates, template("file:///{b}"))
	c := r.connect(legacy)

	templates := c.List(mcptest.Templates).Each("uriTemplate")
	require.Len(t, templates, 2)
	for i, server := range []string{"a", "b"} {
		assert.Equal(t, server, readBy(c, strings.Replace(templates[i], "{"+server+"}", "x", 1)))
	}
}
