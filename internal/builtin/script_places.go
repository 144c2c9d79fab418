package builtin

import (
	"context"
	"sync"
	"time"

	"patchbay/internal/identity"
)

const (
	// maxScripts is how many scripts may exist at once, running or suspended. Each is a process.
	maxScripts = 16
	// maxScriptsEach is how many of them one identity may have, so that others keep some.
	maxScriptsEach = maxScripts / 2
	// placeWait lets a burst of short scripts through.
	placeWait = 5 * time.Second
)

// scriptPlaces bounds the scripts that exist at once. The zero value is ready.
type scriptPlaces struct {
	mu    sync.Mutex
	total int
	held  identity.Counts
	freed chan struct{} // closed and replaced when a script leaves
}

// enter waits a little for a place.
func (p *scriptPlaces) enter(ctx context.Context, who identity.Identity) (leave func(), ok bool) {
	ctx, cancel := context.WithTimeout(ctx, placeWait)
	defer cancel()
	for {
		taken, freed := p.take(who)
		if taken {
			return func() { p.free(who) }, true
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, false
		}
	}
}

func (p *scriptPlaces) take(who identity.Identity) (ok bool, freed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	if p.total == maxScripts || p.held.Of(who) == maxScriptsEach {
		return false, p.freed
	}
	p.total++
	p.held.Add(who)
	return true, nil
}

func (p *scriptPlaces) free(who identity.Identity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total--
	p.held.Remove(who)
	close(p.freed)
	p.freed = make(chan struct{})
}
