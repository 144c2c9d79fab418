package observe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/observe/history"
	"patchbay/internal/wire"
)

// Round is a call that is being observed, or one round of a call whose server asks for input.
type Round struct {
	stream *Stream
	call   *call.Call
	began  time.Time
}

// BeginRound starts to observe a round. Go on with the context and the call that it returns: when tracing is on,
// they carry the round's span.
func (s *Stream) BeginRound(ctx context.Context, c *call.Call) (context.Context, *call.Call, Round) {
	round := Round{s, c, time.Now()}
	s.inFlight.Add(1)
	if s.traces != nil {
		ctx, c = s.traces.begin(ctx, c)
	}
	return ctx, c, round
}

// Ending is how a round has ended.
type Ending struct {
	// Server and Name are where the call led, and empty if that was nowhere.
	Server, Name string
	// Sent is the params as the server got them or would have. It is nil if the call did not get so far.
	Sent  wire.Object
	Reply call.Reply
}

// End reports a round. All the rounds of one call have the same trail.
func (r Round) End(ctx context.Context, end Ending, trail *history.Trail) {
	s, c := r.stream, r.call
	defer s.roundEnded()
	reply := end.Reply
	e := call.Event{Kind: call.EventCall, Server: end.Server, Method: c.Method, Name: end.Name}
	e.Outcome = outcomeOf(ctx, reply)
	e.Cause = causeOf(e.Outcome, reply)
	e.Duration = time.Since(r.began)
	e.Time = r.began.Add(e.Duration)
	if era.NeedsInput(reply.Result) {
		e.Kind = call.EventRound
	}
	if end.Name == "" {
		e.Requested = c.Params.Get("name").Text()
	}
	// The sizes and the code cost more than the rest of the event, and only the audit file and spans show them.
	if s.audit.Load() != nil || s.traces != nil {
		e.Code = reply.ErrorCode()
		e.BytesIn = c.Params.Size()
		e.BytesOut = len(reply.Error)
		if reply.Error == nil {
			e.BytesOut = reply.Result.Size()
		}
	}
	s.publish(ctx, &e, c.Caller)
	if end.Sent == nil {
		end.Sent = c.Params
	}
	s.history.Add(&e, history.Exchange{Params: end.Sent, Reply: reply}, trail)
}

func (s *Stream) roundEnded() {
	if s.inFlight.Add(-1) == 0 && s.closing.Load() {
		select {
		case s.drained <- struct{}{}:
		default:
		}
	}
}

func outcomeOf(ctx context.Context, reply call.Reply) call.Outcome {
	switch {
	case reply.Outcome != call.Answered && errors.Is(context.Cause(ctx), context.Canceled):
		return call.WasCancelled
	case reply.Outcome != call.Answered:
		return reply.Outcome
	case reply.Error != nil || reply.Result.Get("isError").IsTrue():
		return call.Errored
	}
	return call.OK
}

// causeOf says why a call has failed without quoting its answer, which only the history may show.
func causeOf(outcome call.Outcome, reply call.Reply) string {
	switch {
	case outcome == call.OK:
		return ""
	case outcome == call.WasCancelled:
		return "The client cancelled it or went away."
	case reply.Cause != "":
		return strings.Clone(reply.Cause) // it may be a small part of a long text
	case reply.Error != nil:
		return fmt.Sprintf("The answer was error %d.", reply.ErrorCode())
	}
	return "The tool reported an error."
}

// Verdict reports that a guarded call was approved, or why it was not.
func (s *Stream) Verdict(c *call.Call, refusal error) {
	e := call.Event{
		Kind: call.EventApproval, Time: time.Now(), Outcome: call.Approved,
		Server: c.Server, Method: c.Method, Name: c.Item.Key,
	}
	if refusal != nil {
		e.Outcome, e.Cause = call.Denied, refusal.Error()
	}
	s.publish(context.Background(), &e, c.Caller)
}
