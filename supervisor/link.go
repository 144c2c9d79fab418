package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/downstream"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/era/back"
	"patchbay/internal/observe/logs"
	"patchbay/internal/wire"
)

// An error quotes this much of the end of a server's stderr.
const (
	quotedLines = 10
	quotedBytes = 2 << 10
)

// A link is one process or remote session of an instance, from its start to its end.
type link struct {
	*back.Server
	instance *Instance
	owner    *call.Caller
	account  *oauth.Account // nil if patchbay does not log in to the server
	loginID  string         // of the login that it began with
	pause    *downstream.Pause
	place    *place // nil unless it counts against a Quota
	pid      int
	stderr   *logs.Tail  // nil for a remote server
	served   atomic.Bool // it has answered a call

	arguments []config.FetchedArgument // as they were fetched for this launch

	unhurried bool // no list waits for its start, since a saved catalog is being served

	lost lostSubscriptions

	lists     [len(catalog.Kinds)]listState
	stale     chan struct{}
	relisted  chan *catalog.Catalog
	refreshes refreshes

	silentCalls     chan time.Time // when each call was sent that timed out without a word from the server
	settingsChanged chan struct{}  // the health settings may have changed
}

func newLink(in *Instance, owner *call.Caller, account *oauth.Account) *link {
	return &link{
		instance:        in,
		owner:           owner,
		account:         account,
		loginID:         account.LoginID(),
		pause:           in.pause.Load(),
		lost:            lostSubscriptions{uris: map[string]bool{}},
		stale:           make(chan struct{}, 1),
		relisted:        make(chan *catalog.Catalog),
		silentCalls:     make(chan time.Time, 1),
		settingsChanged: make(chan struct{}, 1),
	}
}

func (l *link) forward(ctx context.Context, c *call.Call) (call.Reply, *downstream.Failure) {
	c, failure := l.withSecrets(c)
	if failure != nil {
		return call.Reply{}, failure
	}
	l.followLogin()
	settings := l.instance.settings.Load()
	reply, failure := l.Forward(ctx, c, downstream.Limits{Timeout: settings.CallTimeout, MaxTime: settings.MaxCallTime})
	reply, failure = l.followMismatch(ctx, c, reply, failure)
	if failure == nil {
		l.served.Store(true)
		if c.Method == call.Subscribe && reply.Error == nil {
			l.instance.subscribed(c.Params.Get("uri").Text(), l)
		}
		return reply, nil
	}
	if !lackedToken(failure) {
		l.sealIfLoggedOut(failure)
	}
	if timeout, ok := errors.AsType[*downstream.TimeoutError](failure); ok && failure.Silent {
		signal(l.silentCalls, timeout.Began)
	}
	return reply, failure
}

func (l *link) reconfigured() { signal(l.settingsChanged, struct{}{}) }

// signal sends unless an earlier signal is still waiting.
func signal[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}

// explain adds to an error the pause that the server has asked for or else, on further lines, the end of its stderr.
func (l *link) explain(err error) error {
	if l.pause.Left() > 0 && !downstream.HeldBack(err) {
		return fmt.Errorf("%w; it %w", err, &downstream.PausedError{Until: l.pause.Until()})
	}
	if l.stderr == nil {
		return err
	}
	lines := l.stderr.Lines()
	first, size := len(lines), 0
	for first > 0 && len(lines)-first < quotedLines && size < quotedBytes {
		first--
		size += len(lines[first])
	}
	if size == 0 {
		return err
	}
	return fmt.Errorf("%w\nThe end of its stderr:\n%s", err, strings.Join(lines[first:], "\n"))
}

// Logged implements back.Host.
func (l *link) Logged(params wire.Object) {
	data := params.Get("data")
	label := strings.TrimSpace(params.Get("level").Text() + " " + params.Get("logger").Text())
	l.instance.journal.Add("[" + label + "] " + cmp.Or(data.Text(), string(data)))
}

// Broadcast implements back.Host.
func (l *link) Broadcast(method string, params wire.Object) {
	l.instance.opts.OnNotice(l.instance, method, params)
}
