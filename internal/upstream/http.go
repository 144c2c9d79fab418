package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/call/mirror"
	"patchbay/internal/era/front"
	"patchbay/internal/wire"
)

var (
	errNotJSON       = wire.Errorf(mcp.INVALID_REQUEST, "Content-Type must be application/json")
	errSlowBody      = wire.Errorf(mcp.INVALID_REQUEST, "the body took too long to arrive, so nothing was run")
	errNoFreeSession = wire.Errorf(mcp.INTERNAL_ERROR, "all %d sessions are in use", maxSessions)
)

func (h *HTTP) connection(x exchange) front.Connection {
	caller := call.Caller{Identity: x.Identity, Profile: x.Profile, Directory: h.Directory}
	return front.Connection{Caller: caller, Ending: h.drain.ending}
}

func (h *HTTP) post(x exchange) {
	body, status, err := h.readBody(x.w, x.r)
	if err != nil {
		refuse(x.w, status, nil, err)
		return
	}
	if wire.IsBatch(body) {
		h.postBatch(x, body)
		return
	}
	m, fault := wire.Parse(body)
	if m.IsRequest() && m.Method != call.Listen {
		if !h.drain.enter(x.w, m) {
			return
		}
		defer h.drain.leave()
	}
	meta := m.Params.Meta()
	switch {
	case fault != nil && !fault.Response:
		refuse(x.w, http.StatusBadRequest, fault.ID, fault.Cause)
	case front.DeclaresModern(meta) || m.Method == call.Discover || claimsModern(x.r) && m.Method != call.Initialize:
		h.postModern(x, m, meta)
	case m.Method == call.Initialize && m.IsRequest():
		h.initialize(x, m)
	default:
		if s := h.sessions.find(x, m.ID); s != nil {
			defer s.release()
			s.serve(x, m, fault)
		}
	}
}

// claimsModern reports whether a request that belongs to no session names a modern revision in its header.
func claimsModern(r *http.Request) bool {
	return r.Header.Get(mcp.HeaderSessionID) == "" && mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
}

func (h *HTTP) readBody(w http.ResponseWriter, r *http.Request) ([]byte, int, *wire.Error) {
	// A web page can send any other type without the browser asking for permission first.
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if !strings.EqualFold(strings.TrimSpace(kind), "application/json") {
		return nil, http.StatusUnsupportedMediaType, errNotJSON
	}
	if r.ContentLength > int64(h.MaxMessageSize) {
		return nil, http.StatusRequestEntityTooLarge, wire.TooLarge(h.MaxMessageSize)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(h.MaxMessageSize)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge, wire.TooLarge(h.MaxMessageSize)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, http.StatusRequestTimeout, errSlowBody
	}
	if err != nil {
		return nil, http.StatusBadRequest, wire.Errorf(mcp.PARSE_ERROR, "the body broke off: %v", err)
	}
	return body, 0, nil
}

func (h *HTTP) postModern(x exchange, m wire.Message, meta wire.Object) {
	w, r := x.w, x.r
	if !m.IsRequest() {
		w.WriteHeader(http.StatusAccepted) // there is no state for it to act on
		return
	}
	if err := checkModern(r.Header, m, meta); err != nil {
		refuse(w, http.StatusBadRequest, m.ID, err)
		return
	}
	// Closing the response is how a modern client cancels.
	ctx, cancel := context.WithCancel(x.Life)
	defer cancel()
	stopWatching := context.AfterFunc(r.Context(), cancel)
	defer stopWatching()

	if m.Method == call.Listen {
		stopExpiry := x.onExpiry(cancel)
		defer stopExpiry()
	}

	response := newResponse(x)
	reply := h.eras.Open(x.Life, h.connection(x)).Handle(ctx, front.Request{
		Message: m,
		Peer:    peer{send: response.send},
		CheckMirrors: func(mirrors []call.Mirror) *wire.Error {
			return mirror.CheckArguments(r.Header, m.Params, mirrors)
		},
	})
	response.finish(modernStatus(reply), reply.Response(m.ID))
}

func checkModern(header http.Header, m wire.Message, meta wire.Object) *wire.Error {
	declared := meta.Get(mcp.MetaKeyProtocolVersion)
	if declared.IsString() && declared.Text() != header.Get(mcp.HeaderProtocolVersion) {
		return mirror.Mismatch(mcp.HeaderProtocolVersion)
	}
	if err := front.CheckModern(meta); err != nil {
		return err
	}
	return mirror.Check(header, m)
}

func modernStatus(reply call.Reply) int {
	switch reply.ErrorCode() {
	case mcp.HEADER_MISMATCH, mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
		return http.StatusBadRequest
	case mcp.METHOD_NOT_FOUND:
		return http.StatusNotFound
	}
	return http.StatusOK
}

func (h *HTTP) initialize(x exchange, m wire.Message) {
	w, r := x.w, x.r
	s := h.sessions.open(x.Life, h.eras, h.connection(x))
	if s == nil {
		refuse(w, http.StatusServiceUnavailable, m.ID, errNoFreeSession)
		return
	}
	defer s.release()
	answer, _ := s.enter(m, s.sendOrKeep).answer()
	if answer.Error != nil || r.Context().Err() != nil {
		h.sessions.end(s)
	} else {
		w.Header().Set(mcp.HeaderSessionID, s.id)
	}
	newResponse(x).finish(http.StatusOK, answer)
}

func (h *HTTP) postBatch(x exchange, body []byte) {
	if !h.drain.enter(x.w, wire.Message{ID: wire.Null}) {
		return
	}
	defer h.drain.leave()
	s := h.sessions.find(x, nil)
	if s == nil {
		return
	}
	defer s.release()
	response := newResponse(x)
	work := s.acceptBatch(body, s.senderFor(response))
	switch frame := work().(type) {
	case wire.Message: // the batch as a whole is refused
		response.finish(http.StatusBadRequest, frame)
	case wire.Batch:
		response.finish(http.StatusOK, frame)
	default:
		response.finish(http.StatusAccepted, nil)
	}
}

func (h *HTTP) getOrDelete(x exchange) {
	s := h.sessions.find(x, nil)
	if s == nil {
		return
	}
	defer s.release()
	if x.r.Method == http.MethodGet {
		s.serveSideStream(x, h.drain.ending)
		return
	}
	h.sessions.end(s)
	x.w.WriteHeader(http.StatusNoContent)
}

// onExpiry ends a stream when its credential expires, unless stop is called first.
func (x exchange) onExpiry(end func()) (stop func() bool) {
	if x.Expires.IsZero() {
		return func() bool { return true }
	}
	return time.AfterFunc(time.Until(x.Expires), end).Stop
}
