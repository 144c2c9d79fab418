// Package script runs a script within its limits, and keeps account of the calls that it makes.
//
// The script itself runs in another process, in package engine. This side believes nothing that it says.
package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"patchbay/internal/builtin/script/engine"
	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

// Tools is all that a script can reach. Its methods are called side by side, and return soon after ctx ends.
type Tools interface {
	Call(ctx context.Context, name string, arguments wire.Value) Answer
	Search(ctx context.Context, arguments wire.Value) Answer
	Describe(ctx context.Context, name string) Answer
}

// Answer is a Value if its Outcome is call.OK, and otherwise a Message.
type Answer struct {
	Outcome call.Outcome
	Value   wire.Value
	Message string
}

// Script is code to be run once.
type Script struct {
	Code   string
	Limits config.Scripts
	// MaxMessageSize bounds the arguments of a call, and what the script returns.
	MaxMessageSize int
	Tools          Tools
	// People counts the waits for a person, during which the timeout stands still.
	People *Waits
}

// Result is how a script has ended.
type Result struct {
	Value wire.Value // what it returned, unless it failed
	Err   error      // completes a sentence that begins with "The script"
	Log   string
	Calls []Call // in the order in which it made them
}

// Call is one call of a script.
type Call struct {
	Name    string
	Outcome call.Outcome
	// Unfinished is set if the script ended without its answer.
	Unfinished bool
}

var errEnded = errors.New("the script that made the call has ended")

// Run returns when the script has ended, its process is gone, and each of its calls has an outcome.
func (s Script) Run(ctx context.Context) Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	child, err := startChild(ctx, s.MaxMessageSize)
	if err != nil {
		return Result{Err: fmt.Errorf("could not be started: %w", err)}
	}
	r := &run{Script: s, child: child, clock: startClock(s.Limits.Timeout, stop), answered: make(chan *request)}
	value, err := r.converse(ctx)
	if err != nil && ctx.Err() != nil {
		err = stoppedBy(context.Cause(ctx))
	}
	r.clock.stop()
	stop(errEnded)
	child.close()
	r.working.Wait()
	return Result{Value: value, Err: r.explain(err), Log: r.log.String(), Calls: r.calls()}
}

// A run is the state of a running script. It belongs to the goroutine of Run.
type run struct {
	Script
	child reporter
	clock *clock
	log   log

	requests  []*request
	begun     int // how many of the requests have been handed to Tools
	open      int // how many of them the script has no answer for
	openBytes int // the size of the arguments of those
	working   sync.WaitGroup
	answered  chan *request
}

// A reporter is the engine, as a run needs it. Tests put one in memory.
type reporter interface {
	send(line wire.Value) error
	next() (engine.Report, error)
}

type request struct {
	engine.Report
	size      int
	answer    Answer
	delivered bool
}

// converse takes turns with the engine until the script ends.
func (r *run) converse(ctx context.Context) (wire.Value, error) {
	err := r.child.send(engine.Job{Code: r.Code, Memory: r.Limits.Memory}.Encode())
	for err == nil {
		var report engine.Report
		if report, err = r.child.next(); err != nil {
			break
		}
		switch report.Kind {
		case engine.Call, engine.Search, engine.Describe:
			err = r.accept(report)
		case engine.Log:
			r.log.add(report.Text)
		case engine.Wait:
			err = r.answerOne(ctx)
		case engine.Return:
			if report.Value == nil {
				return wire.Value("null"), nil
			}
			return report.Value, nil
		case engine.Throw:
			err = thrownBy(report, 1+strings.Count(strings.TrimSuffix(r.Code, "\n"), "\n"))
		default:
			err = errGarbled
		}
	}
	return nil, err
}

// accept takes a request, which begins only when the script waits. So a script that fails or passes a limit in the
// same turn has sent none of that turn's calls, and their outcome is certain.
func (r *run) accept(report engine.Report) error {
	size := len(report.Text) + len(report.Value)
	switch {
	case len(r.requests) == r.Limits.MaxCalls:
		return errTooManyCalls
	case r.openBytes+size > r.Limits.Memory: // one string can be the argument of many calls
		return errMemory
	}
	report.Text = shorten(report.Text, maxName)
	r.requests = append(r.requests, &request{Report: report, size: size, answer: Answer{Outcome: call.NotDelivered}})
	r.open++
	r.openBytes += size
	return nil
}

// answerOne begins the new requests, and gives the script the next answer that comes.
func (r *run) answerOne(ctx context.Context) error {
	if r.open == 0 {
		return errStalled
	}
	for _, q := range r.requests[r.begun:] {
		r.working.Go(func() { r.serve(ctx, q) })
	}
	r.begun = len(r.requests)

	q, err := r.awaitAnswer(ctx)
	if err != nil {
		return err
	}
	r.open--
	r.openBytes -= q.size
	answer := q.answer
	q.delivered, q.Value, q.answer = true, nil, Answer{Outcome: answer.Outcome} // the payloads are not kept
	return r.child.send(engine.Answer{
		ID: q.ID, Value: answer.Value, Message: answer.Message, Outcome: string(answer.Outcome),
	}.Encode())
}

// awaitAnswer is the only place where the clock stands still, so a script cannot compute under cover of a question.
func (r *run) awaitAnswer(ctx context.Context) (*request, error) {
	defer r.clock.setSuspended(false)
	for {
		waiting, changed := r.People.state()
		r.clock.setSuspended(waiting)
		select {
		case q := <-r.answered:
			return q, ctx.Err()
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		}
	}
}

func (r *run) serve(ctx context.Context, q *request) {
	switch q.Kind {
	case engine.Call:
		q.answer = r.Tools.Call(ctx, q.Text, q.Value)
	case engine.Search:
		q.answer = r.Tools.Search(ctx, q.Value)
	default:
		q.answer = r.Tools.Describe(ctx, q.Text)
	}
	select {
	case r.answered <- q:
	case <-ctx.Done():
	}
}

func (r *run) calls() (calls []Call) {
	for _, q := range r.requests {
		if q.Kind == engine.Call {
			calls = append(calls, Call{Name: q.Text, Outcome: q.answer.Outcome, Unfinished: !q.delivered})
		}
	}
	return calls
}
