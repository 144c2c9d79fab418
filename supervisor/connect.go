package supervisor

import (
	"context"
	"errors"
	"net/http"

	"patchbay/internal/config"
	"patchbay/internal/downstream"
	"patchbay/internal/era"
	"patchbay/internal/era/back"
)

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
