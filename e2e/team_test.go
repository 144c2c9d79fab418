package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// person returns the entry of a token with variables.
func person(name string, variables object) object {
	return tokenOf(name).With(object{"variables": variables})
}

func keyHolder(name string) object { return person(name, object{"KEY": "key-of-" + name}) }

// personal adds "a", a child of user scope whose variable KEY is its caller's.
func (r *rig) personal(settings ...object) *mcptest.Server {
	return r.child("a", legacy, append(settings, object{"scope": "user", "env": object{"KEY": "${user:KEY}"}})...)
}

// as opens a client with the token of a person.
func (r *rig) as(name, url string, era era, capabilities ...object) *mcptest.Client {
	return r.dialWith(secretOf(name), url, era, capabilities...)
}

func TestEachIdentityHasItsOwnInstanceAndKey(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.personal()
		r.write(r.path("bob.key"), "${file:not-a-reference}\n")
		r.env["KEY"] = "key-of-the-operator"
		r.admit(keyHolder("ann"), person("bob", object{"KEY": "${file:bob.key}"}), tokenOf("cy"))
		url := r.listen()

		ann := reach(r.as("ann", url, era), s)
		assert.Equal(t, "key-of-ann", ann.Env["KEY"])
		assert.Same(t, ann, reach(r.as("ann", url, era), s))
		assert.Equal(t, "${file:not-a-reference}", reach(r.as("bob", url, era), s).Env["KEY"])

		cy := r.as("cy", url, era)
		assert.Empty(t, toolNames(cy))
		assert.Contains(t, cy.Call("a__echo", nil).Error.Get("message").Text(), "${user:KEY} has no value for token:cy")
		assert.Len(t, s.Processes.All(), 2)
	})
}

func TestASearchFindsTheCallersOwnToolsAndSaysWhatItCouldNotCover(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"none": object{"block": []string{"a__*"}}}
	r.personal(inReach)
	r.child("b", legacy, inReach)
	r.admit(keyHolder("ann"), tokenOf("cy"))
	url := r.listen()
	ann, cy := r.as("ann", url, legacy), r.as("cy", url, modern)
	echo := object{"query": "echo"}
	hint := func(c *mcptest.Client, query object) string {
		return c.Call("patchbay__search", query).Result.Get("structuredContent", "hint").Text()
	}
	assert.ElementsMatch(t, []string{"a__echo", "b__echo"}, found(ann, echo))
	assert.Empty(t, hint(ann, echo))
	assert.Equal(t, []string{"b__echo"}, found(cy, echo))
	for _, query := range []object{echo, {"server": "a"}} {
		assert.Contains(t, hint(cy, query), `"a" is failed: cannot start: ${user:KEY} has no value for token:cy`)
	}
	assert.Empty(t, hint(cy, echo.With(object{"server": "b"})))
	assert.Empty(t, hint(r.as("cy", url+"/none", modern), echo))
}

func TestASubjectHasVariablesAndIsNotTheTokenOfItsName(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	p := r.provider(object{"subjects": object{"ann": object{"variables": object{"KEY": "key-of-subject"}}}})
	r.alsoHTTP(object{"tokens": []object{keyHolder("ann")}})
	url := r.listen()
	assert.Equal(t, "key-of-subject", reach(r.dialWith(p.issue(nil), url, modern), s).Env["KEY"])
	assert.Equal(t, "key-of-ann", reach(r.as("ann", url, modern), s).Env["KEY"])
	assert.Contains(t, string(r.knock(url, bearing(p.issue(object{"sub": "bob"}))).Error), "no value for oidc:bob")
}

func TestWithoutAuthenticationTheOperatorIsTheOneUser(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		s := r.personal()
		r.env["KEY"] = "key-of-the-operator"
		assert.Equal(t, "key-of-the-operator", reach(r.client(f), s).Env["KEY"])
	})
}

func TestCheckLeavesAServerToThePeopleWhoHaveItsKeys(t *testing.T) {
	r := newRig(t)
	r.personal()
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "from the environment variable KEY")
	r.admit(keyHolder("ann"))
	output = r.succeed("check")
	assert.Regexp(t, `a +per-user`, output)
	assert.NotContains(t, output, "will refuse")
	r.admit(keyHolder("ann"), person("bob", object{"KYE": "misspelled"}), tokenOf("cy"))
	assert.Contains(t, r.succeed("check"), "${user:KEY} has no value for token:bob, token:cy\n")
}

func TestOnlyThoseWhoHaveAnInstanceToThemselvesReadItsStderr(t *testing.T) {
	for scope, own := range map[string]bool{"shared": false, "project": false, "session": true, "user": true} {
		t.Run(scope, func(t *testing.T) {
			r := newRig(t)
			s := r.child("a", legacy, object{"scope": scope})
			never := r.child("never", legacy, object{"scope": scope, "maxRestarts": 0})
			never.OnStart(func(p *mcptest.Process) { p.Exit(1, "private words") })
			r.admit(tokenOf("ann"))
			ann := r.as("ann", r.listen(), legacy)

			pending := ann.Begin("a__hold", nil)
			s.AwaitCall("hold").Process.Exit(1, "private words")
			crash := pending.Wait().Text()
			reach(ann, s)
			report, unlisted := ann.Call("patchbay__status", nil).Text(), string(ann.Call("never__echo", nil).Error)
			for _, text := range []string{crash, report, unlisted} {
				assert.Contains(t, text, "exited with status 1")
				assert.Equal(t, own, strings.Contains(text, "private words"), text)
			}
			assert.Contains(t, r.succeed("status"), "private words", "for the operator")
		})
	}
}

func TestListsNoticesAndLogsStayWithTheirIdentity(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	s.Handle("tools/list", func(c *mcptest.Call) {
		own := strings.TrimPrefix(c.Process.Env["KEY"], "key-")
		c.Reply(object{"tools": []object{mcptest.Tool("echo"), mcptest.Tool("hold"), mcptest.Tool(own)}})
	})
	s.SetList(mcptest.Resources, resource("note://one"))
	r.admit(keyHolder("ann"), keyHolder("bob"))
	p := r.serve("--http", "127.0.0.1:0")
	ann, bob := r.as("ann", p.url(), legacy), r.as("bob", p.url(), legacy)
	assert.ElementsMatch(t, []string{"a__echo", "a__hold", "a__of-ann"}, toolNames(ann))
	assert.ElementsMatch(t, []string{"a__echo", "a__hold", "a__of-bob"}, toolNames(bob))

	// Bob's change comes last, so anything of Ann's would have reached him by then.
	for _, c := range []*mcptest.Client{ann, bob} {
		c.Result("resources/subscribe", object{"uri": "note://one"})
	}
	for _, c := range []*mcptest.Client{ann, bob} {
		pending := c.Begin("a__hold", nil)
		held := s.AwaitCall("hold")
		held.Notify("notifications/message", object{"level": "info", "data": "in the call"})
		held.Notify("notifications/resources/updated", object{"uri": "note://one"})
		held.Reply(mcptest.Text("done"))
		pending.Wait()
		c.Await("notifications/resources/updated", 1)
	}
	for _, c := range []*mcptest.Client{ann, bob} {
		assert.Len(t, c.Received("notifications/resources/updated"), 1)
		assert.Len(t, c.Received("notifications/message"), 1)
	}

	s.AwaitStart(1).Exit(1, "cannot use key-of-ann")
	p.awaitLog(`cannot use \[redacted\].*identity=token:ann`)
	s.AwaitStart(3)
	assert.Contains(t, ann.Call("patchbay__status", nil).Text(), "cannot use [redacted]")
	assert.Equal(t, "a: ready, 3 tools", bob.Call("patchbay__status", nil).Text())
	assert.Regexp(t, `(?s)user token:ann.*user token:bob`, r.succeed("status"))

	// A saved catalog serves its own identity without a start, and nobody else.
	url := r.listen()
	assert.Contains(t, toolNames(r.as("bob", url, modern)), "a__of-bob")
	assert.Contains(t, toolNames(r.as("ann", url, modern)), "a__of-ann")
	assert.Len(t, s.Processes.All(), 3)
}

func TestAChangedValueRestartsOnlyItsOwnersInstance(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	r.admit(keyHolder("ann"), keyHolder("bob"))
	r.save()
	url := r.listen()
	ann, bob := r.as("ann", url, legacy), r.as("bob", url, legacy)
	annsFirst, bobs := reach(ann, s), reach(bob, s)

	r.admit(person("ann", object{"KEY": "new-key"}), person("bob", object{"KEY": "key-of-bob", "UNUSED": "other"}))
	r.save()
	annsFirst.AwaitExit()
	assert.Equal(t, "new-key", reach(ann, s).Env["KEY"], "in the same session")
	assert.Same(t, bobs, reach(bob, s))
}

func TestWhoeverGetsARemovedTokensNameInheritsNothing(t *testing.T) {
	r := newRig(t)
	s := r.child("a", modern, object{"scope": "user", "maxResultSize": 100})
	s.AddTool("large", replying(mcptest.Text(strings.Repeat("x", 200))))
	s.AddTool("task", replying(object{"resultType": "task", "taskId": "t1", "status": "working"}))
	perSession := r.child("b", modern, object{"scope": "session"})
	tasks := object{"extensions": object{meta + "tasks": object{}}}
	r.admit(tokenOf("ann"), tokenOf("bob"))
	r.save()
	url := r.listen()
	ann, bob := r.as("ann", url, modern, tasks), r.as("bob", url, modern)
	anns, annsOther, bobs := reach(ann, s), reach(ann, perSession), reach(bob, s)
	handle := ann.Call("a__large", nil).Result.Get("_meta", "patchbay/saved", "handle")
	require.False(t, refused(ann.Call("patchbay__read", object{"handle": handle})))
	require.Equal(t, "t1", ann.Call("a__task", nil).Result.Get("taskId").Text())

	s.AddTool("later", nil)
	r.admit(object{"name": "ann", "token": secretOf("successor")}, tokenOf("bob"))
	r.save()
	anns.AwaitExit()
	annsOther.AwaitExit()
	successor := r.as("successor", url, modern, tasks)
	assert.Contains(t, toolNames(successor), "a__later", "which Ann's saved catalog lacks")
	assert.True(t, refused(successor.Call("patchbay__read", object{"handle": handle})))
	assert.Contains(t, string(successor.Request("tasks/get", object{"taskId": "t1"}).Error), "unknown task")
	assert.Same(t, bobs, reach(bob, s))
}

func TestAnIdleInstanceStopsAndItsNextCallStartsIt(t *testing.T) {
	r := newRig(t)
	s := r.personal(object{"idleTimeout": "50ms"})
	r.admit(keyHolder("ann"))
	ann := r.as("ann", r.listen(), modern)
	reach(ann, s).AwaitExit()
	assert.Equal(t, "key-of-ann", reach(ann, s).Env["KEY"])
}

func TestTheInstancesOfAllIdentitiesAreBounded(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	r.admit(keyHolder("ann"), keyHolder("bob"), keyHolder("cy"))
	r.alsoHTTP(object{"maxUserInstances": 2})
	url := r.listen()
	ann, bob := r.as("ann", url, modern), r.as("bob", url, modern)
	bobs, anns := reach(bob, s), reach(ann, s)
	cy := r.as("cy", url, modern)
	bobs.AwaitExit() // it had gone unused the longest
	assert.Same(t, anns, reach(ann, s))

	pending := ann.Begin("a__hold", nil)
	held := s.AwaitCall("hold")
	cy.Begin("a__hold", nil)
	s.AwaitCall("hold")
	reply := bob.Call("a__echo", nil)
	assertDelivery(t, "not_delivered", reply)
	assert.Contains(t, reply.Text(), "all 2 instances that http.maxUserInstances allows are in use")
	assert.Len(t, s.Processes.All(), 3)

	held.Reply(mcptest.Text("done"))
	pending.Wait()
	assert.Equal(t, "key-of-bob", reach(bob, s).Env["KEY"])
	anns.AwaitExit()
}

func TestTheInstancesOfOneIdentityAreBounded(t *testing.T) {
	r := newRig(t)
	a, b := r.personal(), r.child("b", legacy, object{"scope": "user"})
	r.admit(keyHolder("ann"), keyHolder("bob"))
	r.alsoHTTP(object{"maxUserInstancesPerIdentity": 1})
	url := r.listen()
	ann, bob := r.as("ann", url, legacy), r.as("bob", url, legacy)
	assert.Len(t, toolNames(ann), 6, "they took turns to be listed")
	bobs := reach(bob, a)

	ann.Begin("b__hold", nil)
	b.AwaitCall("hold")
	assert.Contains(t, ann.Call("a__echo", nil).Text(), "http.maxUserInstancesPerIdentity")
	assert.Same(t, bobs, reach(bob, a))
}

func TestTheBoundsLeaveTheSessionsOfASharedTokenAlone(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"scope": "session"})
	r.admit(tokenOf("team"))
	r.alsoHTTP(object{"maxUserInstances": 1, "maxUserInstancesPerIdentity": 1})
	url := r.listen()
	first := r.as("team", url, legacy)
	process := reach(first, s)
	assert.NotSame(t, process, reach(r.as("team", url, legacy), s))
	assert.Same(t, process, reach(first, s))
}

func TestOnePersonsCrashingInstanceAffectsNobodyElse(t *testing.T) {
	r := newRig(t)
	s := r.personal(object{"maxRestarts": 0})
	r.admit(keyHolder("ann"), keyHolder("bob"))
	url := r.listen()
	ann, bob := r.as("ann", url, legacy), r.as("bob", url, legacy)
	bobs := reach(bob, s)
	reach(ann, s).Signal(os.Kill)
	awaitTools(ann)
	assert.ElementsMatch(t, standardTools("a"), toolNames(bob))
	assert.Same(t, bobs, reach(bob, s))
	assert.Empty(t, bob.Received("notifications/tools/list_changed"))
}
