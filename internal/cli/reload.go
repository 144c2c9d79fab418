package cli

import (
	"context"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"patchbay/internal/config"
	"patchbay/internal/control"
	"patchbay/proxy"
)

// A reloader reloads a proxy's config when the file changes, and on SIGHUP.
type reloader struct {
	proxy   *proxy.Proxy
	file    *config.Follower
	prepare func(*config.Config)
	hangups chan os.Signal
	mu      sync.Mutex // held for a whole reload, so that an older version never replaces a newer one
}

// newReloader catches SIGHUP from now on. Prepare sees each config before the proxy does.
func newReloader(p *proxy.Proxy, file *config.Follower, prepare func(*config.Config)) *reloader {
	r := &reloader{proxy: p, file: file, prepare: prepare, hangups: make(chan os.Signal, 1)}
	signal.Notify(r.hangups, syscall.SIGHUP)
	return r
}

// request has the effect of SIGHUP.
func (r *reloader) request() {
	select {
	case r.hangups <- syscall.SIGHUP:
	default:
	}
}

func (r *reloader) run(ctx context.Context) {
	edits := r.file.Watch(ctx)
	for {
		select {
		case <-edits:
			r.reload(ctx, false)
		case <-r.hangups:
			r.reload(ctx, true) // an envFile may have changed, though the config has not
		case <-ctx.Done():
			return
		}
	}
}

// rereadEnvFile reloads if a server has an envFile, since that is read with the config.
func (r *reloader) rereadEnvFile(ctx context.Context, server string) {
	if settings := control.Of(r.proxy).Config().Server(server); settings != nil && settings.HasEnvFile {
		r.reload(ctx, true)
	}
}

// reload applies the file, or records why it is invalid. Without force it does nothing if that would be no change.
func (r *reloader) reload(ctx context.Context, force bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	target := control.Of(r.proxy)
	cfg, err := r.file.Load(ctx)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		if force || err.Error() != target.ConfigError() {
			target.RejectConfig(err)
		}
	case force || cfg.Digest != target.Config().Digest || target.ConfigError() != "":
		r.prepare(cfg)
		r.proxy.Reload(config.Seal(cfg))
	}
}

// runWithSocket gives the proxy live reload and a control socket, until stop is called.
func (r *reloader) runWithSocket(ctx context.Context, listen func() (net.Listener, error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	target := control.Of(r.proxy)
	if listener, err := listen(); err != nil {
		target.Log().Warn("there is no control socket, so patchbay status will not see this instance", "error", err)
	} else {
		server := control.Server{Target: target, Reload: r.request, RereadEnvFile: r.rereadEnvFile}
		background.Go(func() { server.Serve(ctx, listener) })
	}
	background.Go(func() { r.run(ctx) })
	return func() {
		cancel()
		background.Wait()
	}
}
