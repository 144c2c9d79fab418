package invoke

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/identity"
	"patchbay/internal/instances"
	"patchbay/internal/wire"
	"patchbay/registry"
	"patchbay/supervisor"
)

const (
	maxTasks = 10_000 // of each identity
	// maxTaskLife is how long a task that nobody asks about keeps its server from going idle.
	maxTaskLife = 24 * time.Hour
)

// tasks routes each task's handle to its server, for the client that it was given to.
type tasks struct {
	mu     sync.Mutex // makes a look and an addition one step
	routes *identity.Cache[taskHandle, Task]
}

type taskHandle struct {
	owner call.Owner
	id    string
}

// Task is a task at one instance of a server.
type Task struct {
	Instance *supervisor.Instance
	ID       string // at the server
}

func newTasks() *tasks { return &tasks{routes: identity.NewCache[taskHandle, Task](maxTasks)} }

// adopt records the task that a result may be the handle of. Its id changes only if another server's task has it.
func (ts *tasks) adopt(caller *call.Caller, in *supervisor.Instance, result wire.Object) wire.Object {
	if !era.IsTask(result) {
		return result
	}
	t := Task{in, result.Get("taskId").Text()}
	t.Observe(result)
	handle := taskHandle{caller.Owner(), t.ID}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if other, taken := ts.routes.Get(handle); taken && other != t {
		handle.id += "-" + rand.Text()
	}
	if forgotten, ok := ts.routes.Add(caller.Identity, handle, t); ok {
		forgotten.release() // nobody can ask about it any more
	}
	return t.ShownAs(handle.id, result)
}

// FindTask returns the task that a caller knows by id.
func (iv *Invoker) FindTask(caller *call.Caller, id string) (Task, bool) {
	return iv.tasks.routes.Get(taskHandle{caller.Owner(), id})
}

// Observe keeps a server up for as long as the state of its task says that it is at work.
func (t Task) Observe(state wire.Object) {
	switch state.Get("status").Text() {
	case "completed", "failed", "cancelled":
		t.release()
	case "working", "input_required":
		life := maxTaskLife
		if ms, ok := state.Get("ttlMs").Int(); ok && ms < life.Milliseconds() {
			life = time.Duration(ms) * time.Millisecond
		}
		t.Instance.KeepForTask(t.ID, time.Now().Add(life))
	}
}

// release ends this task's hold on its server, which may then go idle.
func (t Task) release() { t.Instance.KeepForTask(t.ID, time.Time{}) }

// ShownAs returns the state of the task under the id that its client knows.
func (t Task) ShownAs(id string, state wire.Object) wire.Object {
	if id == t.ID || state.Get("taskId") == nil {
		return state
	}
	return state.With("taskId", wire.String(id))
}

// A taskAddress is the handle of a task, which leads to the instance that made it.
type taskAddress struct {
	links  *links
	owner  call.Owner
	method string
	id     string // as the client knows it
	task   Task   // zero if the client has no such task
}

func (a *taskAddress) certain(*instances.CallerScope) bool { return true }

func (a *taskAddress) locate(v *instances.View) (registry.Route, bool) {
	source := v.SourceOf(a.task.Instance)
	return registry.Route{Source: source, Key: a.task.ID}, source >= 0
}

func (a *taskAddress) missing(*instances.CallerScope) (call.Reply, Target) {
	return call.Failf(mcp.INVALID_PARAMS, "unknown task %.200q", a.id), Target{}
}

func (a *taskAddress) rewrite(route Route, params wire.Object) wire.Object {
	return params.With("taskId", wire.String(route.Key))
}

func (a *taskAddress) restore(route Route, reply call.Reply) call.Reply {
	forgotten := a.method == call.TasksGet && reply.ErrorCode() == mcp.INVALID_PARAMS
	cancelled := a.method == call.TasksCancel && reply.Error == nil
	if forgotten || cancelled {
		a.task.release()
	}
	a.task.Observe(reply.Result)
	reply.Result = a.task.ShownAs(a.id, reply.Result)
	if outcome := reply.Result.Get("result"); outcome.IsObject() && route.view.HasResources(route.source) {
		reply.Result = reply.Result.With("result", linker{a.links, a.owner, route}.toolResult(outcome.Object()).Value())
	}
	return reply
}
