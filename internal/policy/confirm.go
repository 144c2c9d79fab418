package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

const (
	// answerTime is how long a person has, unless confirmTimeout is set.
	answerTime = 2 * time.Minute
	// silentAnswerTime replaces it when the client can be told nothing meanwhile. Most clients give up after 60 s.
	silentAnswerTime = 50 * time.Second
	// maxShown is the most bytes of arguments that are put before a person. A larger call is refused, since nobody
	// should agree to arguments of which they have seen only a part.
	maxShown = 1 << 20
)

var (
	errDeclined    = errors.New("the user declined it")
	errTooLong     = errors.New("its arguments are over 1 MiB, which is too much to show for confirmation")
	errRepeatedKey = errors.New("its arguments repeat a key, so nobody can tell which value the server would use")
)

// A timeoutError is a call that nobody decided on in time.
type timeoutError struct {
	limit time.Duration
	asked bool // the client put the question to its user
}

func (e timeoutError) Error() string { return "nobody agreed to it within " + status.Brief(e.limit) }

// Advice tells a model what to do about a refusal, or returns "".
func Advice(refusal error) string {
	if timeout, ok := errors.AsType[timeoutError](refusal); !ok || timeout.asked {
		return ""
	}
	return "Tell the user, who must approve it outside this client. When they are ready, repeat the call. " +
		"While it waits, they run 'patchbay status' in a terminal and then 'patchbay approve' with the id that " +
		"it shows, or approve it in 'patchbay ui'. Do not approve it yourself."
}

// Confirm returns nil when a person has agreed to a call, and otherwise why not. The timeout is the server's
// confirmTimeout. If it sends progress, it makes a [Progress] the call's Peer, which the call must then keep.
func (a *Approvals) Confirm(ctx context.Context, c *call.Call, timeout *time.Duration) (refusal error) {
	defer func() { a.OnVerdict(c, refusal) }()
	arguments := c.Params.WithDefault("arguments", wire.EmptyObject).Get("arguments")
	if len(arguments) > maxShown {
		return errTooLong
	}
	if !jsontext.Value(arguments).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return errRepeatedKey
	}
	shown := legible(arguments)
	message := fmt.Sprintf("Let server %q run its tool %q with these arguments?\n\n%s", c.Server, c.Item.Key, shown)
	form := wire.Object{
		wire.Field("mode", wire.String("form")),
		wire.Field("message", wire.String(message)),
		wire.Field("requestedSchema", wire.Value(`{"type":"object","properties":{}}`)),
	}
	canAsk := era.CanAnswer(c.Caller, call.Elicit, form)
	if limit := waitLimit(timeout, canAsk || wantsProgress(c)); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, timeoutError{limit, canAsk})
		defer cancel()
	}
	if !canAsk {
		return a.wait(ctx, c, shown)
	}
	switch answer := c.Peer.Ask(ctx, call.Elicit, form); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case answer.Error != nil:
		return fmt.Errorf("the client could not ask: %w", wire.DecodeError(answer.Error))
	case answer.Result.Get("action").Text() != "accept":
		return errDeclined
	}
	return nil
}

// waitLimit returns how long a call waits for a person, or 0 for no limit.
func waitLimit(configured *time.Duration, clientIsTold bool) time.Duration {
	switch {
	case configured != nil:
		return *configured
	case clientIsTold:
		return answerTime
	}
	return silentAnswerTime
}
