package supervisor

import (
	"context"
	"fmt"
	"time"

	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/era"
	"patchbay/internal/era/back"
)

// An attempt is one start of a server, running beside the loop so that a stop can interrupt it.
type attempt struct {
	began  time.Time
	cancel context.CancelFunc
	done   chan error

	startedByCall bool // a call to the failed server asked for it; only the loop touches this

	// Set before done is sent.
	link    *link
	catalog *catalog.Catalog
	era     era.Era
}

func (in *Instance) startAttempt(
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
