package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/downstream"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/era"
	"patchbay/internal/era/back"
)

// An attempt is one start of a server, running beside the loop so that a stop can interrupt it.
type attempt struct {
	began  time.Time
	cancel context.CancelFunc
	done   chan error

	prompted bool // by a call to a failed server; only the loop touches it

	// Set before done is sent.
	link    *link
	catalog *catalog.Catalog
	era     era.Era
}

func (in *Instance) try(
	ctx context.Context, audience back.Audience, remembered era.Era, saved *catalog.Catalog, account *oauth.Account,
) *attempt {
	settings := in.settings.Load()
	a := &attempt{began: time.Now(), done: make(chan error, 1), link: newLink(in, audience.Owner, account)}
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		defer a.cancel()
		a.done <- a.run(ctx, settings, saved, back.Options{Remembered: remembered, Audience: audience, Host: a.link})
	}()
	return a
}

// abandon returns when the attempt has ended and left nothing running.
func (a *attempt) abandon() {
	a.cancel()
	if err := <-a.done; err == nil {
		a.link.Close()
	}
}

func (a *attempt) run(
	ctx context.Context, settings *config.Server, saved *catalog.Catalog, opts back.Options,
) (err error) {
	if settings.Problem != nil {
		return fmt.Errorf("cannot start: %w", settings.Problem)
	}
	if limit := settings.StartTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("was not ready within startTimeout (%v)", limit))
		defer cancel()
	}
	link := a.link
	link.unhurried = saved != nil
	if err := link.takePlace(ctx); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			link.releasePlace()
		}
	}()
	launch, err := link.resolve(ctx, settings)
	if err != nil {
		return fmt.Errorf("cannot start: %w", err)
	}
	link.Server, err = link.connect(ctx, launch, opts)
	if err != nil {
		return link.explain(err)
	}
	a.era = era.Of(link.Version)

	a.catalog, err = link.listAll(ctx, saved)
	if tools := len(a.catalog.Items(catalog.Tools)); err == nil && tools < settings.MinTools {
		err = fmt.Errorf("lists %d tools, and minTools is %d", tools, settings.MinTools)
	}
	if err != nil {
		link.Close()
		return link.explain(err)
	}
	link.instance.interests.restore(ctx, link)
	link.Go(func(ctx context.Context) { link.keepListed(ctx, a.catalog) })
	link.Go(link.watchHealth)
	return nil
}

// connect reaches the server by the transport that it has. With none configured,
// the old one is tried when the URL refuses the POST of streamable HTTP.
func (l *link) connect(ctx context.Context, launch config.Launch, opts back.Options) (*back.Server, error) {
	if launch.Protocol != config.ProtocolAuto {
		opts.Pinned = era.Era(launch.Protocol)
	} else if launch.Transport == config.SSE {
		opts.Pinned = era.Legacy
	}
	opts.Remote = launch.Transport != config.Stdio
	opts.Dial = func(ctx context.Context, listener downstream.Listener) (*downstream.Conn, error) {
		return l.dial(ctx, launch, opts.Audience, listener)
	}
	server, err := back.Connect(ctx, opts)
	if launch.Transport == config.Detect && suggestsSSE(err) {
		launch.Transport = config.SSE
		server, sseErr := l.connect(ctx, launch, opts)
		if sseErr == nil || downstream.Denied(sseErr) || downstream.Postponed(sseErr) {
			return server, sseErr
		}
	}
	return server, err
}

// suggestsSSE accepts any 4xx that is not about a login or a rate, since balancers refuse a POST in many ways.
func suggestsSSE(err error) bool {
	status, refused := errors.AsType[*downstream.StatusError](err)
	if !refused {
		return errors.Is(err, downstream.ErrOldTransport)
	}
	return status.Code/100 == 4 && status.Code != http.StatusTooManyRequests && !status.AboutLogin()
}

func (l *link) dial(
	ctx context.Context, launch config.Launch, audience back.Audience, listener downstream.Listener,
) (*downstream.Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	in := l.instance
	opts := downstream.Options{
		Listener: listener, Log: in.opts.Log, MaxMessageSize: in.opts.MaxMessageSize, Pause: l.pause,
	}
	remote := downstream.Remote{URL: launch.URL, Headers: launch.Headers, Account: l.account}
	switch launch.Transport {
	case config.HTTP, config.Detect:
		return downstream.DialHTTP(remote, opts)
	case config.SSE:
		return downstream.DialSSE(ctx, remote, opts)
	case config.WebSocket:
		return downstream.DialWebSocket(ctx, remote, opts)
	}
	return l.dialProcess(ctx, launch, audience, opts)
}
