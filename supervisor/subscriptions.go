package supervisor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// The pauses between tries at a subscription that a server does not take.
const (
	firstRenewalPause = 200 * time.Millisecond
	maxRenewalPause   = 30 * time.Second
)

// subscribed records a subscription that a link has accepted. Unsubscribe must follow it.
func (in *Instance) subscribed(uri string, by *link) {
	in.interests.count(&in.interests.uris, uri, 1)
	if in.snapshot.Load().link != by { // its successor may be past restore already
		in.inBackground(func(ctx context.Context, l *link) { l.renew(ctx, uri) })
	}
}

// Resubscribe takes over a subscription from the instance that this one replaces. Unsubscribe must follow it.
func (in *Instance) Resubscribe(uri string) {
	in.interests.count(&in.interests.uris, uri, 1)
	in.inBackground(func(ctx context.Context, l *link) { l.renew(ctx, uri) })
	in.Wake()
}

// Unsubscribe ends one client's subscription, and with the last one the server's. It does not block.
func (in *Instance) Unsubscribe(uri string) {
	i := &in.interests
	i.noteRelease()
	if i.count(&i.uris, uri, -1) > 0 {
		return
	}
	in.inBackground(func(ctx context.Context, l *link) {
		if i.wants(uri) {
			return
		}
		l.Unsubscribe(ctx, uri)
		if i.wants(uri) { // another client came in between
			l.renew(ctx, uri)
		}
	})
}

// lostSubscriptions is what clients have subscribed to, and a link's server has not taken over.
type lostSubscriptions struct {
	mu       sync.Mutex
	uris     map[string]bool
	retrying bool
}

// renew asks the server for subscriptions that clients already have. Those that it does not take are
// reported once, and asked for until it does. Then their clients are told to read again.
func (l *link) renew(ctx context.Context, uris ...string) {
	failures := l.Subscribe(ctx, uris)
	if l.Err() != nil || ctx.Err() != nil {
		return // the next link will try them all
	}
	lost := &l.lost
	lost.mu.Lock()
	defer lost.mu.Unlock()
	for _, uri := range uris {
		notice := wire.Object{wire.Field("uri", wire.String(uri))}
		switch err := failures[uri]; {
		case err != nil && !lost.uris[uri]:
			lost.uris[uri] = true
			note := fmt.Sprintf("[patchbay] the subscription to %s cannot be restored yet: %v", uri, err)
			l.instance.journal.Add(note)
			l.Log.Warn("a subscription cannot be restored yet", "uri", uri, "error", err)
			l.Broadcast(call.SubscriptionLost, notice)
		case err == nil && lost.uris[uri]:
			delete(lost.uris, uri)
			l.Log.Info("a subscription is restored", "uri", uri)
			l.Broadcast(call.ResourceUpdated, notice)
		}
	}
	if len(lost.uris) > 0 && !lost.retrying {
		lost.retrying = true
		l.Go(l.retryLost)
	}
}

func (l *link) retryLost(ctx context.Context) {
	for pause := firstRenewalPause; ; pause = min(2*pause, maxRenewalPause) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		uris := l.stillLost()
		if len(uris) == 0 {
			return
		}
		l.renew(ctx, uris...)
		for _, uri := range uris {
			if !l.instance.interests.wants(uri) { // its last client left in the meantime
				l.Unsubscribe(ctx, uri)
			}
		}
	}
}

// stillLost returns the lost subscriptions that are still wanted. With none, the retries are over.
func (l *link) stillLost() []string {
	l.lost.mu.Lock()
	defer l.lost.mu.Unlock()
	maps.DeleteFunc(l.lost.uris, func(uri string, _ bool) bool { return !l.instance.interests.wants(uri) })
	l.lost.retrying = len(l.lost.uris) > 0
	return slices.Sorted(maps.Keys(l.lost.uris))
}
