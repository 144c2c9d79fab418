package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"patchbay/internal/cli/demo"
	"patchbay/internal/config"
	"patchbay/internal/config/trust"
	"patchbay/internal/control"
	"patchbay/internal/downstream/process"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/proxy"
)

func (a *app) loadConfig() (*config.Config, error) {
	cfg, err := a.readConfig()
	if err == nil && cfg.UnknownProfile(a.profile) != "" {
		return nil, usagef("%s", cfg.UnknownProfile(a.profile))
	}
	return cfg, err
}

func (a *app) readConfig() (*config.Config, error) {
	if a.demo {
		if a.configFlag != "" {
			return nil, usagef("--demo replaces the config, so it cannot go with --config")
		}
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		return config.Parse("", demo.Config(self))
	}
	path, err := config.Locate(a.configFlag)
	if err != nil {
		return nil, err
	}
	if err := refuseRecursion(path); err != nil {
		return nil, err
	}
	return config.LoadWhole(a.ctx, path)
}

func (a *app) newProxy(cfg *config.Config, log io.Writer) *proxy.Proxy {
	opts := proxy.Options{Log: log, Profile: a.profile}
	if !a.demo {
		opts.StateDir, _ = config.StateDir() // without one, every start is a cold one
	}
	return startProxy(cfg, opts)
}

// startProxy is proxy.New with the effects that patchbay's own program wants, and an embedding program may not.
func startProxy(cfg *config.Config, opts proxy.Options) *proxy.Proxy {
	process.Enclose()
	p := proxy.New(config.Seal(cfg), opts)
	control.Of(p).NotifyDesktop()
	return p
}

// oneShot returns a proxy for one command at a terminal, with nothing started yet. Each server gets
// a single attempt, since somebody is waiting, and the command itself says what failed.
func (a *app) oneShot(cmd *cobra.Command, cfg *config.Config, lazy bool) *proxy.Proxy {
	profile := cfg.Profile(a.profile)
	cfg.Servers = slices.DeleteFunc(cfg.Servers, func(s *config.Server) bool { return !profile.Has(s.Name) })
	reportWarnings(cmd, cfg)
	if err := trust.Problem(); err != nil {
		warnf(cmd, "%v", err)
	}
	if cmd.Name() != "call" { // the others run no tool
		cfg.Audit = ""
	}
	for _, server := range cfg.Servers {
		server.Lazy = lazy
		server.Restart = false
		server.IdleTimeout = 0
		server.ReadyWait = 0
	}
	var log io.Writer
	if cfg.LogLevel == "debug" || cfg.LogLevel == "trace" {
		log = cmd.ErrOrStderr()
	}
	return a.newProxy(cfg, log)
}

// reportWarnings prints a config's warnings, once.
func reportWarnings(cmd *cobra.Command, cfg *config.Config) {
	for _, warning := range cfg.Warnings {
		warnf(cmd, "%s", warning)
	}
	cfg.Warnings = nil
}

// startAll starts the servers without opening a session, and returns them as awaitStarts does.
func (a *app) startAll(cmd *cobra.Command, target control.Target) ([]status.Instance, error) {
	directory, _ := os.Getwd()
	target.Begin(directory, a.profile)
	return awaitStarts(cmd, target)
}

// awaitStarts returns the servers once each has had its first attempt, and shows them until then.
func awaitStarts(cmd *cobra.Command, target control.Target) ([]status.Instance, error) {
	progress := newProgress(cmd.ErrOrStderr())
	defer progress.clear()
	for ctx := cmd.Context(); ; {
		servers, changed := target.Servers()
		if !slices.ContainsFunc(servers, func(s status.Instance) bool { return s.FirstStart }) {
			return servers, nil
		}
		progress.show(servers)
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// redactorFor hides a config's secrets, which may be more than when a log was saved. A nil config hides nothing.
func redactorFor(cfg *config.Config) *redact.Redactor {
	redactor := new(redact.Redactor)
	if cfg != nil {
		redactor.Add(cfg.Secrets()...)
	}
	return redactor
}
