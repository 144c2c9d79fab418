package pin

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
)

const (
	// lockWait is how long one try at saving waits for another process to let go of the lock.
	lockWait = 200 * time.Millisecond
	// retryPause spaces the tries at pins that could not be saved.
	retryPause = time.Second
)

// Keeper holds the pins that are in force in one proxy. They hold from the
// moment that they are made, and reach the disk when the disk and its lock allow.
type Keeper struct {
	store    Store
	log      hclog.Logger
	onSaved  func(server string)
	closing  chan struct{}
	retrying sync.WaitGroup

	mu      sync.Mutex
	sets    map[string]*Set
	unsaved map[string][]*call.Item // first pins, by server
	pending bool                    // a goroutine will try to save them again
	closed  bool
}

// NewKeeper returns a Keeper. It calls onSaved once a server's first pins are on disk. The pins in force may have
// changed by then, since those of another process win if it saved them earlier.
func NewKeeper(store Store, log hclog.Logger, onSaved func(server string)) *Keeper {
	return &Keeper{
		store: store, log: log, onSaved: onSaved, closing: make(chan struct{}),
		sets: map[string]*Set{}, unsaved: map[string][]*call.Item{},
	}
}

// Refresh reads a server's pins again. If there is no file, the pins in force stay, but an error from an earlier
// read is cleared.
func (k *Keeper) Refresh(server string) {
	k.mu.Lock() // held during the read, so that an older read cannot overwrite a newer one
	defer k.mu.Unlock()
	saved, current := k.store.Load(server), k.sets[server]
	wasUnreadable := current != nil && current.Err != nil
	if saved != nil || wasUnreadable {
		k.sets[server] = saved
	}
}

// InForce returns a server's pins, or nil if it has none yet. It waits for no other process.
func (k *Keeper) InForce(server string) *Set {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.sets[server]
}

// PinFirst pins the tools of a server that has no pins yet. It waits for no other process, so Save must follow.
func (k *Keeper) PinFirst(server string, tools []*call.Item) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sets[server] == nil {
		k.sets[server] = k.store.setOf(tools)
		k.unsaved[server] = tools
	}
}

// Save writes the first pins that are not on disk yet. If it cannot, it goes on trying in the background.
func (k *Keeper) Save() {
	err := k.trySave()
	k.mu.Lock()
	defer k.mu.Unlock()
	if err != nil && !k.pending && !k.closed {
		k.log.Warn("the pins cannot be saved yet; they hold until patchbay ends, and it keeps trying", "error", err)
		k.pending = true
		k.retrying.Go(k.retry)
	}
}

func (k *Keeper) trySave() (failure error) {
	k.mu.Lock()
	unsaved := maps.Clone(k.unsaved)
	k.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	for server, tools := range unsaved {
		if _, err := k.store.First(ctx, server, tools); err != nil {
			failure = err
			continue
		}
		k.mu.Lock()
		delete(k.unsaved, server)
		k.mu.Unlock()
		k.Refresh(server) // another process may have been first
		k.onSaved(server)
	}
	return failure
}

func (k *Keeper) retry() {
	for k.continueRetrying() {
		select {
		case <-time.After(retryPause):
			_ = k.trySave() // its failure has been logged
		case <-k.closing:
			if err := k.trySave(); err != nil {
				k.log.Warn("the pins were not saved, so the next start will trust what it finds", "error", err)
			}
			return
		}
	}
}

// continueRetrying reports whether any pins are still unsaved. If none is, it records that the retries have ended.
func (k *Keeper) continueRetrying() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pending = len(k.unsaved) > 0
	return k.pending
}

// Close makes a last try at pins that are not saved.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.closed = true
	k.mu.Unlock()
	close(k.closing)
	k.retrying.Wait()
}
