package downstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

const sessionCheckTimeout = 5 * time.Second

// ErrSessionExpired is the cause of a connection whose server has forgotten it.
var ErrSessionExpired = errors.New("ended the session")

// A sessionPost posts a body on the session of a connection.
type sessionPost func(context.Context, *payload) (*http.Response, error)

// suggestsLostSession reports whether a status is one that servers give for a session that they do not know.
// The specification says 404, many servers say 400, and some say 401 though they have no login.
func suggestsLostSession(code int) bool {
	return code == http.StatusNotFound || code == http.StatusBadRequest || code == http.StatusUnauthorized
}

// checkSession finds out whether a request was refused because the server has lost the session. A tool's handler
// can answer with the same status after it has run, so the refusal alone proves nothing.
//
// If the session is lost, the connection is sealed, so that later calls get a new one.
// If that is also why the request was refused, checkSession reports true: the request has not run.
func (c *Conn) checkSession(ctx context.Context, post sessionPost, refused *StatusError) bool {
	method := c.workingList.Load()
	// If nothing has worked on the session yet, a 401 is about the credentials.
	if !suggestsLostSession(refused.Code) || refused.Code == http.StatusUnauthorized && method == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, sessionCheckTimeout)
	defer cancel()
	pingRefusal := c.probeSession(ctx, post, call.Ping)
	if pingRefusal == nil {
		return false
	}
	// Some servers refuse every method that they lack, ping included. A list that has worked before rules that out.
	listRefusal := pingRefusal
	if method != nil {
		listRefusal = c.probeSession(ctx, post, *method)
	}
	if listRefusal == nil {
		return false
	}
	c.Seal(ErrSessionExpired)

	// Whatever a 401 is about, its request has not run.
	if *refused == *listRefusal || refused.Code == http.StatusUnauthorized {
		return true
	}
	// The request was refused in other words than the list. The cause may still be the same,
	// if the server words each 404 differently.
	wordsVary := pingRefusal.Code == listRefusal.Code && pingRefusal.Detail != listRefusal.Detail
	return wordsVary && refused.Code == http.StatusNotFound && listRefusal.Code == http.StatusNotFound
}

// checkSessionAfterDenial is checkSession for a request that failed with err, if that is a 401 and there is no login.
func (c *Conn) checkSessionAfterDenial(ctx context.Context, post sessionPost, err error) bool {
	denial, denied := errors.AsType[*Denial](err)
	return denied && denial.anonymous != nil && c.checkSession(ctx, post, denial.anonymous)
}

// checkSessionAfterError seals the connection if the session is lost. It runs after an error that checkSession does
// not cover, when the request has ended already.
//
// The session is lost if a list that has worked before fails in the same way as a ping, or as a call. A ping alone
// proves little: some servers lack it, and SDKs answer it on a session that has had no handshake.
func (c *Conn) checkSessionAfterError(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sessionCheckTimeout)
	defer cancel()
	watch := c.sessionWatch.Load()
	reply, err := c.askOnSession(ctx, call.Ping)
	pingSymptom, pingFailed := symptomOf(reply, err)
	if !pingFailed && err != nil {
		return
	}
	listSymptom, listFailed := symptomOf(c.askOnSession(ctx, *c.workingList.Load()))
	if !listFailed || !pingFailed && listSymptom.isInternalError() {
		return // a server whose own backend is down still has the session
	}
	if pingFailed && listSymptom == pingSymptom || watch.seenOnCall(listSymptom) {
		c.Seal(ErrSessionExpired)
	}
}

// askOnSession sends a harmless request, and waits for its answer on whichever stream that comes.
func (c *Conn) askOnSession(ctx context.Context, method string) (call.Reply, error) {
	reply, failure := c.Call(ctx, Request{Method: method, checksSession: true})
	if failure != nil {
		return reply, failure
	}
	return reply, nil
}

// probeSession sends a harmless request. It returns the refusal if that suggests a lost session, and otherwise nil.
func (c *Conn) probeSession(ctx context.Context, post sessionPost, method string) *StatusError {
	id := wire.String(fmt.Sprintf("patchbay-session-check-%d", c.sessionProbes.Add(1)))
	response, err := post(ctx, newPayload(wire.Message{ID: id, Method: method}))
	if denial, denied := errors.AsType[*Denial](err); denied {
		return denial.anonymous
	}
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if !suggestsLostSession(response.StatusCode) {
		return nil
	}
	m, status := readRefusal(response, c.MaxMessageSize)
	if call.ReplyOf(m).ErrorCode() == mcp.METHOD_NOT_FOUND {
		return nil // the server looked for the method, so it had found the session
	}
	return status
}
