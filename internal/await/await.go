// Package await stops waiting for work that cannot be cancelled, such as a read of a terminal or a write to a disk
// that hangs. The work itself goes on until it returns.
package await

import (
	"context"
	"time"
)

// Result returns what work returns, or the cause of ctx if that ends first.
func Result[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var (
		result, zero T
		err          error
	)
	select {
	case <-start(func() { result, err = work() }):
		return result, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

// AtMost runs work, and reports whether it finished within the limit.
func AtMost(limit time.Duration, work func()) (finished bool) {
	select {
	case <-start(work):
		return true
	case <-time.After(limit):
		return false
	}
}

func start(work func()) (done <-chan struct{}) {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		work()
	}()
	return finished
}
