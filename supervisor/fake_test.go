package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"patchbay/internal/downstream/process"
)

const (
	pipeSize = 512
	// stopTime is how long a process that ignores the end of its input takes to stop.
	stopTime = 600 * time.Millisecond
)

type object = map[string]any

// A script is how the processes of a fake server behave.
type script struct {
	startTime time.Duration
	broken    bool // it exits as soon as it has started
	modern    bool
	readAhead bool // it empties the pipe with each read, as buffered input does
	quiet     bool // it announces no changes
	tools     []string
	prompts   []string
	ignored   []string // methods that get no answer
	refused   []string // methods that get an error
}

// A job is the arguments of a call, which tell the server what to do.
type job struct {
	ID       int
	Takes    time.Duration
	Progress time.Duration // between reports
	Asks     bool          // it answers when its question has been answered
	Then     string        // "crash" or "hang", in place of an answer
	Padding  string
}

// A message is a line that a process has read.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Arguments  job
		URI, Level string
		Meta       struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
	at time.Time
	by *fakeProcess
}

// A fakeServer is a program that runs in memory. Its lock covers its processes too.
type fakeServer struct {
	mu        sync.Mutex
	changed   sync.Cond
	script    script
	processes []*fakeProcess
	messages  []message
}

func newFakeServer() *fakeServer {
	s := &fakeServer{script: script{tools: []string{"work"}}}
	s.changed.L = &s.mu
	return s
}

func (s *fakeServer) edit(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changed.Broadcast()
}

func (s *fakeServer) behave(f func(*script)) { s.edit(func() { f(&s.script) }) }

func (s *fakeServer) spawn(_ context.Context, spec process.Spec) (child, error) {
	p := &fakeProcess{
		fakeServer: s, spec: spec, born: time.Now(), done: make(chan struct{}), answered: make(chan struct{}, 1),
	}
	s.edit(func() {
		s.processes = append(s.processes, p)
		p.pid = len(s.processes)
	})
	go p.run()
	return p, nil
}

func (s *fakeServer) started() (all []*fakeProcess) {
	s.edit(func() { all = slices.Clone(s.processes) })
	return all
}

func (s *fakeServer) live() (live []*fakeProcess) {
	s.edit(func() {
		live = slices.DeleteFunc(slices.Clone(s.processes), func(p *fakeProcess) bool { return p.exit != nil })
	})
	return live
}

func (s *fakeServer) received(method string) (found []message) {
	s.edit(func() {
		found = slices.DeleteFunc(slices.Clone(s.messages), func(m message) bool { return m.Method != method })
	})
	return found
}

// deliveries counts how often any process has read a call.
func (s *fakeServer) deliveries(id int) int {
	return len(slices.DeleteFunc(s.received("tools/call"), func(m message) bool { return m.Params.Arguments.ID != id }))
}

// A fakeProcess is a child whose stdin is a small pipe, in which unread bytes outlast it.
type fakeProcess struct {
	*fakeServer
	spec     process.Spec
	pid      int
	born     time.Time
	done     chan struct{}
	answered chan struct{}

	stdin, stdout []byte
	taken         []byte // out of the pipe, and short of a whole line
	stdinClosed   bool
	hung          bool
	exit          error
}

func (p *fakeProcess) PID() int { return p.pid }
func (p *fakeProcess) Close()   {}
func (p *fakeProcess) Kill()    { p.end("was killed by SIGKILL") }

func (p *fakeProcess) Write(b []byte) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.stdinClosed {
		room := min(pipeSize-len(p.stdin), len(b)-n)
		p.stdin, n = append(p.stdin, b[n:n+room]...), n+room
		if room > 0 {
			p.changed.Broadcast()
		}
		if n == len(b) {
			return n, nil
		}
		p.changed.Wait()
	}
	return n, io.ErrClosedPipe
}

func (p *fakeProcess) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.stdout) == 0 {
		if p.exit != nil {
			return 0, io.EOF
		}
		p.changed.Wait()
	}
	n := copy(b, p.stdout)
	p.stdout = p.stdout[n:]
	return n, nil
}

func (p *fakeProcess) Stop(time.Duration) {
	p.edit(func() { p.stdinClosed = true })
	if p.sleep(stopTime) {
		p.Kill()
	}
}

func (p *fakeProcess) Wait() error {
	<-p.done
	return p.exit
}

func (p *fakeProcess) Unread() (n int) {
	p.edit(func() { n = len(p.stdin) })
	return n
}

func (p *fakeProcess) crash() { p.end("exited with status 1") }
func (p *fakeProcess) hang()  { p.edit(func() { p.hung = true }) }
func (p *fakeProcess) thaw()  { p.edit(func() { p.hung = false }) }

func (p *fakeProcess) end(how string) {
	p.edit(func() {
		if p.exit == nil {
			p.exit, p.stdinClosed = errors.New(how), true
			close(p.done)
		}
	})
}

// sleep reports whether the process lived through d.
func (p *fakeProcess) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-p.done:
		return false
	}
}

func (p *fakeProcess) currentScript() (s script) {
	p.edit(func() { s = p.script })
	return s
}

func (p *fakeProcess) run() {
	s := p.currentScript()
	if p.sleep(s.startTime); s.broken {
		_, _ = io.WriteString(p.spec.Stderr, "out of cheese")
		p.crash()
	}
	for read := p.read(); read != nil; read = p.read() {
		for _, m := range read {
			p.handle(m)
		}
	}
	p.end("exited with status 0")
}

// read returns the next messages, or nil at the end. They count as received once they are out of the pipe.
func (p *fakeProcess) read() (read []message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for read == nil && p.exit == nil {
		if p.hung || len(p.stdin) == 0 {
			if !p.hung && p.stdinClosed {
				return nil
			}
			p.changed.Wait()
			continue
		}
		n := bytes.IndexByte(p.stdin, '\n') + 1
		if n == 0 || p.script.readAhead {
			n = len(p.stdin)
		}
		p.taken, p.stdin = append(p.taken, p.stdin[:n]...), p.stdin[n:]
		p.changed.Broadcast()
		lines := bytes.Split(p.taken, []byte("\n"))
		p.taken = lines[len(lines)-1]
		for _, line := range lines[:len(lines)-1] {
			m := message{at: time.Now(), by: p}
			if err := json.Unmarshal(line, &m); err != nil {
				panic(err)
			}
			read = append(read, m)
		}
	}
	p.messages = append(p.messages, read...)
	return read
}

func (p *fakeProcess) say(m object) {
	m["jsonrpc"] = "2.0"
	line, _ := json.Marshal(m)
	p.edit(func() {
		if p.exit == nil && !p.hung {
			p.stdout = append(append(p.stdout, line...), '\n')
		}
	})
}

func (p *fakeProcess) notify(method string) { p.say(object{"method": method}) }

func (p *fakeProcess) handle(m message) {
	s := p.currentScript()
	reply := func(result object) { p.say(object{"id": m.ID, "result": result}) }
	refuse := func(code int) { p.say(object{"id": m.ID, "error": object{"code": code, "message": "no"}}) }
	feature := object{"listChanged": !s.quiet && !s.modern}
	capabilities := object{"tools": feature, "prompts": feature, "resources": feature, "logging": object{}}
	switch {
	case m.Method == "":
		signal(p.answered, struct{}{})
	case m.ID == nil || slices.Contains(s.ignored, m.Method):
	case slices.Contains(s.refused, m.Method):
		refuse(-32603)
	case m.Method == "server/discover" && s.modern:
		reply(object{"supportedVersions": []string{"2026-07-28"}, "capabilities": capabilities})
	case m.Method == "server/discover", m.Method == "initialize" && s.modern:
		refuse(-32601)
	case m.Method == "initialize":
		reply(object{"protocolVersion": "2025-11-25", "capabilities": capabilities})
	case m.Method == "tools/list":
		reply(object{"tools": named(s.tools)})
	case m.Method == "prompts/list":
		reply(object{"prompts": named(s.prompts)})
	case m.Method == "tools/call" && m.Params.Arguments.Takes == 0 && !m.Params.Arguments.Asks:
		p.work(m) // before the next read, so that a crash leaves the rest in the pipe
	case m.Method == "tools/call":
		go p.work(m)
	default:
		reply(object{})
	}
}

func named(names []string) []object {
	items := []object{}
	for _, name := range names {
		items = append(items, object{"name": name, "inputSchema": object{"type": "object"}})
	}
	return items
}

func (p *fakeProcess) work(m message) {
	j := m.Params.Arguments
	if j.Asks {
		p.say(object{"id": "question", "method": "elicitation/create", "params": object{}})
		select {
		case <-p.answered:
		case <-p.done:
		}
	}
	left := j.Takes
	for ; j.Progress > 0 && left > j.Progress && p.sleep(j.Progress); left -= j.Progress {
		p.say(object{"method": "notifications/progress", "params": object{"progressToken": m.Params.Meta.ProgressToken}})
	}
	switch p.sleep(left); j.Then {
	case "crash":
		p.crash()
	case "hang":
		p.hang()
	default:
		p.say(object{"id": m.ID, "result": object{"job": j.ID}})
	}
}

// overflowing is padding that makes a call longer than the pipe.
var overflowing = strings.Repeat("x", 2*pipeSize)
