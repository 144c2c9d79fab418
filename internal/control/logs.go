package control

import (
	"context"
	"io"
	"sync"

	"patchbay/internal/observe/logs"
)

// logs sends an empty Reply, and then the lines of each instance of a server.
func (s Server) logs(ctx context.Context, conn *Conn, request Request) error {
	tails, err := s.Target.Journals(request.Server)
	if err != nil {
		return err
	}
	if err := conn.Answer(Reply{}); err != nil {
		return err
	}
	if request.Follow {
		s.followLogs(ctx, conn, request.Server)
		return nil
	}
	for _, tail := range tails {
		_ = conn.Answer(Reply{Lines: tail.Lines(), Journal: tail.ID(), Identity: tail.Identity})
	}
	return nil
}

// followLogs sends the kept lines and then new ones, until the command hangs up.
// It also follows the instances that a reload or a new client brings.
func (s Server) followLogs(ctx context.Context, conn *Conn, server string) {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	seen := map[*logs.Tail]bool{}
	for {
		_, changed := s.Target.Servers()
		tails, _ := s.Target.Journals(server)
		for _, tail := range tails {
			if !seen[tail] {
				seen[tail] = true
				following.Go(func() { followTail(ctx, conn, tail) })
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func followTail(ctx context.Context, conn *Conn, tail *logs.Tail) {
	for mark := uint64(0); ; {
		lines, next, more := tail.Since(mark)
		mark = next
		if conn.Answer(Reply{Lines: lines, Identity: tail.Identity}) != nil {
			return
		}
		select {
		case <-more:
		case <-ctx.Done():
			return
		}
	}
}
