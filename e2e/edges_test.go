package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestNestingPastTheLimitIsAParseError(t *testing.T) {
	const levels = 10_000 - 3 // below the frame, its params and their arguments
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy)
	c.Begin("a__hold", object{"deep": raw(strings.Repeat("[", levels+1) + strings.Repeat("]", levels+1))})
	c.Messages.Await(t, "a parse error", 1, func(m mcptest.Message) bool { return m.Code() == parseError })
	deep := raw(strings.Repeat("[", levels) + strings.Repeat("]", levels))
	assert.Equal(t, "a ran echo", c.Call("a__echo", object{"deep": deep}).Text())
	assert.Empty(t, s.Calls("hold"))
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	const limit, servers = 10_000, 10 // so that no one server's queue is full
	r := newRig(t)
	for i := range servers {
		r.child(fmt.Sprint("s", i), legacy, object{"maxConcurrent": 1})
	}
	c := r.connect(legacy)
	var last *mcptest.Pending
	for i := range limit {
		last = c.Begin(fmt.Sprintf("s%d__hold", i%servers), nil)
	}
	reply := c.Call("s0__echo", nil)
	assertDelivery(t, "not_delivered", reply)
	assert.Contains(t, reply.Text(), "10000 requests in flight")
	assert.False(t, last.Answered())

	last.Cancel()
	c.Result("ping", nil)
}

func TestOpenQuestionsAreBounded(t *testing.T) {
	const limit = 256
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy, answersAnything)
	c.Begin("a__hold", nil)
	call := s.AwaitCall("hold")
	for range limit {
		call.Ask(elicit, form)
	}
	c.Await(elicit, limit)
	refusal, _ := call.Ask(elicit, form).Wait()
	assert.Equal(t, invalidRequest, refusal.Code())
	assert.Len(t, c.Received(elicit), limit)
}

func TestSubscriptionsAreBounded(t *testing.T) {
	const limit = 1024
	r := newRig(t)
	s := r.child("a", legacy)
	c := r.connect(legacy)
	row := func(i int) object { return object{"uri": fmt.Sprint("db://rows/", i)} }
	for i := range limit {
		c.Result("resources/subscribe", row(i))
	}
	assert.Equal(t, invalidParams, c.Request("resources/subscribe", row(limit)).Code())
	assert.Len(t, s.Received("resources/subscribe"), limit)

	c.Result("resources/unsubscribe", row(0))
	c.Result("resources/subscribe", row(limit))
}

func TestAPersonsOldestLinkIsForgotten(t *testing.T) {
	const limit = 10_000
	r := newRig(t)
	r.child("a", legacy)
	var links []object
	for i := range limit + 1 {
		links = append(links, resource(fmt.Sprint("db://rows/", i)).With(object{"type": "resource_link"}))
	}
	s := r.child("b", legacy)
	s.AddTool("one", replying(object{"content": links[:1]}))
	s.AddTool("all", replying(object{"content": links}))
	r.admit(tokenOf("ann"), tokenOf("bob"))
	url := r.listen()
	ann, bob := r.as("ann", url, legacy), r.as("bob", url, legacy)
	require.False(t, refused(ann.Call("b__one", nil)))
	require.False(t, refused(bob.Call("b__all", nil)))

	assert.Equal(t, resourceNotFound, bob.Request("resources/read", object{"uri": "db://rows/0"}).Code())
	assert.Equal(t, "b", readBy(bob, "db://rows/1"))
	assert.Equal(t, "b", readBy(ann, "db://rows/0"), "another person's is older, and stays")
}

func TestTheOldestTaskIsForgotten(t *testing.T) {
	const limit, burst = 10_000, 500
	r := newRig(t)
	s := offerTasks(r.child("a", modern))
	s.AddTool("build", func(c *mcptest.Call) {
		c.Reply(task(s, "completed").With(object{"resultType": "task", "taskId": "job-" + string(c.ID)}))
	})
	c := r.connect(modern, withTasks)
	oldest, next := startTask(t, c, "a"), startTask(t, c, "a")
	for made, heard := 2, len(c.Messages.All()); made <= limit; {
		for range min(burst, limit+1-made) {
			c.Begin("a__build", nil)
			made, heard = made+1, heard+1
		}
		c.Messages.Await(t, "the handles of a burst of tasks", heard, nil)
	}

	assert.Equal(t, invalidParams, c.Request("tasks/get", oldest).Code())
	assert.Equal(t, "working", c.Result("tasks/get", next).Get("status").Text())
}
