package instances

import (
	"cmp"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/observe"
	"patchbay/internal/observe/status"
)

// A lifecycleRecorder turns the statuses of one instance into events. Only the instance's goroutine uses it.
type lifecycleRecorder struct {
	events    *observe.Stream
	directory string
	identity  string // the name of its user, if it is of user scope
	last      status.Server
	attempt   string // "start" or "restart", while one is under way
	began     time.Time
}

func (r *lifecycleRecorder) record(now status.Server) {
	last := r.last
	r.last = now
	e := call.Event{
		Kind: call.EventLifecycle, Server: now.Name, Directory: r.directory, Identity: r.identity, PID: now.PID,
		From: string(cmp.Or(last.State, status.Idle)), State: string(now.State),
		Restarted: now.Restarts > last.Restarts,
	}
	if now.Falls > last.Falls || now.State == status.NeedsLogin {
		e.Cause = now.Cause()
	}
	if r.attempt != "" {
		e.Attempt, e.Duration, e.Outcome = r.attempt, time.Since(r.began), outcomeOfAttempt(now.State, e.Cause)
		r.attempt = ""
	}
	if e.Restarted {
		r.attempt, r.began = "restart", time.Now()
	} else if now.State == status.Starting {
		r.attempt, r.began = "start", time.Now()
	}
	if e.From != e.State || e.Restarted || e.Attempt != "" { // else only its lists have changed
		r.events.Publish(e)
	}
}

func outcomeOfAttempt(state status.State, cause string) call.Outcome {
	switch {
	case state == status.Ready:
		return call.OK
	case cause != "":
		return call.Errored
	}
	return call.WasCancelled
}
