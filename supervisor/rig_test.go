package supervisor

import (
	"context"
	"flag"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

func TestMain(m *testing.M) {
	// These are defaults, which the command line overrides.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "200")
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m)
}

// A rig is an instance and its fake server. It lives in a synctest bubble, where times are exact.
type rig struct {
	*Instance
	*fakeServer
	t        require.TestingT
	ctx      context.Context
	shutDown context.CancelFunc
	settings config.Server
	options  Options
	slept    atomic.Int64 // how far the wall clock is ahead of the timers
	lastJob  int
}

func newRig(t require.TestingT) *rig {
	r := &rig{t: t, fakeServer: newFakeServer(), settings: config.Server{
		Name:         "a",
		Launch:       config.Launch{Transport: config.Stdio, Command: "fake", Protocol: config.ProtocolAuto},
		StartTimeout: 2 * time.Minute, ReadyWait: 20 * time.Second,
		CallTimeout: 5 * time.Minute, MaxCallTime: time.Hour,
		HealthInterval: 15 * time.Second, HealthTimeout: 5 * time.Second,
		Restart: true, MaxRestarts: -1, MaxBackoff: 30 * time.Second, MaxConcurrent: 64,
	}}
	r.ctx, r.shutDown = context.WithCancel(context.Background())
	redactor := new(redact.Redactor)
	r.options = Options{
		Log: hclog.NewNullLogger(), Redactor: redactor, Store: catalog.Store{Redactor: redactor}, MaxMessageSize: 1 << 20,
		OnChange:  func(*Instance, status.Server) {},
		OnNotice:  func(*Instance, string, wire.Object) {},
		spawn:     r.spawn,
		wallClock: func() time.Time { return time.Now().Add(time.Duration(r.slept.Load())) },
	}
	return r
}

// bubble runs a test on a rig with default settings, which must leave nothing running.
func bubble(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.options.Store.Dir = t.TempDir()
		defer r.close()
		test(t, r)
	})
}

func (r *rig) close() {
	r.shutDown()
	<-r.Ended()
	assert.Empty(r.t, r.live(), "processes left running")
}

func (r *rig) create() { r.Instance = New(r.ctx, new(r.settings), r.options) }

func (r *rig) begin() {
	r.create()
	r.Begin(nil, "")
	synctest.Wait()
}

// beginWarm is begin after an earlier run has saved the catalog.
func (r *rig) beginWarm() {
	r.begin()
	r.Retire()
	<-r.Ended()
	r.edit(func() { r.processes, r.messages = nil, nil })
	r.begin()
}

func (r *rig) reconfigure() {
	r.Reconfigure(new(r.settings))
	synctest.Wait()
}

// relaunch reconfigures the server with a launch that it has not had before.
func (r *rig) relaunch() {
	r.settings.Launch.Command += "+"
	r.reconfigure()
}

// pass lets time go by, and all that is due happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) state() status.State {
	synctest.Wait()
	return r.Status().State
}

// process returns the one live process.
func (r *rig) process() *fakeProcess {
	synctest.Wait()
	live := r.live()
	require.Len(r.t, live, 1)
	return live[0]
}

func (r *rig) crash() {
	r.process().crash()
	synctest.Wait()
}

func (r *rig) breakStarts(broken bool) { r.behave(func(s *script) { s.broken = broken }) }

func (r *rig) slowStarts(d time.Duration) { r.behave(func(s *script) { s.startTime = d }) }

// fail begins with a server that cannot start, and waits until it has failed.
func (r *rig) fail() {
	r.breakStarts(true)
	r.begin()
	for r.state() != status.Failed {
		pass(10 * time.Millisecond)
	}
}

func (r *rig) names(kind catalog.Kind) (names []string) {
	synctest.Wait()
	for _, item := range r.Status().Catalog.Items(kind) {
		names = append(names, item.Key)
	}
	return names
}

// A person is a client who takes some time over each question.
type person struct{ takes time.Duration }

func (person) Notify(string, wire.Object) {}

func (p person) Ask(ctx context.Context, _ string, _ wire.Object) call.Reply {
	select {
	case <-time.After(p.takes):
	case <-ctx.Done():
	}
	return call.Result()
}

// A flight is a call under way. Its reply and took are set when done closes.
type flight struct {
	id     int
	cancel context.CancelFunc
	done   chan struct{}
	reply  call.Reply
	took   time.Duration
}

func (r *rig) newCall(j job) *call.Call {
	r.lastJob++
	j.ID = r.lastJob
	params := wire.Encode(object{"name": "work", "arguments": object{
		"id": j.ID, "takes": int64(j.Takes), "progress": int64(j.Progress), "asks": j.Asks,
		"then": j.Then, "padding": j.Padding,
	}})
	return &call.Call{Method: call.ToolsCall, Params: params.Object(), Caller: &call.Caller{}, Peer: person{}}
}

// deliver takes a call through the steps of a Delivery, as the invoker does when its route holds.
func (r *rig) deliver(ctx context.Context, c *call.Call) call.Reply {
	var d Delivery
	defer d.End()
	for in := r.Instance; ; {
		if err := d.Await(ctx, in, c); err != nil {
			return d.Fail(ctx, c, err)
		}
		if reply, again := d.Send(ctx, c); !again {
			return reply
		}
	}
}

// fly starts the newest call, and lets nothing else happen.
func (r *rig) fly(c *call.Call) *flight {
	ctx, cancel := context.WithCancel(context.Background())
	f, began := &flight{id: r.lastJob, cancel: cancel, done: make(chan struct{})}, time.Now()
	go func() {
		defer close(f.done)
		defer cancel()
		f.reply = r.deliver(ctx, c)
		f.took = time.Since(began)
	}()
	return f
}

// send starts a call, and returns when it has got as far as it can.
func (r *rig) send(j job, edits ...func(*call.Call)) *flight {
	c := r.newCall(j)
	for _, edit := range edits {
		edit(c)
	}
	defer synctest.Wait()
	return r.fly(c)
}

func (f *flight) outcome() call.Outcome {
	<-f.done
	return f.reply.Outcome
}

func (f *flight) text() string {
	<-f.done
	return f.reply.Result.Get("content").Elements()[0].Get("text").Text()
}

func (r *rig) subscribe(uri string) call.Reply {
	params := wire.Object{wire.Field("uri", wire.String(uri))}
	return r.deliver(r.ctx, &call.Call{Method: call.Subscribe, Params: params, Caller: &call.Caller{}, Peer: person{}})
}

// background starts an order that waits for an attempt.
func (r *rig) background(order func(context.Context) error) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- order(context.Background()) }()
	synctest.Wait()
	return outcome
}

// gaps returns the times between one start of the server and the next.
func (r *rig) gaps() (gaps []time.Duration) {
	all := r.started()
	for i, p := range all[1:] {
		gaps = append(gaps, p.born.Sub(all[i].born))
	}
	return gaps
}

// heardBy returns the messages with a method that one process has read.
func (r *rig) heardBy(p *fakeProcess, method string) []message {
	return slices.DeleteFunc(r.received(method), func(m message) bool { return m.by != p })
}
