package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCallsOfAScriptShareOneLogin(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.settings["scripts"] = true
		tm := newTeam(r, inReach)
		before := r.child("b", legacy, inReach)
		ann := r.as("ann", tm.listen(), era, answersAnything)
		// The first time its tools are unknown. The second time they come from the saved catalog.
		for _, account := range []string{"first", "second"} {
			pending := beginScript(ann, `await tools.call("b__echo")
				return Promise.all([1, 2, 3].map(n => tools.call("a__echo", {n})))`)
			visit, answer := pending.Question()
			answer(object{"action": "accept"})
			form, answer := pending.Question()
			require.Equal(t, "form", form.Params.Get("mode").Text())
			code := tm.code(visit.Params.Get("url").Text(), account)
			answer(object{"action": "accept", "content": object{"code": code}})

			assert.Equal(t, `["a ran echo","a ran echo","a ran echo"]`, pending.Wait().Text())
			for range 3 {
				assert.Equal(t, account, tm.issuer.AccountOf(tm.server.AwaitCall("echo").Header))
			}
			ann.Call(loginTool, object{"server": "a", "logout": true})
		}
		assert.Len(t, before.Calls("echo"), 2)

		pending := beginScript(ann, `await tools.call("a__echo")`)
		_, answer := pending.Question()
		answer(object{"action": "decline"})
		reply := pending.Wait()
		assert.Equal(t, []string{"a__echo not_delivered"}, innerCalls(reply))
		assert.Contains(t, reply.Text(), loginTool)
		assert.Len(t, tm.server.Calls("echo"), 6)
	})
}

func TestAScriptHasItsCallersKeyAndEndsWithTheirToken(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.settings["scripts"] = true
		s, shared := r.personal(inReach), r.child("b", legacy, inReach)
		r.admit(keyHolder("ann"), keyHolder("bob"))
		r.save()
		url, code := r.listen(), `await tools.call("a__hold").catch(() => {}); return tools.call("b__echo")`

		beginScript(r.as("ann", url, era, answersAnything), code)
		anns := s.AwaitCall("hold")
		pending := beginScript(r.as("bob", url, era, answersAnything), code)
		bobs := s.AwaitCall("hold")
		assert.Equal(t, "key-of-ann", anns.Process.Env["KEY"])
		assert.Equal(t, "key-of-bob", bobs.Process.Env["KEY"])

		r.admit(keyHolder("bob"))
		r.save()
		anns.Process.AwaitExit()
		bobs.Reply(object{})
		assert.Equal(t, `"b ran echo"`, pending.Wait().Text())
		assert.Len(t, shared.Calls("echo"), 1)
	})
}
