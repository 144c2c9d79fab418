package downstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

const (
	eventStream = "text/event-stream"
	// maxResumes is how many times in a row a broken stream may fail to open again.
	maxResumes = 3
	// A stream that names no delay is polled after resumeDelay. That doubles up to maxPollDelay while it has no news.
	resumeDelay  = 200 * time.Millisecond
	maxPollDelay = 2 * time.Second
	// lingerTime is how long a stream may stay open after its answer. One that ends by itself keeps its connection.
	lingerTime = time.Second
)

// ErrOldTransport is the cause when a POST is answered with the opening of an HTTP+SSE stream.
var ErrOldTransport = errors.New("speaks the old HTTP+SSE transport")

var errNoAnswer = errors.New("ended its response without an answer")

// read takes the answer to p from the successful response to its POST.
func (t *streamable) read(ctx context.Context, p *pending, response *http.Response) error {
	switch kind := mediaType(response); {
	case kind == eventStream:
		return t.readStream(ctx, p, response.Body)
	case kind == "text/html":
		return &StatusError{Code: response.StatusCode, Detail: htmlDetail}
	case response.StatusCode == http.StatusAccepted && !mcp.IsModernProtocol(p.Version):
		return nil // the answer may come on the side stream
	}
	frame, err := wire.ReadAll(response.Body, t.conn.MaxMessageSize, unusable)
	if errors.Is(err, errUnusable) {
		return err
	}
	if err != nil {
		return fmt.Errorf("broke off its answer: %w", err)
	}
	if fault := t.conn.receive(frame, p); fault != nil {
		return unusable(fault)
	}
	return errNoAnswer // which counts only if the frame was not that answer
}

// readStream reads the event stream of p. A legacy server may close it at any time and expect to be polled until
// p ends. Each poll is a GET for the events that were missed, so the request is not sent again.
func (t *streamable) readStream(ctx context.Context, p *pending, body io.ReadCloser) error {
	events := wire.NewEventReader(body, t.conn.MaxMessageSize)
	events.OnOversize = refuseOversizedAnswer
	err := t.readEvents(p, events, body)
	for delay := resumeDelay; ; {
		last := events.LastID
		if !errors.Is(err, errNoAnswer) || last == "" || mcp.IsModernProtocol(p.Version) {
			return err
		}
		rest, refusal := t.resumeStream(ctx, last, cmp.Or(events.Retry, delay))
		if refusal != nil {
			t.conn.suspectSession(nil, call.Reply{}, refusal)
			return fmt.Errorf("%w, and the rest could not be fetched (%s)", err, refusal.Error())
		}
		events.Resume(rest)
		err = t.readEvents(p, events, rest)
		delay = min(2*delay, maxPollDelay)
		if events.LastID != last {
			delay = resumeDelay
		}
	}
}

// resumeStream opens the rest of a call's stream. It waits for delay before each try.
func (t *streamable) resumeStream(ctx context.Context, lastID string, delay time.Duration) (io.ReadCloser, error) {
	for failures := 0; ; {
		if !sleep(ctx, max(delay, t.pause.Left())) {
			return nil, context.Cause(ctx)
		}
		body, err := streamOf(t.doWithRetry(ctx, http.MethodGet, t.current.Load(), t.streamHeader(lastID), nil))
		if !Postponed(err) {
			failures++
		}
		if err == nil || failures == maxResumes {
			return body, err
		}
	}
}

// refuseOversizedAnswer is the wire.OversizeFunc of a call's own stream. Only a request or a notification
// is skipped, since the answer can still follow it.
func refuseOversizedAnswer(head *wire.Fault) error {
	if head.HasMethod {
		return nil
	}
	return unusable(head)
}

// readEvents passes on the events of one response, until p has its answer.
func (t *streamable) readEvents(p *pending, events *wire.EventReader, body io.ReadCloser) error {
	defer body.Close()
	for t.conn.lookup(p.id) != nil {
		event, err := events.Next()
		fault, _ := errors.AsType[*wire.Fault](err)
		switch {
		case err == nil && event.Name == "endpoint":
			return ErrOldTransport
		case err == nil:
			fault = t.conn.receive(event.Data, p)
		case errors.Is(err, errUnusable):
			return err
		case errors.Is(err, io.EOF):
			return errNoAnswer
		case fault == nil:
			return fmt.Errorf("%w: %w", errNoAnswer, err)
		}
		if fault != nil && fault.Response {
			return unusable(fault)
		}
		if fault != nil {
			t.conn.skip(event.Data, fault)
		}
	}
	linger := time.AfterFunc(lingerTime, func() { body.Close() })
	defer linger.Stop()
	_, _ = io.Copy(io.Discard, body)
	return nil
}

// streamHeader asks for the side stream, or with an event id for the rest of any stream.
func (t *streamable) streamHeader(lastID string) http.Header {
	h := t.agreedHeader()
	h.Set("Accept", eventStream)
	if lastID != "" {
		h.Set(mcp.HeaderLastEventID, lastID)
	}
	return h
}

// streamOf returns the event stream that a GET has opened, or why there is none.
func streamOf(response *http.Response, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	if !opensEventStream(response) {
		response.Body.Close()
		return nil, statusOf(response)
	}
	return response.Body, nil
}

// receiveEvents handles the messages of a shared stream until it ends.
func (c *Conn) receiveEvents(events *wire.EventReader) error {
	events.OnOversize = c.failOversized
	for {
		event, err := events.Next()
		if err == nil && event.Name != "" && event.Name != "message" {
			continue
		}
		if err := c.receiveShared(event.Data, err); err != nil {
			return err
		}
	}
}
