package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

func limitedToken(name, rate string) object { return tokenOf(name).With(object{"rateLimit": rate}) }

func assertOverOwnRate(t *testing.T, reply mcptest.Message) {
	t.Helper()
	assertDelivery(t, "not_delivered", reply)
	assert.Regexp(t, `You are at your rateLimit of \d+ in 1h0m0s, and may call again in [\dhm]+s\.`, reply.Text())
}

func TestEachIdentityHasARateOfItsOwn(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.server("a", back{"http", modern})
		p := r.provider(object{"rateLimit": "1/h"})
		r.alsoHTTP(object{"tokens": []object{limitedToken("ann", "1/h"), tokenOf("free")}})
		url := r.listen()

		for _, token := range []string{secretOf("ann"), p.issue(object{"sub": "ann"}), p.issue(object{"sub": "bob"})} {
			assertEchoes(t, r.dialWith(token, url, era), "a")
			assertOverOwnRate(t, r.dialWith(token, url, era).Call("a__echo", nil))
		}
		assert.Len(t, s.Calls("echo"), 3)
		free := r.as("free", url, era)
		assertEchoes(t, free, "a")
		assertEchoes(t, free, "a")
	})
}

func TestACallCountsOnceAgainstItsCallersRate(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		askOnce(r.server("a", back{"http", modern}))
		r.server("b", back{"http", modern}, object{"expose": "search"})
		r.admit(limitedToken("ann", "2/h"))
		c := r.as("ann", r.listen(), era, canElicit)

		assert.Equal(t, "b ran echo", c.Call("patchbay__call", object{"name": "b__echo"}).Text())
		pending := c.Begin("a__ask", nil)
		_, answer := pending.Question()
		answer(agreed)
		assert.Equal(t, "done", pending.Wait().Text())

		assertOverOwnRate(t, c.Call("a__echo", nil))
		assertOverOwnRate(t, c.Call("patchbay__call", object{"name": "b__echo"}))
		assert.False(t, refused(c.Call("patchbay__status", nil)))
	})
}

func TestEachCallOfAScriptCountsAgainstItsCallersRate(t *testing.T) {
	r := newRig(t)
	r.settings["scripts"] = true
	r.server("a", back{"http", modern}, inReach)
	r.admit(limitedToken("ann", "2/h"))
	reply := runScript(r.as("ann", r.listen(), modern), `for (;;) await tools.call("a__echo")`)
	assert.Equal(t, []string{"a__echo ok", "a__echo ok", "a__echo not_delivered"}, innerCalls(reply))
}

func TestAnswersThatPatchbayDoesNotExpectAreCharged(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern})
	r.admit(limitedToken("ann", "1/h"))
	c := r.as("ann", r.listen(), modern)
	assertEchoes(t, c, "a")
	frame := c.Frame("9", "tools/call", object{"name": "a__echo", "requestState": "from another replica"})
	assertDelivery(t, "unknown", c.Do(http.MethodPost, frame, c.Header))
	assert.Len(t, s.Calls("echo"), 1)
}

func TestACallThatOneRateRefusesDoesNotUseUpTheOther(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern}, object{"rateLimit": "1/h"})
	r.server("b", back{"http", modern}, object{"rateLimit": "2/h"})
	r.admit(limitedToken("ann", "2/h"), tokenOf("bob"))
	url := r.listen()
	ann := r.as("ann", url, modern)

	assertEchoes(t, ann, "a")
	assert.Contains(t, ann.Call("a__echo", nil).Text(), `Server "a" is at its rateLimit`)
	assertEchoes(t, ann, "b")
	assertOverOwnRate(t, ann.Call("b__echo", nil))
	assertEchoes(t, r.as("bob", url, modern), "b")
}

func TestAReloadResetsOnlyTheRatesThatItChangesAndEndsNoSession(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	p := r.provider(object{"rateLimit": "1/h"})
	r.alsoHTTP(object{"tokens": []object{limitedToken("ann", "1/h"), limitedToken("bob", "1/h")}})
	r.save()
	url := r.listen()
	ann, bob := r.as("ann", url, legacy), r.as("bob", url, legacy)
	subject := r.dialWith(p.issue(nil), url, legacy)
	for _, c := range []*mcptest.Client{ann, bob, subject} {
		assertEchoes(t, c, "a")
	}

	r.alsoHTTP(object{
		"tokens": []object{limitedToken("ann", "1/h"), limitedToken("bob", "2/h")},
		"oidc":   object{"issuer": p.Issuer(), "audience": p.ClientID, "rateLimit": "off"},
	})
	r.reload(bob)
	assertEchoes(t, bob, "a")
	assertOverOwnRate(t, bob.Call("a__echo", nil))
	assertOverOwnRate(t, ann.Call("a__echo", nil))
	assertEchoes(t, subject, "a")
}
