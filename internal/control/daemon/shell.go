package daemon

import (
	"context"
	"io"
	"time"

	"patchbay/internal/control"
)

// JoinAsShell is Join for one command in a shell. The connection is closed if the daemon freezes.
func (j Joiner) JoinAsShell(ctx context.Context) (io.ReadWriteCloser, error) {
	// Nearly always a daemon is there, and then commands that run side by side need not take turns at the lock.
	conn := j.attach(ctx)
	if conn == nil {
		var err error
		if conn, err = j.joinOrStart(ctx); err != nil {
			return nil, err
		}
	}
	go j.closeIfFrozen(ctx, conn)
	return conn, nil
}

func (j Joiner) closeIfFrozen(ctx context.Context, conn *control.Conn) {
	for {
		select {
		case <-time.After(checkInterval):
		case <-ctx.Done():
			return
		}
		if j.Home.Frozen(ctx, conn.Instance, maxSilentChecks*checkInterval) {
			conn.Close()
			return
		}
	}
}
