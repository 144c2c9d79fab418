package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

var withTasks = object{"extensions": object{meta + "tasks": object{}}}

// task returns the state of the task that every server here calls "job-1".
func task(s *mcptest.Server, status string) object {
	const when = "2026-08-01T10:00:00Z"
	return object{
		"taskId": "job-1", "status": status, "statusMessage": s.Name(),
		"createdAt": when, "lastUpdatedAt": when, "ttlMs": 3_600_000,
	}
}

// offerTasks adds a tool, "build", that answers with a task.
func offerTasks(s *mcptest.Server) *mcptest.Server {
	s.Capabilities = s.Capabilities.With(withTasks)
	s.AddTool("build", replying(task(s, "working").With(object{"resultType": "task"})))
	s.Handle("tasks/get", replying(task(s, "working")))
	s.Handle("tasks/update", replying(nil))
	s.Handle("tasks/cancel", replying(nil))
	return s
}

func startTask(t *testing.T, c *mcptest.Client, server string) (handle object) {
	t.Helper()
	reply := c.Call(server+"__build", nil)
	require.Equal(t, "task", reply.Result.Get("resultType").Text(), reply.Raw)
	return object{"taskId": reply.Result.Get("taskId")}
}

func TestEachTaskIsRoutedToItsServer(t *testing.T) {
	each(t, []front{{"stdio", modern}, {"http", modern}}, func(t *testing.T, r *rig, f front) {
		a, b := offerTasks(r.child("a", modern)), offerTasks(r.server("b", back{"http", modern}))
		c := r.client(f, withTasks)
		assert.NotEmpty(t, c.Result("server/discover", nil).Get("capabilities", "extensions", meta+"tasks"))
		handles := []object{startTask(t, c, "a"), startTask(t, c, "b")}

		for i, s := range []*mcptest.Server{a, b} {
			state := c.Result("tasks/get", handles[i])
			assert.Equal(t, s.Name(), state.Get("statusMessage").Text())
			assert.Equal(t, handles[i]["taskId"], state.Get("taskId"))
			c.Result("tasks/update", handles[i].With(object{"inputResponses": object{"q": accepted}}))
			c.Result("tasks/cancel", handles[i])
			for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
				assert.Equal(t, "job-1", s.Await(method, 1).Params.Get("taskId").Text(), method)
			}
			assert.Equal(t, mcptest.Encode(accepted), s.Await("tasks/update", 1).Params.Get("inputResponses", "q"))
		}
	})
}

func TestATaskIsOnlyForItsOwner(t *testing.T) {
	r := newRig(t)
	s := offerTasks(r.child("a", modern))
	url := r.listen()
	owner := r.dial(url, modern, withTasks)
	handle := startTask(t, owner, "a")

	assert.Equal(t, invalidParams, owner.Request("tasks/get", object{"taskId": "job-2"}).Code(),
		"a task that was never handed out")
	assert.NotEmpty(t, r.dial(url, legacy).Request("tasks/get", handle).Error)
	assert.Empty(t, s.Received("tasks/get"))
}

func TestTheExperimentalTasksAreNotOffered(t *testing.T) {
	r := newRig(t)
	experimental := object{"tasks": object{"list": object{}, "requests": object{"tools": object{"call": object{}}}}}
	s := r.child("a", legacy)
	s.Capabilities = s.Capabilities.With(experimental)
	c := r.serve().client(legacy)
	c.Capabilities = experimental

	assert.Empty(t, c.Open().Get("capabilities", "tasks"))
	assert.Empty(t, s.Await("initialize", 1).Params.Get("capabilities", "tasks"))
	assert.Equal(t, methodNotFound, c.Request("tasks/list", nil).Code())
	c.Result("tools/call", object{"name": "a__echo", "task": object{"ttl": 1000}})
	assert.Empty(t, s.AwaitCall("echo").Params.Get("task"), "the server would answer with a handle that nobody can use")
}

func TestAChangeOfATaskReachesTheClientThatFollowsIt(t *testing.T) {
	const changed = "notifications/tasks"
	r := newRig(t)
	offerTasks(r.child("a", modern))
	s := offerTasks(r.child("b", modern))
	c := r.connect(modern, withTasks)
	startTask(t, c, "a")
	handle := startTask(t, c, "b")
	listen := c.Listen(object{"taskIds": []any{handle["taskId"]}})

	following := s.Messages.Await(t, "a subscription to the task", 1, func(c *mcptest.Call) bool {
		return c.Params.Get("notifications", "taskIds") == `["job-1"]`
	})
	following.Notify(changed, task(s, "cancelled").With(object{"_meta": object{meta + "subscriptionId": following.ID}}))
	notice := c.Await(changed, 1).Params
	assert.Equal(t, handle["taskId"], notice.Get("taskId"))
	assert.Equal(t, listen.ID, notice.Get("_meta", meta+"subscriptionId"))
}
