package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"patchbay/internal/observe/status"
)

var errStopped = errors.New("has been stopped")

// A downError says why a server is down, after an attempt that the call has waited for.
type downError struct {
	cause string
	state status.State
}

func (e *downError) Error() string { return e.cause }

// expiry is time.After for a limit from the config, where 0 is no limit.
func expiry(limit time.Duration) <-chan time.Time {
	if limit <= 0 {
		return nil
	}
	return time.After(limit)
}

// awaitSettings returns once no new settings are on their way. That can take as long as an old process takes to end.
func (in *Instance) awaitSettings(ctx context.Context) error {
	reconfigured := in.reconfigured.Load()
	if reconfigured == nil {
		return nil
	}
	readyWait := in.settings.Load().ReadyWait
	select {
	case <-*reconfigured:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-expiry(readyWait):
		return fmt.Errorf("was still being replaced after readyWait (%v)", readyWait)
	}
}

// awaitLink returns the connection to the ready server, other than broken, once the server wants requests.
func (in *Instance) awaitLink(ctx context.Context, arrived time.Time, broken *link) (*link, error) {
	snap := in.snapshot.Load()
	if snap.link != nil && snap.link != broken && snap.link.pause.Left() == 0 {
		return snap.link, nil
	}
	// Time spent in the queue counts as waiting only while the server was down.
	if snap.link == nil && snap.downSince.After(arrived) {
		arrived = snap.downSince
	}
	readyWait := in.settings.Load().ReadyWait
	var latest time.Time
	var expired <-chan time.Time
	if readyWait > 0 {
		latest = arrived.Add(readyWait)
		expired = time.After(time.Until(latest))
	}

	var firstDown *snapshot // the first that this call has seen without a link
	for ; ; snap = in.snapshot.Load() {
		if pause := in.pause.Load(); pause.Left() > 0 && snap.State != status.Stopped {
			if err := pause.Wait(ctx, latest); err != nil {
				return nil, err
			}
			continue
		}
		if firstDown == nil && snap.link == nil {
			firstDown = snap
		}
		down := snap.State == status.Failed || snap.State == status.NeedsLogin || snap.noRoom
		switch {
		case snap.link != nil && snap.link != broken:
			return snap.link, nil
		case snap.State == status.Stopped:
			return nil, errStopped
		case down && (snap.Falls > firstDown.Falls || time.Now().Before(snap.coolDownUntil)):
			return nil, &downError{snap.LastError, snap.State}
		case down || snap.State == status.Idle:
			in.Wake()
		}
		select {
		case <-snap.replaced:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-expired:
			return nil, notReady(readyWait, snap)
		}
	}
}

func notReady(readyWait time.Duration, snap *snapshot) error {
	text := fmt.Sprintf("was not ready within readyWait (%v)", readyWait)
	if snap.State != status.Starting && snap.LastError != "" {
		text += "; before that it " + snap.LastError
	}
	return errors.New(text)
}
