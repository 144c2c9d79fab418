package identity

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// fullShares is how many identities it takes to fill a Cache.
const fullShares = 4

// A Cache forgets its least recently used entries, but one identity alone cannot fill it:
// past its share it forgets its own. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	share int

	mu   sync.Mutex
	all  *simplelru.LRU[K, entry[V]]
	keys map[Identity]*simplelru.LRU[K, struct{}] // of each identity that holds any
}

type entry[V any] struct {
	holder Identity
	value  V
}

// NewCache returns a Cache in which each identity may hold share entries, and all together four times as many.
func NewCache[K comparable, V any](share int) *Cache[K, V] {
	return &Cache[K, V]{
		share: share,
		all:   newLRU[K, entry[V]](fullShares * share),
		keys:  map[Identity]*simplelru.LRU[K, struct{}]{},
	}
}

func newLRU[K comparable, V any](size int) *simplelru.LRU[K, V] {
	lru, _ := simplelru.NewLRU[K, V](size, nil) // only a size below 1 is refused
	return lru
}

// Add sets the value of key, and counts it against holder. It returns the value that was forgotten to make room, if any.
func (c *Cache[K, V]) Add(holder Identity, key K, value V) (forgotten V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeLocked(key)
	if own := c.keys[holder]; own != nil && own.Len() == c.share {
		oldest, _, _ := own.GetOldest()
		forgotten, ok = c.removeLocked(oldest)
	} else if c.all.Len() == fullShares*c.share {
		oldest, _, _ := c.all.GetOldest()
		forgotten, ok = c.removeLocked(oldest)
	}

	if c.keys[holder] == nil {
		c.keys[holder] = newLRU[K, struct{}](c.share)
	}
	c.keys[holder].Add(key, struct{}{})
	c.all.Add(key, entry[V]{holder, value})
	return forgotten, ok
}

// Get returns the value of key, and marks it as used.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.all.Get(key)
	if ok {
		c.keys[found.holder].Get(key)
	}
	return found.value, ok
}

// Remove forgets key.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeLocked(key)
}

func (c *Cache[K, V]) removeLocked(key K) (V, bool) {
	found, ok := c.all.Peek(key)
	if !ok {
		return found.value, false
	}
	c.all.Remove(key)
	own := c.keys[found.holder]
	own.Remove(key)
	if own.Len() == 0 {
		delete(c.keys, found.holder)
	}
	return found.value, true
}
