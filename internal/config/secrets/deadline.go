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
