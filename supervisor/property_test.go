package supervisor

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"patchbay/internal/call"
	"patchbay/internal/downstream/process"
)

// patience is longer than all the limits of a trial can add up to.
const patience = 30 * time.Minute

var spans = rapid.SampledFrom([]time.Duration{
	0, 0, time.Millisecond, 300 * time.Millisecond, time.Second, 4 * time.Second, 12 * time.Second,
})

// A trial is a rig to which random things happen.
type trial struct {
	*rig
	flights []*flight
	orders  []<-chan error
	stopped atomic.Bool

	mu     sync.Mutex
	faults []string // seen on other goroutines
}

// The bubble itself fails a trial that leaves a goroutine behind.
func TestCallsAreDeliveredAtMostOnceWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			tr := newTrial(t)
			defer tr.close()
			t.Repeat(map[string]func(*rapid.T){
				"call": tr.call, "burst": tr.burst, "cancel": tr.cancel, "wait": tr.wait,
				"trouble": tr.trouble, "order": tr.order, "reconfigure": tr.reconfigure,
			})
			switch rapid.SampledFrom([]string{"recover", "retire", "shut down"}).Draw(t, "ending") {
			case "recover":
				tr.recover(t)
			case "retire":
				tr.Retire()
				tr.stopped.Store(true)
			case "shut down":
				tr.shutDown()
			}
			tr.audit(t)
		})
	})
}

func newTrial(t *rapid.T) *trial {
	tr := &trial{rig: newRig(t)}
	tr.options.spawn = tr.spawn
	tr.settings.StartTimeout = 10 * time.Second
	tr.settings.ReadyWait = 5 * time.Second
	tr.settings.MaxCallTime = 30 * time.Second
	tr.settings.HealthInterval, tr.settings.HealthTimeout = 3*time.Second, time.Second
	tr.script.modern, tr.script.readAhead = rapid.Bool().Draw(t, "modern"), rapid.Bool().Draw(t, "readAhead")
	tr.drawSettings(t)
	tr.create()
	if rapid.IntRange(0, 4).Draw(t, "begun") < 4 {
		tr.Begin(nil, "")
	}
	return tr
}

func (tr *trial) drawSettings(t *rapid.T) {
	s := &tr.settings
	s.Lazy, s.Restart = rapid.Bool().Draw(t, "lazy"), !rapid.Bool().Draw(t, "no restart")
	s.IdleTimeout, s.CallTimeout = spans.Draw(t, "idleTimeout"), spans.Draw(t, "callTimeout")
	s.MaxRestarts = rapid.SampledFrom([]int{-1, -1, 0, 2}).Draw(t, "maxRestarts")
	s.MaxConcurrent = rapid.SampledFrom([]int{0, 1, 4}).Draw(t, "maxConcurrent")
}

// spawn allows a second process only beside one of an earlier launch, which may be draining.
func (tr *trial) spawn(ctx context.Context, spec process.Spec) (child, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.stopped.Load() {
		tr.faults = append(tr.faults, "a process started after a stop")
	}
	for _, p := range tr.live() {
		if p.spec.Command == spec.Command {
			tr.faults = append(tr.faults, "a process started beside a live one")
		}
	}
	return tr.fakeServer.spawn(ctx, spec)
}

// call does not wait for its call to get anywhere, so that it races with the next step.
func (tr *trial) call(t *rapid.T) {
	c := tr.newCall(job{
		Takes:    spans.Draw(t, "takes"),
		Progress: rapid.SampledFrom([]time.Duration{0, 500 * time.Millisecond}).Draw(t, "progress"),
		Then:     rapid.SampledFrom([]string{"", "", "", "", "crash", "hang"}).Draw(t, "then"),
		Padding:  rapid.SampledFrom([]string{"", "", overflowing}).Draw(t, "padding"),
	})
	c.Caller.Identity.Name = rapid.SampledFrom([]string{"ann", "bob"}).Draw(t, "client")
	tr.flights = append(tr.flights, tr.fly(c))
}

func (tr *trial) burst(t *rapid.T) {
	for range 4 {
		tr.call(t)
	}
	synctest.Wait()
}

func (tr *trial) cancel(t *rapid.T) {
	if n := len(tr.flights); n > 0 {
		tr.flights[n-rapid.IntRange(1, n).Draw(t, "age")].cancel()
	}
}

func (tr *trial) wait(t *rapid.T) { time.Sleep(spans.Draw(t, "span")) }

func (tr *trial) trouble(t *rapid.T) {
	kind := rapid.SampledFrom([]string{"crash", "hang", "thaw", "starts"}).Draw(t, "trouble")
	if kind == "starts" {
		tr.breakStarts(rapid.IntRange(0, 2).Draw(t, "broken") == 2)
		tr.slowStarts(spans.Draw(t, "startTime"))
		return
	}
	afflict := map[string]func(*fakeProcess){
		"crash": (*fakeProcess).crash, "hang": (*fakeProcess).hang, "thaw": (*fakeProcess).thaw,
	}[kind]
	for _, p := range tr.live() {
		afflict(p)
	}
}

func (tr *trial) order(t *rapid.T) {
	switch rapid.SampledFrom([]string{"start", "restart", "stop", "begin", "wake"}).Draw(t, "order") {
	case "start":
		tr.stopped.Store(false)
		tr.orders = append(tr.orders, tr.background(tr.Start))
	case "restart":
		tr.stopped.Store(false)
		tr.orders = append(tr.orders, tr.background(tr.Restart))
	case "stop":
		tr.Stop()
		tr.stopped.Store(true)
		require.Empty(t, tr.live(), "processes after a stop")
	case "begin":
		tr.Begin(nil, "")
	case "wake":
		tr.Wake()
	}
}

func (tr *trial) reconfigure(t *rapid.T) {
	if tr.drawSettings(t); rapid.Bool().Draw(t, "relaunch") {
		tr.settings.Launch.Command += "+"
	}
	tr.Reconfigure(new(tr.settings))
}

// recover checks that nothing which has happened keeps a mended server from working.
func (tr *trial) recover(t *rapid.T) {
	tr.land(t)
	pass(stopTime)
	require.LessOrEqual(t, len(tr.live()), 1, "processes when no call is in flight")
	tr.breakStarts(false)
	tr.slowStarts(0)
	tr.stopped.Store(false)
	require.NoError(t, tr.Restart(tr.ctx))
	require.Equal(t, call.Answered, tr.send(job{}).outcome())
}

// land waits for every call and order to be answered.
func (tr *trial) land(t *rapid.T) {
	expired := time.After(patience)
	for _, f := range tr.flights {
		select {
		case <-f.done:
		case <-expired:
			t.Fatalf("call %d is never answered", f.id)
		}
	}
	for _, outcome := range tr.orders {
		select {
		case err := <-outcome:
			t.Log("a start ended with:", err)
		case <-expired:
			t.Fatal("a start is never answered")
		}
	}
	tr.orders = nil
}

func (tr *trial) audit(t *rapid.T) {
	tr.land(t)
	// Whatever still lies in a pipe gets its chance to arrive late.
	for _, p := range tr.live() {
		p.thaw()
	}
	synctest.Wait()
	tr.close()
	assert.Empty(t, tr.faults)
	for _, f := range tr.flights {
		deliveries := tr.deliveries(f.id)
		require.LessOrEqual(t, deliveries, 1, "deliveries of call %d", f.id)
		switch f.outcome() {
		case call.Answered:
			answer, _ := f.reply.Result.Get("job").Int()
			require.EqualValues(t, f.id, answer, "a call has another's answer")
		case call.NotDelivered:
			require.Zero(t, deliveries, "deliveries of call %d, which was not_delivered", f.id)
		default:
			require.Equal(t, call.Unknown, f.outcome())
		}
	}
}
