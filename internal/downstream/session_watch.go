package downstream

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
)

const (
	// After a check, a known symptom must wait for the next one. The wait doubles from the first gap to the maximum.
	firstCheckGap = 500 * time.Millisecond
	maxCheckGap   = 8 * time.Second
	// maxSymptoms is how many symptoms are remembered. Any further one is treated as known, and so has to wait.
	maxSymptoms = 32
)

// A symptom is an error that may be a server's way to report a lost session. One of its fields is set.
type symptom struct {
	errorCode  int
	httpStatus int
	noAnswer   bool // the response was a success, and held no answer that can be passed on
}

func (s symptom) isInternalError() bool {
	return s.errorCode == mcp.INTERNAL_ERROR || s.httpStatus == http.StatusInternalServerError
}

// symptomOf returns the symptom that the outcome of a request shows, if any.
func symptomOf(reply call.Reply, err error) (symptom, bool) {
	if reply.Error != nil {
		return symptom{errorCode: reply.ErrorCode()}, true
	}
	if errors.Is(err, errUnusable) || errors.Is(err, errNoAnswer) {
		return symptom{noAnswer: true}, true
	}
	status, refused := errors.AsType[*StatusError](err)
	if !refused {
		return symptom{}, false
	}
	// A 502, 503 or 504 is about the way to the server, and the session may outlast it.
	fromServer := status.Code/100 == 4 || status.Code == http.StatusInternalServerError
	return symptom{httpStatus: status.Code}, fromServer && status.Code != http.StatusTooManyRequests
}

// A sessionWatch decides when errors lead to a check of the session. The checks run in the background,
// and errors that come close together share one, so an ordinary error delays nothing and costs little.
type sessionWatch struct {
	knownSymptom chan struct{}
	newSymptom   chan struct{}

	mu    sync.Mutex
	known map[symptom]bool // true for those that a client's call has shown
}

// watchSession is called once the server has issued a session.
func (c *Conn) watchSession() {
	w := &sessionWatch{
		knownSymptom: make(chan struct{}, 1),
		newSymptom:   make(chan struct{}, 1),
		known:        map[symptom]bool{},
	}
	c.sessionWatch.Store(w)
	c.Go(func(ctx context.Context) { w.run(ctx, c.checkSessionAfterError) })
}

// suspectSession asks for a check if the outcome of a request could mean that the session is lost.
// On is the client's call that the request carried, if any.
func (c *Conn) suspectSession(on *call.Call, reply call.Reply, err error) {
	w := c.sessionWatch.Load()
	if w == nil || c.workingList.Load() == nil {
		return
	}
	if on == nil && reply.ErrorCode() == mcp.METHOD_NOT_FOUND {
		return // or each health probe of a server that lacks ping would cost a list
	}
	if s, ok := symptomOf(reply, err); ok {
		w.add(s, on != nil)
	}
}

func (w *sessionWatch) add(s symptom, onCall bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	onEarlierCall, known := w.known[s]
	switch {
	case known:
		w.known[s] = onEarlierCall || onCall
		wake(w.knownSymptom)
	case len(w.known) < maxSymptoms:
		w.known[s] = onCall
		wake(w.newSymptom)
	default:
		wake(w.knownSymptom)
	}
}

func (w *sessionWatch) seenOnCall(s symptom) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.known[s]
}

func (w *sessionWatch) run(ctx context.Context, check func(context.Context)) {
	var allowed time.Time
	for gap := firstCheckGap; w.await(ctx, allowed); gap = min(2*gap, maxCheckGap) {
		check(ctx)
		allowed = time.Now().Add(gap)
	}
}

// await returns true when a check is due: at once for a new symptom, and no sooner than allowed for a known one.
func (w *sessionWatch) await(ctx context.Context, allowed time.Time) bool {
	var due <-chan time.Time
	for {
		select {
		case <-w.knownSymptom:
			due = time.After(time.Until(allowed))
		case <-due:
			return true
		case <-w.newSymptom:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

// wake signals unless an earlier signal is still waiting.
func wake(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
