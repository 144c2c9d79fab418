package supervisor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"patchbay/internal/identity"
)

// Quota bounds how many processes and remote sessions there are for each identity, and for all of them together.
// When it is full, the one that has gone unused the longest makes way. The zero value has no limits.
type Quota struct {
	mu                 sync.Mutex
	total, perIdentity int
	all                places
	byIdentity         map[identity.Identity]places
}

// A place is one link's share of a Quota.
type place struct {
	link     *link
	owner    identity.Identity
	ready    chan struct{} // closed once its server is ready
	released chan struct{}
}

type places map[*place]bool

// A noRoomError says that a Quota is full of instances in use. It is no fault of the server's.
type noRoomError struct {
	key   string
	limit int
}

func (e *noRoomError) Error() string {
	return fmt.Sprintf("cannot start now: all %d instances that http.%s allows are in use", e.limit, e.key)
}

// SetLimits applies to later starts. A limit of 0 is none.
func (q *Quota) SetLimits(total, perIdentity int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total, q.perIdentity = total, perIdentity
}

// take returns a place for a link that is about to start.
func (q *Quota) take(ctx context.Context, l *link, owner identity.Identity) (*place, error) {
	p := &place{link: l, owner: owner, ready: make(chan struct{}), released: make(chan struct{})}
	asked := places{}
	for ctx.Err() == nil {
		other, full := q.tryTake(p, asked)
		switch {
		case full == nil:
			return p, nil
		case other == nil:
			return nil, full
		}
		asked[other] = true
		other.evict(ctx)
	}
	return nil, context.Cause(ctx)
}

// tryTake adds p if there is room. Otherwise it returns the limit that has been reached,
// and the next place to evict, if there is one that has not been asked yet.
func (q *Quota) tryTake(p *place, asked places) (other *place, full *noRoomError) {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.byIdentity[p.owner]
	switch {
	case q.perIdentity > 0 && len(own) >= q.perIdentity:
		return own.longestUnused(asked), &noRoomError{"maxUserInstancesPerIdentity", q.perIdentity}
	case q.total > 0 && len(q.all) >= q.total:
		return q.all.longestUnused(asked), &noRoomError{"maxUserInstances", q.total}
	}
	if q.all == nil {
		q.all, q.byIdentity = places{}, map[identity.Identity]places{}
	}
	if own == nil {
		own = places{}
		q.byIdentity[p.owner] = own
	}
	q.all[p], own[p] = true, true
	return nil, nil
}

// release gives a place back. It does nothing for nil, or a second time.
func (q *Quota) release(p *place) {
	if p == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.all[p] {
		return
	}
	delete(q.all, p)
	delete(q.byIdentity[p.owner], p)
	if len(q.byIdentity[p.owner]) == 0 {
		delete(q.byIdentity, p.owner)
	}
	close(p.released)
}

// longestUnused returns nil if all are in use. One that is still starting comes last, since it must be waited for.
func (ps places) longestUnused(except places) (found *place) {
	var oldest time.Time
	for p := range ps {
		lastUse, inUse := p.link.instance.LastUse()
		if inUse || except[p] {
			continue
		}
		select {
		case <-p.ready:
		default:
			lastUse = time.Now()
		}
		if found == nil || lastUse.Before(oldest) {
			found, oldest = p, lastUse
		}
	}
	return found
}

// evict puts the place's server to rest, unless it has come into use. Its next call starts it again.
func (p *place) evict(ctx context.Context) {
	select {
	case <-p.ready:
	case <-p.released:
		return
	case <-ctx.Done():
		return
	}
	in := p.link.instance
	kept := make(chan struct{})
	// Rest must not block this goroutine: that loop may be waiting for an attempt that in turn waits for this one.
	go func() {
		in.Rest()
		if in.snapshot.Load().link == p.link {
			close(kept)
		}
	}()
	select {
	case <-kept:
	case <-p.released:
	case <-ctx.Done():
	}
}

// takePlace makes the link count against the instance's Quota, if it has one.
func (l *link) takePlace(ctx context.Context) (err error) {
	if opts := &l.instance.opts; opts.Quota != nil {
		l.place, err = opts.Quota.take(ctx, l, opts.Identity)
	}
	return err
}

func (l *link) releasePlace() { l.instance.opts.Quota.release(l.place) }

// Close ends the process or session, and only then frees its place.
func (l *link) Close() {
	l.Server.Close()
	l.releasePlace()
}
