package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

const elicit = "elicitation/create"

var (
	answersAnything = object{
		"elicitation": object{"form": object{}, "url": object{}}, "sampling": object{}, "roots": object{"listChanged": true},
	}

	form = object{
		"message":         "Which tea?",
		"requestedSchema": object{"type": "object", "properties": object{"tea": object{"type": "string"}}},
	}
	signIn   = object{"mode": "url", "message": "Sign in", "url": "https://login.example/start"}
	accepted = object{"action": "accept", "content": object{"tea": "oolong"}}
)

// converse passes a question from a held call to the client and its answer back.
// It returns the question as the client saw it, and the call that goes on.
func converse(
	t *testing.T, pending *mcptest.Pending, call *mcptest.Call, method string, params, result object,
) (raw, *mcptest.Call) {
	t.Helper()
	asked := call.Ask(method, params)
	question, answer := pending.Question()
	assert.Equal(t, method, question.Method)
	for key, value := range params {
		if key != "elicitationId" {
			assert.Equal(t, mcptest.Encode(value), question.Params.Get(key), key)
		}
	}
	answer(result)
	got, call := asked.Wait()
	assert.JSONEq(t, string(mcptest.Encode(result)), string(got.Result), got.Raw)
	return question.Params, call
}

func TestEveryKindOfQuestionCrossesEveryPairing(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		s := r.child("a", serverEra)
		c := r.connect(clientEra, answersAnything)
		pending := c.Begin("a__hold", object{"n": 1})
		call := s.AwaitCall("hold")

		_, call = converse(t, pending, call, elicit, form, accepted)
		_, call = converse(t, pending, call, "roots/list", nil, object{"roots": []object{{"uri": "file:///project"}}})
		text := object{"type": "text", "text": "A haiku"}
		_, call = converse(t, pending, call, "sampling/createMessage",
			object{"messages": []object{{"role": "user", "content": text}}, "maxTokens": 17, "metadata": awkward},
			object{"role": "assistant", "content": text, "model": "m"})

		visit := signIn
		if serverEra == legacy {
			visit = signIn.With(object{"elicitationId": "e1"})
		}
		seen, call := converse(t, pending, call, elicit, visit, object{"action": "accept"})
		assert.Equal(t, clientEra == legacy, seen.Get("elicitationId") != "", "only the legacy era has the id: %s", seen)

		assert.Equal(t, raw(`{"n":1}`), call.Params.Get("arguments"))
		call.Reply(mcptest.Text("done"))
		assert.Equal(t, "done", pending.Wait().Text())
		assert.Len(t, s.Calls("hold"), map[era]int{legacy: 1, modern: 5}[serverEra])
	})
}

func TestQuestionsCrossEveryTransport(t *testing.T) {
	each(t, remotes, func(t *testing.T, r *rig, b back) {
		s := r.server("a", b)
		url := r.listen()
		for _, era := range eras {
			pending := r.dial(url, era, answersAnything).Begin("a__hold", nil)
			_, call := converse(t, pending, s.AwaitCall("hold"), elicit, form, accepted)
			call.Reply(mcptest.Text("done"))
			assert.Equal(t, "done", pending.Wait().Text())
		}
	})
}

func TestPromptsAndReadsCanAskToo(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		s := r.child("a", serverEra)
		s.SetList(mcptest.Prompts, object{"name": "p"})
		c := r.connect(clientEra, answersAnything)
		for method, params := range map[string]object{
			"prompts/get": {"name": "a__p"}, "resources/read": {"uri": "note://1"},
		} {
			s.Handle(method, mcptest.Hold)
			pending := c.Start(method, params)
			_, call := converse(t, pending, s.Await(method, 1), elicit, form, accepted)
			call.Reply(object{"x-done": true})
			assert.Equal(t, raw("true"), pending.Wait().Result.Get("x-done"))
		}
	})
}

func TestAQuestionTheClientCannotAnswerFailsAtOnce(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", legacy)
		c := r.dial(r.listen(), era, object{"elicitation": object{"form": object{}}})
		pending := c.Begin("a__hold", nil)
		call := s.AwaitCall("hold")
		for method, params := range map[string]object{elicit: signIn, "sampling/createMessage": {"maxTokens": 1}} {
			answer, _ := call.Ask(method, params).Wait()
			assert.NotEmpty(t, answer.Error, method)
			assert.Empty(t, c.Received(method))
		}
		call.Reply(mcptest.Text("did without"))
		assert.Equal(t, "did without", pending.Wait().Text())
	})
}

func TestAModernServersQuestionIsNotPutToAClientThatCannotAnswer(t *testing.T) {
	r := newRig(t)
	s := r.child("a", modern)
	c := r.connect(legacy)
	pending := c.Begin("a__hold", nil)
	s.AwaitCall("hold").Ask(elicit, form)
	assert.True(t, refused(pending.Wait()))
	assert.Empty(t, c.Received(elicit))
}

func TestAQuestionThatCouldBeForEitherClientGoesToNeither(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	url := r.listen()
	one, two := r.dial(url, legacy, answersAnything), r.dial(url, legacy, answersAnything)
	answer, _ := s.Await("initialize", 1).Ask(elicit, form).Wait()
	assert.NotEmpty(t, answer.Error, "with no call in flight")

	one.Begin("a__hold", nil)
	call := s.AwaitCall("hold")
	two.Begin("a__hold", nil)
	s.AwaitCall("hold")
	answer, _ = call.Ask(elicit, form).Wait()
	assert.NotEmpty(t, answer.Error, "with a call of each in flight")
	assert.Empty(t, one.Received(elicit))
	assert.Empty(t, two.Received(elicit))
}

func TestAQuestionOnACallsOwnStreamGoesToItsClient(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", legacy})
	url := r.listen()
	asker, other := r.dial(url, legacy, answersAnything), r.dial(url, legacy, answersAnything)
	pending, call := asker.Begin("a__hold", nil), s.AwaitCall("hold")
	other.Begin("a__hold", nil)
	s.AwaitCall("hold")

	asked := call.Ask(elicit, form)
	question, answer := pending.Question()
	other.Send(mcptest.Encode(object{"jsonrpc": "2.0", "id": question.ID, "result": object{"action": "decline"}}))
	answer(accepted)
	got, _ := asked.Wait()
	assert.Equal(t, "accept", got.Result.Get("action").Text(), "only the client that was asked can answer")
	assert.Empty(t, other.Received(elicit))
}

func TestRequestStateIsGoodOnceAndForItsOwnCall(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(modern, answersAnything)
	pending := c.Begin("a__hold", nil)
	asked := s.AwaitCall("hold").Ask(elicit, form)
	result := pending.Wait().Result
	state := result.Get("requestState").Text()
	require.GreaterOrEqual(t, len(state), 22, "too short to be unguessable")
	responses := object{}
	for key := range result.Get("inputRequests").Members() {
		responses[key] = accepted
	}
	repeat := func(tool, state string) *mcptest.Pending {
		return c.Start("tools/call", object{
			"name": tool, "arguments": object{}, "inputResponses": responses, "requestState": state,
		})
	}

	for _, forged := range []string{"made-up", state + "A", state[:len(state)-1]} {
		assert.Equal(t, invalidParams, repeat("a__hold", forged).Wait().Code(), forged)
	}
	assert.Equal(t, invalidParams, repeat("a__echo", state).Wait().Code(), "for another tool")

	pending = repeat("a__hold", state)
	_, call := asked.Wait()
	call.Reply(mcptest.Text("done"))
	assert.Equal(t, "done", pending.Wait().Text())
	assert.Equal(t, invalidParams, repeat("a__hold", state).Wait().Code(), "a second time")
	assert.Len(t, s.Received("tools/call"), 1)
}

func TestAHeldCallThatIsAbandonedEndsAtMaxCallTime(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"maxCallTime": "2s"})
	c := r.connect(modern, answersAnything)
	pending, call := c.Begin("a__hold", nil), s.AwaitCall("hold")
	call.Ask(elicit, form)
	_, answer := pending.Question()

	call.AwaitCancelled()
	answer(accepted)
	assert.True(t, refused(pending.Wait()))
	assert.Len(t, s.Calls("hold"), 1)
}

func TestACrashWhileTheClientIsAnsweringIsUnknown(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", legacy)
		c := r.connect(era, answersAnything)
		pending, call := c.Begin("a__hold", nil), s.AwaitCall("hold")
		call.Ask(elicit, form)
		_, answer := pending.Question()
		call.Process.Exit(1, "gone")
		s.AwaitStart(2)

		answer(accepted)
		assertDelivery(t, "unknown", pending.Wait())
		assertEchoes(t, c, "a")
		assert.Len(t, s.Calls("hold"), 1)
	})
}

func TestRoundsWithoutQuestionsAreBounded(t *testing.T) {
	r := newRig(t)
	s := r.child("a", modern)
	s.AddTool("dither", replying(object{"resultType": "input_required", "requestState": "again"}))
	assert.True(t, refused(r.connect(legacy).Call("a__dither", nil)))
	require.Greater(t, len(s.Calls("dither")), 1)
	assert.Equal(t, "again", s.Calls("dither")[1].Params.Get("requestState").Text())
}

func TestTheEndOfAURLElicitationReachesTheClientThatWasAsked(t *testing.T) {
	const complete = "notifications/elicitation/complete"
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy, answersAnything)
	seen, call := converse(t, c.Begin("a__hold", nil), s.AwaitCall("hold"), elicit,
		signIn.With(object{"elicitationId": "e1"}), object{"action": "accept"})
	call.Reply(mcptest.Text("waiting for the browser"))
	s.Notify(complete, object{"elicitationId": "e1"})
	assert.Equal(t, seen.Get("elicitationId"), c.Await(complete, 1).Params.Get("elicitationId"))
}

func TestADemandForURLElicitationKeepsItsAddress(t *testing.T) {
	const elicitationRequired = -32042
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.child("a", legacy).AddTool("locked", func(c *mcptest.Call) {
			c.Answer(mcptest.Encode(object{"jsonrpc": "2.0", "id": c.ID, "error": object{
				"code": elicitationRequired, "message": "Sign in first",
				"data": object{"elicitations": []object{signIn.With(object{"elicitationId": "e1"})}},
			}}))
		})
		reply := r.connect(era, answersAnything).Call("a__locked", nil)
		assert.Contains(t, reply.Raw, signIn["url"])
		assert.Equal(t, era == legacy, reply.Code() == elicitationRequired, "only the legacy era has the code: %s", reply.Raw)
	})
}

func TestServersAreToldTheRightCapabilities(t *testing.T) {
	told := func(s *mcptest.Server) raw { return s.Await("initialize", 1).Params.Get("capabilities") }
	t.Run("one client", func(t *testing.T) {
		r := newRig(t)
		a, rootless := r.child("a", legacy), r.child("rootless", legacy, object{"roots": false})
		modernRootless := r.child("m", modern, object{"roots": false})
		assertEchoes(t, r.connect(legacy, object{"roots": object{"listChanged": true}, "sampling": object{}}), "m")
		assert.JSONEq(t, `{"roots":{"listChanged":true},"sampling":{}}`, string(told(a)))
		assert.JSONEq(t, `{"sampling":{}}`, string(told(rootless)))
		assert.JSONEq(t, `{"sampling":{}}`,
			string(modernRootless.AwaitCall("echo").Params.Get("_meta", meta+"clientCapabilities")))

		answer, _ := rootless.Await("initialize", 1).Ask("roots/list", nil).Wait()
		assert.Empty(t, answer.Result.Get("roots").Items())
	})
	t.Run("many clients", func(t *testing.T) {
		r := newRig(t)
		a, m := r.child("a", legacy), r.child("m", modern)
		url := r.listen()
		for _, own := range []object{answersAnything, {"sampling": object{}}} {
			assertEchoes(t, r.dial(url, legacy, own), "m")
			assert.JSONEq(t, string(mcptest.Encode(own)),
				string(m.AwaitCall("echo").Params.Get("_meta", meta+"clientCapabilities")))
		}
		assert.NotEmpty(t, told(a).Get("elicitation"))
		assert.NotEmpty(t, told(a).Get("sampling"))
		assert.Empty(t, told(a).Get("roots"))
	})
}

func TestAChangeOfRootsIsPassedOnAndCanBeFollowedUp(t *testing.T) {
	const changed = "notifications/roots/list_changed"
	r := newRig(t)
	s, rootless := r.child("a", legacy), r.child("rootless", legacy, object{"roots": false})
	c := r.connect(legacy, answersAnything)
	c.Notify(changed, nil)

	asked := s.Await(changed, 1).Ask("roots/list", nil)
	c.Send(`{"jsonrpc":"2.0","id":` + c.Await("roots/list", 1).ID + `,"result":{"roots":[{"uri":"file:///moved"}]}}`)
	answer, _ := asked.Wait()
	assert.Equal(t, []string{"file:///moved"}, answer.Result.Get("roots").Each("uri"))
	assertEchoes(t, c, "rootless")
	assert.Empty(t, rootless.Received(changed))
}
