package supervisor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"patchbay/internal/catalog"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/era"
	"patchbay/internal/era/back"
	"patchbay/internal/observe/status"
)

var errRetired = errors.New("is being replaced")

// A loop owns the life of an instance. Only its goroutine touches these fields.
type loop struct {
	*Instance
	ctx  context.Context
	next snapshot // the one being prepared

	audience     back.Audience
	begun        bool
	retired      bool
	warmUp       bool // it was started only to be listed
	era          era.Era
	savedCatalog savedCatalog

	account          *oauth.Account
	lastAccount      *oauth.Account // that of the last attempt
	linkWithoutLogin *link          // the last link that failed for lack of a login, until another is ready
	awaitsSave       bool           // the login that it lacked will be back once another process has saved it

	attempt        *attempt
	waiters        []chan<- error // for the outcome of the attempt
	failures       int            // in a row
	secretFailures int            // in a row, of a secret's command or the keychain, either of which may prompt a person
	delays         *backoff.ExponentialBackOff
	timer          *time.Timer // the next attempt, or the next look for a login or at idleness

	draining    sync.WaitGroup
	endDraining chan struct{} // closed to end the connections that are draining
}

func newLoop(ctx context.Context, in *Instance) *loop {
	l := &loop{
		Instance: in, ctx: ctx, timer: time.NewTimer(time.Hour),
		endDraining: make(chan struct{}), savedCatalog: savedCatalog{store: in.opts.Store},
	}
	l.timer.Stop()
	l.resetFailures()
	l.openAccount()
	l.next.Server = status.Server{Name: in.settings.Load().Name, State: status.Idle, Since: time.Now()}
	l.audience.HideRoots = !in.settings.Load().Launch.Roots
	l.useSaved(l.savedCatalog.latest(in.settings.Load().Launch))
	l.storeSnapshot()
	return l
}

func (l *loop) run() {
	defer close(l.ended)
	defer l.hideSecrets() // which lets the redactor forget them in time
	defer l.releaseAccount()
	defer l.draining.Wait()
	defer close(l.ordersEnded)
	for !l.retired {
		if l.ctx.Err() != nil { // checked first, since select would choose at random
			l.stop()
			return
		}
		var attempted <-chan error
		var broken <-chan struct{}
		var relisted <-chan *catalog.Catalog
		if l.attempt != nil {
			attempted = l.attempt.done
		}
		if link := l.next.link; link != nil {
			broken, relisted = link.Broken(), link.relisted
		}
		select {
		case <-l.ctx.Done():
		case order := <-l.orders:
			order(l)
		case <-l.demand:
			l.onDemand()
		case err := <-attempted:
			l.onAttemptEnded(err)
		case <-broken:
			l.onBroken()
		case offer := <-relisted:
			l.adopt(offer)
		case <-l.timer.C:
			l.onTimer()
		}
	}
}

func (l *loop) onDemand() {
	switch state := l.next.State; {
	case l.attempt != nil:
	case state == status.Idle:
		if l.failures > 0 {
			l.next.Restarts++
		}
		l.launch(status.Starting)
	case state == status.NeedsLogin:
		l.launch(status.NeedsLogin)
	case state == status.Failed && !time.Now().Before(l.next.coolDownUntil):
		l.next.Restarts++
		l.launch(status.Failed)
		l.attempt.startedByCall = true
	}
}

func (l *loop) onTimer() {
	switch {
	case l.next.State == status.NeedsLogin:
		l.lookForLogin()
	case l.next.link == nil:
		l.next.Restarts++
		l.launch(l.next.State)
	default:
		l.watchIdleness()
	}
}

// launch begins an attempt, during which the instance shows the given state.
func (l *loop) launch(state status.State) {
	l.timer.Stop()
	l.next.noRoom = false
	l.publish(state)
	l.attempt = l.startAttempt(l.ctx, l.audience, l.era, l.savedCatalog.saved, l.account)
}

func (l *loop) onAttemptEnded(err error) {
	attempt := l.attempt
	l.attempt = nil
	l.era = attempt.era
	l.next.FirstStart = false
	l.lastAccount = cmp.Or(attempt.link.account, l.lastAccount)
	if attempt.startedByCall {
		l.next.coolDownUntil = attempt.began.Add(coolDown)
	}
	if err != nil {
		l.recordFailure(err, attempt.link, false)
		l.sendOutcome(errors.New(l.next.LastError))
		return
	}
	if l.linkWithoutLogin != nil { // the advice to log in has been taken
		l.linkWithoutLogin, l.next.LastError = nil, ""
	}
	l.next.link = attempt.link
	l.next.StartTime = time.Since(attempt.began)
	l.next.State, l.next.Since = status.Ready, time.Now()
	tools := len(attempt.catalog.Items(catalog.Tools))
	l.opts.Log.Info("ready", "era", l.era, "tools", tools, "took", l.next.StartTime.Round(time.Millisecond))
	if place := attempt.link.place; place != nil { // before any call can come, or its use would not count
		close(place.ready)
	}
	l.adopt(attempt.catalog)
	l.catchUp()
	l.sendOutcome(nil)
	l.watchIdleness()
}

// adopt publishes what the ready server offers now.
func (l *loop) adopt(offer *catalog.Catalog) {
	if !offer.Equal(l.next.Catalog) {
		l.next.Catalog = offer
	}
	l.publish(status.Ready)
	if err := l.savedCatalog.keep(l.next.Catalog); err != nil {
		l.opts.Log.Warn("cannot save the catalog, so the next start will be slower", "error", err)
	}
}

// disconnect ends the attempt or connection, if any. An unused connection is gone on
// return, so its ports and locks are free; one with calls in flight goes when they end.
func (l *loop) disconnect() {
	l.timer.Stop()
	if l.attempt != nil {
		l.attempt.abandon()
		l.attempt, l.next.FirstStart = nil, false
	}
	link := l.next.link
	if link == nil {
		return
	}
	l.next.link, l.next.downSince = nil, time.Now()
	link.Seal(errRetired)
	if !link.Busy() {
		link.Close()
		return
	}
	endDraining := l.endDraining
	l.draining.Go(func() {
		select {
		case <-link.Drained():
		case <-endDraining:
		case <-l.ctx.Done():
		}
		link.Close()
	})
}

// disconnectNow is disconnect that waits for no call.
func (l *loop) disconnectNow(state status.State) {
	close(l.endDraining)
	l.disconnect()
	l.draining.Wait()
	l.endDraining = make(chan struct{})
	l.publish(state)
}

func (l *loop) publish(state status.State) {
	if l.next.State != state {
		l.next.State, l.next.Since = state, time.Now()
	}
	l.next.PID, l.next.Era = 0, string(l.era)
	if l.next.link != nil {
		l.next.PID = l.next.link.pid
	}
	l.opts.OnChange(l.Instance, l.next.Server)
	l.storeSnapshot()
}

func (l *loop) storeSnapshot() {
	snap := l.next
	snap.replaced = make(chan struct{})
	if old := l.snapshot.Swap(&snap); old != nil {
		close(old.replaced)
	}
}
