package mcptest

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Event is something that happened to a Process.
type Event string

// What a Process reports.
const (
	StdinClosed  Event = "stdin closed"
	Terminated   Event = "SIGTERM" // only a Stubborn process survives to report it
	catchingTerm Event = "catching SIGTERM"
)

// Process is one run of a Server as a child, or a helper that such a run forked.
type Process struct {
	PID    int
	Dir    string
	Args   []string // after those of the Command
	Env    map[string]string
	Events Log[Event]

	server   *Server
	ctx      context.Context // ends with the process
	orders   *gob.Encoder
	stdin    chan []byte
	helpers  *Log[*Process]
	stubborn atomic.Bool
}

// Command returns a command line that runs the server as a child process on
// stdio, as often as it is started. The test binary must call RunChild. Children
// that are still running when the test ends are killed.
func (s *Server) Command() (program string, args []string) {
	s.t.Helper()
	program, err := os.Executable()
	if err != nil {
		s.t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	var helpers Log[*Process]
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.directChild(conn, &helpers)
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		for _, p := range slices.Concat(s.Processes.All(), helpers.All()) {
			p.Signal(os.Kill)
		}
	})
	return program, []string{childFlag, listener.Addr().String()}
}

// OnStart sets what each child does from now on before it reads anything. It is
// slow to start for as long as prepare blocks.
func (s *Server) OnStart(prepare func(*Process)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onStart = prepare
}

// AwaitStart waits for the nth start of the server as a child.
func (s *Server) AwaitStart(n int) *Process {
	s.t.Helper()
	return s.Processes.Await(s.t, "a start of "+s.name, n, nil)
}

// directChild serves a child's connection and records its reports, until it ends.
func (s *Server) directChild(conn net.Conn, helpers *Log[*Process]) {
	defer conn.Close()
	reports := gob.NewDecoder(conn)
	var h hello
	if reports.Decode(&h) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p := &Process{
		PID: h.PID, Dir: h.Dir, Args: h.Args, Env: map[string]string{},
		server: s, ctx: ctx, orders: gob.NewEncoder(conn), stdin: make(chan []byte, 1), helpers: helpers,
	}
	defer close(p.stdin)
	for _, pair := range h.Env {
		name, value, _ := strings.Cut(pair, "=")
		p.Env[name] = value
	}
	if h.Helper {
		helpers.Add(p)
	} else {
		go p.serve()
	}
	for {
		var r report
		if reports.Decode(&r) != nil {
			return
		}
		if r.Event != "" {
			p.Events.Add(r.Event)
		}
		if r.Event == "" || r.Event == StdinClosed {
			p.stdin <- r.Stdin
		}
	}
}

func (p *Process) serve() {
	s := p.server
	s.mu.Lock()
	prepare := s.onStart
	s.mu.Unlock()
	s.Processes.Add(p)
	if prepare != nil {
		prepare(p)
	}
	send := func(frame JSON) { p.Stdout(string(frame) + "\n") }
	s.serveLines(&session{ctx: p.ctx, process: p, send: send}, stdin{p})
	if !p.stubborn.Load() {
		p.order(order{Exit: true})
	}
}

// order ignores failure, which only means that the process has ended.
func (p *Process) order(o order) { _ = p.orders.Encode(o) }

// stdin reads a child's standard input, and never ahead of what is asked for.
type stdin struct{ *Process }

func (in stdin) Read(buffer []byte) (int, error) {
	in.order(order{Read: len(buffer)})
	data := <-in.stdin
	if len(data) == 0 {
		return 0, io.EOF
	}
	return copy(buffer, data), nil
}

// Stdout makes the process write text to its standard output.
func (p *Process) Stdout(text string) { p.order(order{Stdout: []byte(text)}) }

// Stderr makes the process write text to its standard error.
func (p *Process) Stderr(text string) { p.order(order{Stderr: []byte(text)}) }

// Exit makes the process write a line to its standard error and exit.
func (p *Process) Exit(status int, lastWords string) {
	p.Stderr(lastWords + "\n")
	p.order(order{Exit: true, Status: status})
}

// Signal sends the process a signal, unless it has ended.
func (p *Process) Signal(signal os.Signal) {
	if p.ctx.Err() != nil {
		return
	}
	if process, err := os.FindProcess(p.PID); err == nil {
		_ = process.Signal(signal)
		_ = process.Release()
	}
}

// Stubborn makes the process outlive SIGTERM and the end of its input.
func (p *Process) Stubborn() {
	p.server.t.Helper()
	p.stubborn.Store(true)
	p.order(order{CatchTerm: true})
	p.AwaitEvent(catchingTerm)
}

// Fork makes the process start a helper that shares its standard streams.
func (p *Process) Fork() *Process {
	p.server.t.Helper()
	n := len(p.helpers.All())
	p.order(order{Fork: true})
	return p.helpers.Await(p.server.t, "a helper", n+1, nil)
}

// AwaitEvent waits until the process has reported an event.
func (p *Process) AwaitEvent(event Event) {
	p.server.t.Helper()
	p.Events.Await(p.server.t, string(event), 1, func(e Event) bool { return e == event })
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.ctx.Done() }

// AwaitExit waits until the process has ended.
func (p *Process) AwaitExit() {
	p.server.t.Helper()
	AwaitClosed(p.server.t, fmt.Sprintf("the end of process %d of %s", p.PID, p.server.name), p.Done())
}
