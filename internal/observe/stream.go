// Package observe is the one stream of call and lifecycle events, and what listens to it:
// the history, the audit file, the tally behind metrics and status, and traces. No listener blocks.
package observe

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
)

const (
	// maxText is how many bytes are kept of a name or a cause that a client or server chose.
	maxText = 512
	// lastCallsWait is how long Close waits for the calls that are ending.
	lastCallsWait = 200 * time.Millisecond
)

// Stream hands each event to the listeners, on the goroutine that reports it.
type Stream struct {
	log       hclog.Logger
	redactor  *redact.Redactor
	history   *history.Store
	traces    *traces // nil when tracing is off
	audit     atomic.Pointer[audit]
	auditLost atomic.Int64

	inFlight atomic.Int64
	closing  atomic.Bool
	drained  chan struct{} // gets a value when the last round ends during Close

	mu      sync.Mutex
	tally   tally
	clients map[string]string // names, by the clientInfo that holds them
}

// New returns a Stream, which exports traces if the environment asks for that.
func New(log hclog.Logger, redactor *redact.Redactor, calls *history.Store) *Stream {
	return &Stream{
		log: log, redactor: redactor, traces: newTraces(log, redactor), drained: make(chan struct{}, 1),
		history: calls, clients: map[string]string{},
	}
}

// AuditTo sets the audit file, or with "" turns it off.
func (s *Stream) AuditTo(path string) {
	if old := s.audit.Load(); old != nil && old.path == path {
		return
	}
	var next *audit
	if path != "" {
		next = newAudit(path, s.log, s.redactor, &s.auditLost)
	}
	s.mu.Lock()
	old := s.audit.Swap(next)
	s.mu.Unlock()
	if old != nil {
		old.close()
	}
}

// AuditLost returns how many lines could not be written.
func (s *Stream) AuditLost() int { return int(s.auditLost.Load()) }

// Publish reports something that has just happened, other than a call.
func (s *Stream) Publish(e call.Event) {
	e.Time = time.Now()
	s.publish(context.Background(), &e, nil)
}

// publish takes the call's span from ctx. Caller is nil for an event that no client brought about.
func (s *Stream) publish(ctx context.Context, e *call.Event, caller *call.Caller) {
	e.Name, e.Requested, e.Cause = s.clip(e.Name), s.clip(e.Requested), s.clip(e.Cause)
	if s.traces != nil {
		s.traces.record(ctx, e)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if caller != nil {
		e.Client = s.clientNameLocked(caller)
		e.Identity, e.Profile, e.Directory = caller.Identity.Name, caller.Profile, caller.Directory
	}
	s.tally.record(e)
	if audit := s.audit.Load(); audit != nil {
		audit.record(e)
	}
}

// clientNameLocked spares a call the parsing of a clientInfo that has been seen before.
func (s *Stream) clientNameLocked(caller *call.Caller) string {
	const maxClients, maxInfo = 64, 16 << 10
	if len(caller.Info) > maxInfo {
		return "(too long)"
	}
	name, known := s.clients[string(caller.Info)]
	if !known {
		if len(s.clients) == maxClients {
			clear(s.clients)
		}
		name = s.clip(caller.Info.Get("name").Text())
		s.clients[string(caller.Info)] = name
	}
	return name
}

func (s *Stream) clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return s.redactor.CleanCut(text[:maxText]) + "…"
}

// Close writes out what is pending. It gives up on a file or a collector that does not take it.
func (s *Stream) Close() {
	s.closing.Store(true)
	if s.inFlight.Load() > 0 && (s.audit.Load() != nil || s.traces != nil || s.history.UsesDisk()) {
		select {
		case <-s.drained:
		case <-time.After(lastCallsWait):
		}
	}
	s.AuditTo("")
	s.history.Close()
	if s.traces != nil {
		s.traces.close()
	}
}
