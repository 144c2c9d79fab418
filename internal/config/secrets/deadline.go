package secrets

import (
	"context"
	"fmt"
	"time"
)

// timeout bounds the wait for one secret. It leaves a person the time to unlock a vault.
const timeout = 30 * time.Second

func withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave no answer within %v", timeout))
}

// Await stops waiting for a call that cannot be cancelled. The call itself goes on until it returns.
func Await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var (
		result, zero T
		err          error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = call()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}
