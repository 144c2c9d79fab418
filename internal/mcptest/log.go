package mcptest

import (
	"slices"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for an event before it fails. It is far
// longer than anything should take, so that a busy machine fails no test.
const Patience = 30 * time.Second

// Log is a list of events that can be waited on. The zero value is empty.
type Log[T any] struct {
	mu     sync.Mutex
	events []T
	grown  chan struct{}
	onAdd  func(T)
}

// OnAdd has Add pass each later event to observe, which must not block or use this Log.
func (l *Log[T]) OnAdd(observe func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.onAdd = observe
}

// Add appends an event.
func (l *Log[T]) Add(event T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event)
	if l.onAdd != nil {
		l.onAdd(event)
	}
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

func (l *Log[T]) snapshot() (events []T, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return slices.Clip(l.events), l.grown
}

// All returns the events so far.
func (l *Log[T]) All() []T {
	events, _ := l.snapshot()
	return slices.Clone(events)
}

// Filter returns the events so far that match.
func (l *Log[T]) Filter(match func(T) bool) []T {
	return slices.DeleteFunc(l.All(), func(event T) bool { return !match(event) })
}

// At waits for the event at an index, counting from 0. It reports false if the deadline comes first.
func (l *Log[T]) At(index int, deadline time.Time) (event T, ok bool) {
	for time.Now().Before(deadline) {
		events, grown := l.snapshot()
		if index < len(events) {
			return events[index], true
		}
		select {
		case <-grown:
		case <-time.After(time.Until(deadline)):
		}
	}
	return event, false
}

// Await returns the nth event that matches, counting from 1, once there is one.
// A nil match takes every event. What names the event if it never comes.
func (l *Log[T]) Await(t testing.TB, what string, n int, match func(T) bool) T {
	t.Helper()
	timeout := time.After(Patience)
	seen, found := 0, 0
	for {
		events, grown := l.snapshot()
		for _, event := range events[seen:] {
			if match != nil && !match(event) {
				continue
			}
			found++
			if found == n {
				return event
			}
		}
		seen = len(events)
		select {
		case <-grown:
		case <-timeout:
			t.Fatalf("gave up waiting for %s: saw %d of %d", what, found, n)
		}
	}
}

// AwaitClosed waits until done is closed. What names the event if it never is.
func AwaitClosed(t testing.TB, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
}
