package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

var perProject, perSession = object{"scope": "project"}, object{"scope": "session"}

// assertOnlyRoot checks that a legacy server is given a directory as its root, whatever its client has.
func assertOnlyRoot(t *testing.T, c *mcptest.Client, s *mcptest.Server, directory string) {
	t.Helper()
	pending := c.Begin(s.Name()+"__hold", nil)
	answer, call := s.AwaitCall("hold").Ask("roots/list", nil).Wait()
	call.Reply(mcptest.Text("done"))
	pending.Wait()
	uri := "file:///" + strings.TrimPrefix(filepath.ToSlash(directory), "/")
	assert.Equal(t, []string{uri}, answer.Result.Get("roots").Each("uri"))
}

func TestEveryScopeRunsInTheDirectoryOfALoneClient(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		shared := r.child("shared", legacy)
		project := r.child("project", legacy, perProject)
		session := r.child("session", modern, perSession)
		r.save()
		c := r.in("work").client(f, answersAnything)
		for _, s := range []*mcptest.Server{shared, project, session} {
			assert.Equal(t, r.realPath("work"), reach(c, s).Dir)
			assert.Len(t, s.Processes.All(), 1)
		}
		assertOnlyRoot(t, c, project, r.realPath("work"))
	})
}

func TestHTTPClientsShareAProjectAndOnlySessionsHaveTheirOwnInstance(t *testing.T) {
	r := newRig(t)
	project, session := r.child("project", legacy, perProject), r.child("session", legacy, perSession)
	r.save()
	url := r.listen()
	leaving, staying, stateless := r.dial(url, legacy), r.dial(url, legacy), r.dial(url, modern)
	for _, c := range []*mcptest.Client{leaving, staying, stateless} {
		assert.Same(t, project.AwaitStart(1), reach(c, project))
	}
	assert.Same(t, reach(stateless, session), reach(r.dial(url, modern), session))
	require.Len(t, session.Processes.All(), 3)

	own := reach(leaving, session)
	leaving.Do(http.MethodDelete, "", nil)
	own.AwaitExit()
	assert.NotSame(t, reach(staying, session), reach(stateless, session))
	assert.Len(t, session.Processes.Filter(alive), 2)
	assert.Len(t, r.status(), 3)
}

func TestASessionServerMeetsItsOwnClient(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, perSession)
	url := r.listen()
	plain, able := r.dial(url, legacy), r.dial(url, legacy, answersAnything)
	assert.Equal(t, raw("{}"), s.Await("initialize", 1).Params.Get("capabilities"))
	assert.JSONEq(t, string(mcptest.Encode(answersAnything)), string(s.Await("initialize", 2).Params.Get("capabilities")))

	asked := s.Await("notifications/initialized", 2).Ask("roots/list", nil)
	question := able.Await("roots/list", 1)
	roots := object{"roots": []object{{"uri": "file:///mine"}}}
	able.Send(mcptest.Encode(object{"jsonrpc": "2.0", "id": question.ID, "result": roots}))
	answer, _ := asked.Wait()
	assert.Equal(t, []string{"file:///mine"}, answer.Result.Get("roots").Each("uri"))
	assert.Empty(t, plain.Received("roots/list"))
}

func TestTheStatusToolShowsOnlyTheCallersInstances(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy, perSession)
	url := r.listen()
	unlucky, other := r.dial(url, legacy), r.dial(url, legacy)
	unlucky.Call("a__crash", nil)
	assertEchoes(t, unlucky, "a")
	assert.Contains(t, unlucky.Call("patchbay__status", nil).Text(), mcptest.LastWords)
	assert.Equal(t, "a: ready, 3 tools", other.Call("patchbay__status", nil).Text())
}

func TestAStopHoldsForTheInstancesOfLaterClients(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, perSession)
	r.save()
	url := r.listen()
	early := r.dial(url, legacy)
	r.succeed("stop", "a")
	late := r.dial(url, legacy)
	assert.Empty(t, toolNames(late))
	assert.Len(t, s.Processes.All(), 1)

	r.succeed("start", "a")
	assert.NotSame(t, reach(early, s), reach(late, s))
}

func TestASubscriptionOutlastsAChangeOfScope(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.save()
	c := r.connect(legacy)
	subscribe(c, legacy, "note://1")
	r.set("a", perSession)
	r.save()
	s.AwaitStart(2)
	assertEchoes(t, c, "a")
	s.Await("resources/subscribe", 2) // restored
	subscribe(c, legacy, "note://1")
	assert.Len(t, s.Received("resources/subscribe"), 2, "even after the client asks again")
}

func TestASubscriptionThatIsAcceptedAfterAChangeOfScopeMovesToo(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	s.Handle("resources/subscribe", mcptest.Hold)
	r.save()
	c := r.connect(legacy)
	pending := c.Start("resources/subscribe", object{"uri": "note://1"})
	held := s.Await("resources/subscribe", 1)
	r.set("a", perSession)
	r.save()
	s.AwaitStart(2)
	assertEchoes(t, c, "a")

	held.Reply(nil)
	assert.Empty(t, pending.Wait().Error)
	moved := awaitSubscription(t, s, 2, "note://1")
	moved.Reply(nil)
	moved.Notify("notifications/resources/updated", object{"uri": "note://1"})
	c.Await("notifications/resources/updated", 1)
}

func TestAModernProjectServerIsOfferedRoots(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", modern, perProject)
		r.save()
		c := r.in("work").connect(era)
		c.Call("a__echo", nil)
		assert.NotEmpty(t, s.AwaitCall("echo").Params.Get("_meta", meta+"clientCapabilities", "roots"))
	})
}

func TestACommandStartsASessionsServerOnce(t *testing.T) {
	each(t, []string{"call a__echo", "call echo", "tools", "check"}, func(t *testing.T, r *rig, command string) {
		s := r.child("a", legacy, object{"scope": "session", "expose": "search"})
		r.succeed(strings.Fields(command)...)
		assert.Len(t, s.Processes.All(), 1)
	})
}
