package instances

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/observe"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
	"patchbay/supervisor"
)

// A rig is a Manager whose servers each lack a variable, so that nothing is ever run.
type rig struct {
	*Manager
	t *testing.T
}

func newRig(t *testing.T, pinDir string) *rig {
	life, end := context.WithCancel(context.Background())
	log, redactor := hclog.NewNullLogger(), new(redact.Redactor)
	m := NewManager(life, Options{
		Supervisor: supervisor.Options{Log: log, Redactor: redactor},
		Pins:       pin.Store{Dir: pinDir, Redactor: redactor},
		Events:     observe.New(log, redactor, history.NewStore(history.FilesOf("", ""), nil)),
	})
	t.Cleanup(func() {
		end()
		m.Wait()
	})
	return &rig{m, t}
}

func (r *rig) load(servers string) {
	cfg, err := config.Parse("", []byte("mcpServers: {"+servers+"}"))
	require.NoError(r.t, err)
	r.Reload(cfg)
}

// scoped returns a rig whose one server has a scope.
func scoped(t *testing.T, scope string) *rig {
	r := newRig(t, "")
	r.load(`a: {command: "${NOT_SET_ANYWHERE}", scope: ` + scope + `}`)
	return r
}

func (r *rig) admit() (caller *call.Caller, leave func()) {
	ended := make(chan struct{})
	caller = &call.Caller{Directory: "/project", Session: &call.Session{Ended: ended}}
	r.Begin(caller)
	synctest.Wait()
	return caller, func() { close(ended); synctest.Wait() }
}

func TestClientsWithTheSameInstancesShareOneView(t *testing.T) {
	for scope, shared := range map[string]bool{"shared": true, "project": true, "session": false} {
		synctest.Test(t, func(t *testing.T) {
			r := scoped(t, scope)
			first, _ := r.admit()
			second, _ := r.admit()
			assert.Equal(t, shared, r.View(first) == r.View(second), scope)
		})
	}
}

func TestAProjectEndsFiveMinutesAfterItsLastClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := scoped(t, "project")
		instancesAfter := func(d time.Duration) int {
			time.Sleep(d)
			synctest.Wait()
			return len(r.current.Load().members)
		}
		_, leave := r.admit()
		leave()
		assert.Equal(t, 1, instancesAfter(4*time.Minute))

		caller, leave := r.admit()
		r.View(caller)
		assert.Equal(t, 1, instancesAfter(time.Hour))
		leave()
		assert.Equal(t, 1, instancesAfter(5*time.Minute-time.Second))
		assert.Zero(t, instancesAfter(time.Second))
		for key := range r.views.last.Range {
			t.Errorf("the view of %v is still kept", key)
		}
	})
}

func TestAShellsSessionServerEndsSomeMinutesAfterItsLastCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := scoped(t, "session")
		command := func(directory string, runsFor time.Duration) *supervisor.Instance {
			ended := make(chan struct{})
			defer close(ended)
			caller := &call.Caller{Directory: directory, Session: &call.Session{Ended: ended, Shell: new(call.Shell)}}
			r.Begin(caller)
			time.Sleep(runsFor)
			return r.Scope(caller).Members[0].Instance
		}
		first := command("/one", 0)
		time.Sleep(call.ShellLinger - time.Second)
		assert.Same(t, first, command("/two", time.Hour))
		time.Sleep(call.ShellLinger - time.Second)
		assert.Len(t, r.InstancesOf("a"), 1)
		time.Sleep(2 * time.Second)
		assert.Empty(t, r.InstancesOf("a"))
	})
}
