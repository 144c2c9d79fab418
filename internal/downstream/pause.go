package downstream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxPause keeps one mistaken Retry-After from taking a server away for days.
	maxPause = 10 * time.Minute
	// maxOwnWait is how long one of patchbay's own messages waits for pauses to end.
	maxOwnWait = 15 * time.Second
)

// Pause is the time before which a server wants no requests, as it has said with Retry-After.
// It outlasts the server's connections. The zero value is no pause.
type Pause struct {
	mu    sync.Mutex
	until time.Time

	// sideStreamRefused is set from a Retry-After for the side stream until that stream opens.
	sideStreamRefused atomic.Bool
}

// Until returns when the latest pause ends or has ended, or the zero time.
func (p *Pause) Until() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.until
}

// Left returns how much longer the pause lasts.
func (p *Pause) Left() time.Duration { return timeLeft(p.Until()) }

func timeLeft(until time.Time) time.Duration {
	if until.IsZero() {
		return 0
	}
	return max(0, time.Until(until))
}

func (p *Pause) extend(until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until.After(p.until) {
		p.until = until
	}
}

// Wait returns nil once there is no pause. If the pause lasts beyond latest, it returns a *PausedError at once.
// A zero latest is no limit.
func (p *Pause) Wait(ctx context.Context, latest time.Time) error {
	for {
		until := p.Until()
		left := timeLeft(until)
		switch {
		case left == 0:
			return nil
		case !latest.IsZero() && until.After(latest):
			return &PausedError{until}
		case !sleep(ctx, left):
			return context.Cause(ctx)
		}
	}
}

// PausedError is the error of a request that was not sent because of a Pause.
type PausedError struct{ Until time.Time }

func (e *PausedError) Error() string {
	at := e.Until.Format(time.RFC3339)
	seconds := math.Ceil(timeLeft(e.Until).Seconds())
	return fmt.Sprintf("asked with Retry-After for no requests before %s, in %.0f s", at, seconds)
}

// HeldBack reports whether err is a PausedError.
func HeldBack(err error) bool {
	_, held := errors.AsType[*PausedError](err)
	return held
}

// Postponed reports whether a request was held back by a pause, or refused with a Retry-After.
// That says nothing about the server's era or transport.
func Postponed(err error) bool {
	status, refused := errors.AsType[*StatusError](err)
	return refused && !status.retryAt.IsZero() || HeldBack(err)
}

// latestSend returns how late a message may still go out. A client's call waits in the supervisor, and not here.
func latestSend(ctx context.Context, body *payload) time.Time {
	if body != nil && body.isCall {
		return time.Now()
	}
	latest := time.Now().Add(maxOwnWait)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(latest) {
		return deadline
	}
	return latest
}

// notePause records the pause that a response asks for, if any. It reports true for one that ends before latest.
func (e *endpoint) notePause(response *http.Response, latest time.Time) (short bool) {
	until := retryTime(response)
	e.pause.extend(until)
	return !until.IsZero() && until.Before(latest)
}

// retryTime returns the time before which a response asks for no requests, or the zero time.
func retryTime(response *http.Response) time.Time {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return time.Time{}
	}
	value := response.Header.Get("Retry-After")
	seconds, _ := strconv.ParseFloat(value, 64) // what is no number counts as 0
	if date, err := http.ParseTime(value); err == nil {
		// The date is by the server's clock, which may differ from ours.
		serverNow, err := http.ParseTime(response.Header.Get("Date"))
		if err != nil {
			serverNow = time.Now()
		}
		seconds = date.Sub(serverNow).Seconds()
	}
	if seconds <= 0 || math.IsNaN(seconds) {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(min(seconds, maxPause.Seconds()) * float64(time.Second)))
}
