//go:build unix

package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func (r *rig) signalDaemon(signal syscall.Signal) {
	pid := r.daemon()
	require.NoError(r.t, syscall.Kill(pid, signal))
	awaitEnd(r.t, pid)
}

func TestTheConversationOutlastsTheDaemon(t *testing.T) {
	type ending struct {
		era    era
		signal syscall.Signal
	}
	eachCase(t, map[string]ending{
		"legacy, killed": {legacy, syscall.SIGKILL}, "legacy, terminated": {legacy, syscall.SIGTERM},
		"modern, killed": {modern, syscall.SIGKILL}, "modern, terminated": {modern, syscall.SIGTERM},
	}, func(t *testing.T, r *rig, e ending) {
		s := r.child("a", legacy)
		r.share()
		c, other := r.window(e.era, answersAnything), r.window(legacy)
		c.List(mcptest.Prompts)
		subscribe(c, e.era, "note://dropped")()
		subscribe(c, e.era, "note://kept")
		pending := c.Begin("a__hold", nil)
		first := s.AwaitCall("hold").Process
		s.AddTool("new", nil)

		r.signalDaemon(e.signal)
		assertDelivery(t, "unknown", pending.Wait())
		first.AwaitExit()
		c.Await(mcptest.Tools.Changed, 1)
		assert.Contains(t, toolNames(c), "a__new")
		subscription := awaitSubscription(t, s, 2, "note://kept")
		subscription.Notify("notifications/resources/updated", object{"uri": "note://dropped"})
		subscription.Notify("notifications/resources/updated", object{"uri": "note://kept"})
		assert.Equal(t, "note://kept", c.Await("notifications/resources/updated", 1).Params.Get("uri").Text())

		assert.Len(t, s.Calls("hold"), 1)
		assert.Same(t, s.AwaitStart(2), reach(other, s))
		pending = c.Begin("a__hold", nil)
		converse(t, pending, s.AwaitCall("hold"), elicit, form, accepted)
		assert.Empty(t, c.Received(mcptest.Prompts.Changed))
		assert.Len(t, c.Received("notifications/subscriptions/acknowledged"), map[era]int{modern: 3}[e.era])
		assert.Empty(t, c.Messages.Filter(func(m mcptest.Message) bool { return m.ID.Text() != "" }),
			"the relay's own requests stay its own")
	})
}

func TestTheLogLevelOutlastsTheDaemon(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.share()
	r.window(legacy).Result("logging/setLevel", object{"level": "error"})
	r.signalDaemon(syscall.SIGKILL)
	restored := s.Await("logging/setLevel", 2)
	assert.Same(t, s.AwaitStart(2), restored.Process)
	assert.Equal(t, "error", restored.Params.Get("level").Text())
}

func TestAQuestionDiesWithTheDaemon(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", legacy)
		r.share()
		c := r.window(era, answersAnything)
		pending := c.Begin("a__hold", nil)
		s.AwaitCall("hold").Ask(elicit, form)
		question, answer := pending.Question()

		r.signalDaemon(syscall.SIGKILL)
		s.AwaitStart(2)
		if era == legacy {
			assert.Equal(t, question.ID, c.Await("notifications/cancelled", 1).Params.Get("requestId"))
		}
		answer(accepted)
		assert.True(t, refused(pending.Wait()))
		assertEchoes(t, c, "a")
		assert.Len(t, s.Calls("hold"), 1, "the answer does not run the tool again")
	})
}
