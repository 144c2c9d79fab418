package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"patchbay/internal/catalog"
)

const (
	// listPause holds a server to five listings a second, however often it announces a change.
	listPause      = 200 * time.Millisecond
	maxListPause   = 30 * time.Second
	relistTimeout  = time.Minute
	sideListsGrace = 5 * time.Second
)

var errSlowList = errors.New("gave no answer in time")

type listState struct {
	stale   atomic.Bool
	expires atomic.Pointer[time.Time]
}

// refreshes holds those who wait for a refresh of the stale lists that has not begun yet.
type refreshes struct {
	mu      sync.Mutex
	waiters []chan struct{}
}

// next returns a channel that is closed at the end of the next refresh to begin.
func (r *refreshes) next() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiter := make(chan struct{})
	r.waiters = append(r.waiters, waiter)
	return waiter
}

// begin returns the channels to close at the end of the refresh that begins now.
func (r *refreshes) begin() []chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiters := r.waiters
	r.waiters = nil
	return waiters
}

// Changed implements back.Host.
func (l *link) Changed(notification string) {
	for kind := range catalog.All {
		if catalog.Kinds[kind].Changed == notification {
			l.markStale(kind)
		}
	}
}

func (l *link) markStale(kind catalog.Kind) {
	l.lists[kind].stale.Store(true)
	signal(l.stale, struct{}{})
}

// refresh fetches a list again, and returns when calls can see the outcome or ctx has ended.
func (l *link) refresh(ctx context.Context, kind catalog.Kind) {
	l.lists[kind].stale.Store(true)
	ended := l.refreshes.next()
	signal(l.stale, struct{}{})
	select {
	case <-ended:
		l.instance.order(func(*loop) {}) // the loop publishes the list before it takes another order
	case <-l.Broken():
	case <-ctx.Done():
	}
}

func (l *link) revalidate(kind catalog.Kind) {
	expires := l.lists[kind].expires.Load()
	if expires != nil && !time.Now().Before(*expires) && !l.Announces(catalog.Kinds[kind].Capability) {
		l.markStale(kind)
	}
}

// listAll makes a server's first catalog. Without its tools the start has failed;
// another list that fails stays as it was saved and is asked for again, so that the tools can be used.
func (l *link) listAll(ctx context.Context, saved *catalog.Catalog) (*catalog.Catalog, error) {
	offer := &catalog.Catalog{Version: l.Version, Capabilities: l.Capabilities, Instructions: l.Instructions}
	if err := l.fetch(ctx, offer, catalog.Tools); err != nil {
		return nil, err
	}
	side, cancel := context.WithTimeoutCause(ctx, sideListsGrace, errSlowList)
	defer cancel()
	for _, kind := range []catalog.Kind{catalog.Prompts, catalog.Resources, catalog.Templates} {
		if err := l.fetch(side, offer, kind); err != nil {
			if l.Err() != nil || ctx.Err() != nil {
				return nil, err
			}
			if saved != nil {
				offer.Lists[kind] = saved.Lists[kind]
			}
			offer.Lists[kind].Notes = []string{"it " + err.Error()}
			l.Log.Warn("a list is left as it was for now", "error", err)
			l.markStale(kind)
		}
	}
	return offer, nil
}

// fetch replaces one list of offer. It clears stale first, so a change during the listing leads to another.
func (l *link) fetch(ctx context.Context, offer *catalog.Catalog, kind catalog.Kind) error {
	l.lists[kind].stale.Store(false)
	if !offer.Offers(kind) {
		return nil
	}
	list, err := catalog.Fetch(ctx, l, kind)
	if err != nil {
		return err
	}
	for _, note := range list.Notes {
		if !slices.Contains(offer.Lists[kind].Notes, note) {
			l.Log.Warn(note)
		}
	}
	offer.Lists[kind] = list
	l.lists[kind].expires.Store(new(time.Now().Add(list.TTL)))
	return nil
}

// keepListed fetches stale lists, one refresh at a time.
func (l *link) keepListed(ctx context.Context, current *catalog.Catalog) {
	var retry <-chan time.Time
	for retryPause := listPause; ; {
		select {
		case <-time.After(listPause):
		case <-ctx.Done():
			return
		}
		select {
		case <-l.stale:
		case <-retry:
		case <-ctx.Done():
			return
		}
		var complete bool
		waiters := l.refreshes.begin()
		current, complete = l.relist(ctx, current)
		for _, waiter := range waiters {
			close(waiter)
		}
		retry = nil
		if complete {
			retryPause = listPause
		} else {
			retryPause = min(2*retryPause, maxListPause)
			retry = time.After(max(retryPause, l.pause.Left()))
		}
	}
}

// relist fetches the stale lists, and hands each change to the loop at once, so that a
// list that hangs holds back none before it. One that fails keeps its old items and stays stale.
func (l *link) relist(ctx context.Context, current *catalog.Catalog) (_ *catalog.Catalog, complete bool) {
	complete = true
	for kind := range catalog.All {
		if !l.lists[kind].stale.Load() {
			continue
		}
		next := *current
		bounded, cancel := context.WithTimeoutCause(ctx, relistTimeout, errSlowList)
		err := l.fetch(bounded, &next, kind)
		cancel()
		if err != nil {
			l.Log.Debug("a list is not refreshed", "error", err)
			l.lists[kind].stale.Store(true)
			complete = false
		} else if !next.Equal(current) {
			select {
			case l.relisted <- &next:
				current = &next
			case <-ctx.Done():
			}
		}
	}
	return current, complete
}
