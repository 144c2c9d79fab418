package upstream

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/era/front"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

// Most clients never send DELETE, so sessions expire, and an idle one makes way for a new one.
const (
	sessionIdleTime = time.Hour
	maxSessions     = 4096
	// maxKept is how many messages are kept for a GET stream that is not open.
	maxKept = 64
)

// sessions holds the sessions of the HTTP front's legacy clients.
type sessions struct {
	mu   sync.Mutex
	byID map[string]*httpSession
}

type httpSession struct {
	*session
	id       string
	owner    call.Owner
	identity identity.Identity
	unbind   func() bool // stops the end of its credential from ending the session
	table    *sessions

	// These are guarded by table.mu.
	users    int // requests and streams now open
	lastUsed time.Time
	expiry   *time.Timer

	sideMu  sync.Mutex
	side    *response          // the GET stream
	endSide context.CancelFunc // ends the GET stream
	kept    []wire.Message     // waiting for a GET stream
}

// open returns a new session, which the caller must release. It returns nil if the table is full of sessions in use.
func (t *sessions) open(life context.Context, eras *front.Front, conn front.Connection) *httpSession {
	s := &httpSession{id: rand.Text(), owner: conn.Caller.Owner(), identity: conn.Caller.Identity, table: t, users: 1}
	conn.Session.IdleSince = s.idleSince
	s.session = newSession(life, eras, conn, s.sendOrKeep)
	s.separateAnswers = true
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byID) >= maxSessions && !t.evictLocked() {
		s.end(errSessionEnded)
		return nil
	}
	if t.byID == nil {
		t.byID = map[string]*httpSession{}
	}
	t.byID[s.id] = s
	s.expiry = time.AfterFunc(sessionIdleTime, s.expire)
	s.unbind = context.AfterFunc(life, func() { t.end(s) })
	return s
}

// evictLocked ends an idle session, and reports whether there was one. It takes the oldest of the identity that has
// the most, so a script that leaves a session behind at each run ends nobody else's.
func (t *sessions) evictLocked() bool {
	var idle identity.Counts
	for _, s := range t.byID {
		if s.users == 0 {
			idle.Add(s.identity)
		}
	}
	var chosen *httpSession
	most := 0
	for _, s := range t.byID {
		if s.users > 0 {
			continue
		}
		count := idle.Of(s.identity)
		if count > most || count == most && s.lastUsed.Before(chosen.lastUsed) {
			chosen, most = s, count
		}
	}
	if chosen != nil {
		t.removeLocked(chosen)
	}
	return chosen != nil
}

// find returns a request's session, which the caller must release. Otherwise it refuses the request and returns nil.
func (t *sessions) find(x exchange, id wire.Value) *httpSession {
	w, r := x.w, x.r
	caller := call.Caller{Identity: x.Identity, Profile: x.Profile}
	name := r.Header.Get(mcp.HeaderSessionID)
	version := r.Header.Get(mcp.HeaderProtocolVersion)
	if name == "" {
		err := wire.Errorf(mcp.INVALID_REQUEST,
			"the request has neither an %s header nor a protocol version in _meta", mcp.HeaderSessionID)
		refuse(w, http.StatusBadRequest, id, err)
		return nil
	}
	if version != "" && !mcp.IsValidProtocolVersion(version) {
		err := wire.Errorf(mcp.INVALID_REQUEST, "unsupported %s %.40q", mcp.HeaderProtocolVersion, version)
		refuse(w, http.StatusBadRequest, id, err)
		return nil
	}
	t.mu.Lock()
	s := t.byID[name]
	if s != nil && s.owner != caller.Owner() { // somebody else's session is treated as unknown
		s = nil
	}
	if s != nil {
		s.users++
	}
	t.mu.Unlock()
	if s == nil {
		// Not as JSON-RPC, which the Go SDK would take for the refusal of one call.
		http.Error(w, "the session is unknown or has expired; send initialize again", http.StatusNotFound)
	}
	return s
}

func (t *sessions) end(s *httpSession) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeLocked(s)
}

func (t *sessions) removeLocked(s *httpSession) {
	delete(t.byID, s.id)
	s.expiry.Stop()
	s.unbind()
	s.end(errSessionEnded)
}

func (s *httpSession) release() {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	s.users--
	s.lastUsed = time.Now()
}

func (s *httpSession) idleSince() time.Time {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	if s.users > 0 {
		return time.Time{}
	}
	return s.lastUsed
}

func (s *httpSession) expire() {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	switch idle := time.Since(s.lastUsed); {
	case s.users > 0:
		s.expiry.Reset(sessionIdleTime)
	case idle < sessionIdleTime:
		s.expiry.Reset(sessionIdleTime - idle)
	default:
		s.table.removeLocked(s)
	}
}

// serve answers one POST. In this era a broken connection is no cancellation, so the call goes on.
func (s *httpSession) serve(x exchange, m wire.Message, fault *wire.Fault) {
	if !m.IsRequest() {
		s.accept(m, fault, nil)
		x.w.WriteHeader(http.StatusAccepted)
		return
	}
	response := newResponse(x)
	if answer, due := s.enter(m, s.senderFor(response)).answer(); due {
		response.finish(http.StatusOK, answer)
		return
	}
	response.offer(wire.KeepAlive{}) // a request may end unanswered only as a stream
	response.finish(http.StatusOK, nil)
}

// senderFor sends on a request's own response. A question can outlast that, and then takes the GET stream.
func (s *httpSession) senderFor(r *response) sender {
	return func(m wire.Message) bool { return r.send(m) || m.IsRequest() && s.sendOnSideStream(m) }
}

// sendOnSideStream sends on the GET stream, if it is open.
func (s *httpSession) sendOnSideStream(m wire.Message) bool {
	s.sideMu.Lock()
	defer s.sideMu.Unlock()
	return s.side != nil && s.side.send(m)
}

// sendOrKeep sends on the GET stream, or keeps a message until the client opens one.
func (s *httpSession) sendOrKeep(m wire.Message) bool {
	s.sideMu.Lock()
	defer s.sideMu.Unlock()
	if s.side != nil && s.side.send(m) {
		return true
	}
	if call.IsListChange(m.Method) { // once is enough
		s.kept = slices.DeleteFunc(s.kept, func(k wire.Message) bool { return k.Method == m.Method })
	} else if len(s.kept) >= maxKept {
		return false
	}
	s.kept = append(s.kept, m)
	return true
}

// serveSideStream serves the GET stream. A newer one replaces it, since the client has evidently lost this one.
func (s *httpSession) serveSideStream(x exchange, ending <-chan struct{}) {
	ctx, end := context.WithCancel(x.r.Context())
	defer end()
	stopExpiry := x.onExpiry(end)
	defer stopExpiry()
	response := newResponse(x)
	defer response.finish(http.StatusOK, nil)

	s.sideMu.Lock()
	if s.endSide != nil {
		s.endSide()
	}
	s.side = response
	s.endSide = end
	response.offer(wire.KeepAlive{})
	for _, m := range s.kept {
		response.send(m)
	}
	s.kept = nil
	s.sideMu.Unlock()

	select {
	case <-ctx.Done():
	case <-s.life.Done():
	case <-ending:
	}
}
