package mcptest

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

const sessionHeader = "Mcp-Session-Id"

// Request is the head of an HTTP request that a Server received.
type Request struct {
	Method string
	Header http.Header
}

func writeJSON(w http.ResponseWriter, status int, body JSON) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, string(body))
}

func refuse(w http.ResponseWriter, status, code int, message string) {
	writeJSON(w, status, frame(Object{"id": nil, "error": Object{"code": code, "message": message}}))
}

func readMessage(r *http.Request) Message {
	body, _ := io.ReadAll(r.Body) // A body that was cut short is recorded as far as it came.
	m := parse(JSON(body))
	m.Header = r.Header.Clone()
	return m
}

func (s *Server) recorded(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(Request{r.Method, r.Header.Clone()})
		next(w, r)
	})
}

func (s *Server) openSession(conn *session) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id = rand.Text()
	s.sessions[id] = conn
	return id
}

// findSession refuses the request and returns nil if there is no such session.
func (s *Server) findSession(w http.ResponseWriter, id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case id == "":
		refuse(w, http.StatusBadRequest, -32000, "a session is required")
	case s.sessions[id] == nil:
		refuse(w, cmp.Or(s.expired, http.StatusNotFound), -32000, "no such session")
	}
	return s.sessions[id]
}

// ExpireSessions forgets every HTTP session. Their requests then get status.
func (s *Server) ExpireSessions(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
	s.expired = status
}

// HTTP serves the server over streamable HTTP, at any path.
func (s *Server) HTTP() http.Handler {
	if s.era == Modern {
		return s.recorded(s.serveModern)
	}
	return s.recorded(s.serveLegacy)
}

func (s *Server) serveModern(w http.ResponseWriter, r *http.Request) {
	m := readMessage(r)
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.Header.Get("Mcp-Protocol-Version") != string(Modern),
		r.Header.Get("Mcp-Method") != m.Method,
		r.Header.Get("Mcp-Name") != mirroredName(m):
		refuse(w, http.StatusBadRequest, -32020, "the headers do not mirror the body")
	default:
		s.servePost(w, r, &session{ctx: r.Context()}, m)
	}
}

func (s *Server) serveLegacy(w http.ResponseWriter, r *http.Request) {
	m, id := readMessage(r), r.Header.Get(sessionHeader)
	if m.Method == "initialize" {
		id = s.openSession(&session{ctx: s.t.Context()})
		w.Header().Set(sessionHeader, id)
	}
	conn := s.findSession(w, id)
	switch {
	case conn == nil:
	case r.Method == http.MethodPost:
		s.servePost(w, r, conn, m)
	case r.Method == http.MethodGet:
		stream := newExchange(r)
		WriteStream(w, ": open\n\n")
		s.addLegacySubscriber(r.Context(), stream.send)
		stream.run(w)
	}
}

func (s *Server) servePost(w http.ResponseWriter, r *http.Request, conn *session, m Message) {
	c := s.newCall(conn.ctx, conn, m)
	c.exchange = newExchange(r)
	if s.applyRefusal(w, c) {
		return
	}
	if !m.isRequest() {
		s.receive(c)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	go s.receive(c)
	c.exchange.run(w)
}

// SSE serves the server over the HTTP+SSE transport of 2024-11-05: a GET at any
// path opens a stream, which names the address for POSTs.
func (s *Server) SSE() http.Handler {
	return s.recorded(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			stream := newExchange(r)
			id := s.openSession(&session{ctx: r.Context(), send: stream.send})
			WriteStream(w, "event: endpoint\ndata: /messages?session="+id+"\n\n")
			stream.run(w)
		case r.URL.Path != "/messages":
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			s.serveSSEPost(w, r)
		}
	})
}

func (s *Server) serveSSEPost(w http.ResponseWriter, r *http.Request) {
	conn := s.findSession(w, r.URL.Query().Get("session"))
	if conn == nil {
		return
	}
	c := s.newCall(conn.ctx, conn, readMessage(r))
	if s.applyRefusal(w, c) {
		return
	}
	s.receive(c)
	w.WriteHeader(http.StatusAccepted)
}

// WebSocket serves the server over WebSocket, a frame to a message.
func (s *Server) WebSocket() http.Handler {
	return s.recorded(func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		socket.SetReadLimit(-1)
		ctx := r.Context()
		send := func(frame JSON) { _ = socket.Write(ctx, websocket.MessageText, []byte(frame)) }
		conn := &session{ctx: ctx, send: send}
		for {
			_, data, err := socket.Read(ctx)
			if err != nil {
				return
			}
			m := parse(JSON(data))
			m.Header = r.Header // of the handshake
			s.receive(s.newCall(ctx, conn, m))
		}
	})
}
