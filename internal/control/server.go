package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

// acceptPause keeps a listener that is out of descriptors from spinning.
const acceptPause = 100 * time.Millisecond

// Server answers the commands for one proxy.
type Server struct {
	Target Target
	// Reload makes the proxy read its config again.
	Reload func()
	// RereadEnvFile returns once the proxy has what a server's envFile says now.
	RereadEnvFile func(ctx context.Context, server string)
	// Attach serves a window until it leaves, or refuses it. It is nil unless this is a shared daemon.
	Attach func(ctx context.Context, conn *Conn, window Window) error
	// Yield gives way to the build of a window, or refuses to. It is nil unless this is a shared daemon.
	Yield func(window Window) error
	// Shutdown answers and ends the process, which alone closes conn. It is nil unless this is a shared daemon.
	Shutdown func(conn *Conn)
}

// Serve answers on listener until ctx ends, and closes it.
func (s Server) Serve(ctx context.Context, listener net.Listener) {
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() {
		<-ctx.Done()
		listener.Close()
	})
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err == nil {
			serving.Go(func() { s.serve(ctx, newConn(unlessAbandoned{conn})) })
		} else if ctx.Err() == nil {
			time.Sleep(acceptPause)
		}
	}
}

func (s Server) serve(ctx context.Context, conn *Conn) {
	cancelClose := context.AfterFunc(ctx, func() { conn.Close() })
	defer cancelClose()
	request, err := receive[Request](conn)
	if err == nil && request.Op == OpShutdown && s.Shutdown != nil {
		cancelClose()
		s.Shutdown(conn)
		return
	}
	defer conn.Close()
	switch {
	case err != nil:
	case (request.Op == OpAttach || request.Op == OpAttachShell) && s.Attach != nil && request.Window != nil:
		cancelClose() // At shutdown the window's connection must stay open for its last answers.
		err = s.Attach(ctx, conn, *request.Window)
	case request.Op == OpYield && s.Yield != nil && request.Window != nil:
		cancelClose() // The daemon may begin to end before the answer is written.
		err = s.yield(conn, *request.Window)
	default:
		err = s.answer(ctx, conn, request)
	}
	if err != nil {
		_, unknown := errors.AsType[*NotFoundError](err)
		_ = conn.Answer(Reply{Error: err.Error(), Unknown: unknown})
	}
}

func (s Server) answer(ctx context.Context, conn *Conn, request Request) error {
	switch request.Op {
	case OpPing:
		return conn.Answer(Reply{})
	case OpShutdown:
		return &NotFoundError{"this instance is no daemon"}
	case OpStatus:
		return conn.Answer(Reply{Rows: Rows(s.Target), ConfigError: s.Target.ConfigError()})
	case OpSnapshot:
		return conn.Answer(Reply{Snapshot: new(s.Target.Snapshot())})
	case OpHistory:
		return s.history(conn, request.History)
	case OpLogs:
		return s.logs(ctx, conn, request)
	case OpApprove, OpDeny:
		return s.decide(conn, request)
	case OpChanges:
		return s.changes(conn, request.Server)
	case OpReload:
		s.Reload()
		return conn.Answer(Reply{})
	case OpTrust:
		if err := s.Target.Trust(request.Server, request.ID); err != nil {
			return err
		}
		return conn.Answer(Reply{})
	case OpRepin:
		s.Target.Repin(request.Server)
		return conn.Answer(Reply{})
	case string(Start), string(Stop), string(Restart):
		return s.act(ctx, conn, Action(request.Op), request.Server)
	}
	return fmt.Errorf("this instance does not do %q", request.Op)
}

func (s Server) act(ctx context.Context, conn *Conn, action Action, server string) error {
	if action != Stop {
		s.RereadEnvFile(ctx, server)
	}
	if err := s.Target.Act(ctx, action, server); err != nil {
		return err
	}
	return conn.Answer(Reply{})
}

func (s Server) decide(conn *Conn, request Request) error {
	if s.Target.Decide(request.ID, request.Op == OpApprove) {
		return conn.Answer(Reply{})
	}
	if why := s.Target.Missed(request.ID); why != nil {
		return conn.Answer(Reply{Error: "too late: that call was not run, because " + why.Error(), TooLate: true})
	}
	return &NotFoundError{fmt.Sprintf("no call with the id %.40q is waiting", request.ID)}
}

// yield answers with the state that the servers had, so that the next daemon can keep some stopped.
func (s Server) yield(conn *Conn, window Window) error {
	rows := Rows(s.Target)
	if err := s.Yield(window); err != nil {
		return err
	}
	return conn.Answer(Reply{Rows: rows})
}

func (s Server) changes(conn *Conn, server string) error {
	reply := Reply{Changes: s.Target.Withheld(server)}
	if len(reply.Changes) == 0 {
		return &NotFoundError{"nothing is withheld here"}
	}
	return conn.Answer(reply)
}
