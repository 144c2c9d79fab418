package proxy

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/config/suggest"
	"patchbay/internal/control"
	"patchbay/internal/era/front"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/logs"
	"patchbay/internal/observe/status"
	"patchbay/internal/policy/desktop"
	"patchbay/internal/upstream"
)

// controls is the control.Target of a Proxy.
type controls struct{ *Proxy }

func (c controls) Begin(directory, profile string) {
	c.instances.Begin(&call.Caller{Directory: directory, Profile: profile})
}

func (c controls) Names(directory string) []string {
	v := c.instances.View(&call.Caller{Directory: directory})
	return append(v.Names(), v.Own()...)
}

func (c controls) Waiting() []status.Waiting { return c.approvals.Waiting() }

func (c controls) Decide(id string, approved bool) bool {
	return c.approvals.Decide(id, approved)
}

func (c controls) Missed(id string) error { return c.approvals.Missed(id) }

func (c controls) NotifyDesktop() {
	c.announcing.Go(func() { c.approvals.Announce(c.life, desktop.Show) })
}

func (c controls) Usage(server string) status.Usage { return c.events.Usage(server) }

func (c controls) AuditLost() int { return c.events.AuditLost() }

func (c controls) History() *history.Store { return c.history }

func (c controls) Serve(ctx context.Context, in io.Reader, out io.Writer, client front.Connection) error {
	return upstream.ServeStdio(ctx, in, out, c.eras, client, c.limits)
}

func (c controls) Servers() ([]status.Instance, <-chan struct{}) { return c.instances.Statuses() }

// checkServer returns an error unless the config in effect has the server.
func (c controls) checkServer(server string) error {
	cfg := c.Config()
	if slices.Contains(cfg.Disabled, server) {
		return &control.NotFoundError{Message: fmt.Sprintf("server %q is disabled in the config", server)}
	}
	if cfg.Server(server) == nil {
		return &control.NotFoundError{Message: suggest.Unknown("server", server, cfg.Names())}
	}
	return nil
}

func (c controls) Act(ctx context.Context, action control.Action, server string) error {
	if err := c.checkServer(server); err != nil {
		return err
	}
	switch action {
	case control.Start:
		return c.instances.Start(ctx, server)
	case control.Restart:
		return c.instances.Restart(ctx, server)
	}
	c.instances.Stop(server)
	return nil
}

func (c controls) Journals(server string) (journals []*logs.Tail, err error) {
	for _, in := range c.instances.InstancesOf(server) {
		journals = append(journals, in.Journal())
	}
	return journals, c.checkServer(server)
}

func (c controls) RejectConfig(err error) {
	text := c.redactor.Clean(err.Error())
	c.configError.Store(&text)
	c.log.Error("the config is not reloaded", "error", text)
	c.events.Publish(call.Event{Kind: call.EventReload, Outcome: call.Errored, Cause: text})
}

func (c controls) ConfigError() string { return *c.configError.Load() }

func (c controls) Config() *config.Config { return c.instances.Config() }

func (c controls) Log() hclog.Logger { return c.log }
