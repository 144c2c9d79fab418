package supervisor

import (
	"reflect"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/era"
	"patchbay/internal/observe/status"
)

func (l *loop) begin(owner *call.Caller, directory string) {
	if l.begun {
		return
	}
	before := l.audience
	l.begun = true
	l.audience.Owner, l.audience.Directory = owner, directory
	running := l.next.link != nil || l.attempt != nil
	if running && l.audience == before {
		l.savedCatalog.choose(l.settings.Load().Launch, l.audience) // an order has started it already
		return
	}
	l.prepare()
}

// prepare ends whatever runs for an earlier launch or audience,
// and brings the server to where its start setting wants it.
func (l *loop) prepare() {
	l.disconnect()
	l.resetFailures()
	settings := l.settings.Load()
	wanted := len(l.waiters) > 0 || l.interests.holdServer()
	saved := l.savedCatalog.choose(settings.Launch, l.audience)
	l.useSaved(saved)
	switch {
	case l.next.State == status.Stopped:
		l.publish(status.Stopped)
	case settings.Lazy && saved != nil && settings.Problem == nil && !wanted:
		l.publish(status.Idle)
	default:
		l.next.FirstStart = true
		l.warmUp = settings.Lazy && !wanted
		l.launch(status.Starting)
	}
}

func (l *loop) useSaved(saved *catalog.Catalog) {
	l.era = ""
	if saved != nil {
		l.next.Catalog, l.era = saved, era.Of(saved.Version)
	}
}

func (l *loop) reconfigure(settings *config.Server) {
	old := l.settings.Load()
	l.configure(settings)
	l.audience.HideRoots = !settings.Launch.Roots
	relaunch := !reflect.DeepEqual(old.Launch, settings.Launch) || (old.Problem == nil) != (settings.Problem == nil)
	if relaunch {
		l.openAccount()
		l.next.LastError, l.next.LacksSecret = "", false // the edit may have been the cure
	}
	switch {
	case !l.begun && l.next.State == status.Idle:
		l.useSaved(l.savedCatalog.latest(settings.Launch))
		l.publish(l.next.State)
	case relaunch:
		l.prepare()
	case l.next.State == status.Idle && old.Lazy && !settings.Lazy:
		l.launch(status.Starting)
	case l.next.link != nil:
		l.next.link.reconfigured()
		l.watchIdleness()
	case l.attempt == nil && l.failures > 0 && l.next.State != status.Stopped && restartsDiffer(old, settings):
		l.planRecovery(l.next.State != status.Failed)
	}
}

func restartsDiffer(a, b *config.Server) bool {
	return a.Restart != b.Restart || a.MaxRestarts != b.MaxRestarts || a.MaxBackoff != b.MaxBackoff
}

func (l *loop) start() {
	l.warmUp = false
	if l.next.link == nil && l.attempt == nil {
		l.resetFailures()
		l.launch(status.Starting)
	}
}

func (l *loop) restart() {
	l.disconnectNow(status.Restarting)
	l.next.Restarts++
	l.warmUp = false
	l.resetFailures()
	l.launch(status.Restarting)
}

func (l *loop) stop() {
	l.disconnectNow(status.Stopped)
	l.sendOutcome(errStopped)
}

func (l *loop) retire() {
	l.retired = true
	l.disconnect()
	l.publish(status.Stopped)
	l.sendOutcome(errStopped)
}

// awaitOutcome sends the outcome of the current attempt to outcome, or success if the server is ready.
func (l *loop) awaitOutcome(outcome chan<- error) {
	l.waiters = append(l.waiters, outcome)
	if l.attempt == nil {
		l.sendOutcome(nil)
	}
}

func (l *loop) sendOutcome(err error) {
	for _, waiter := range l.waiters {
		waiter <- err
	}
	l.waiters = nil
}
