// Package proxy is patchbay as a library: many supervised MCP servers behind one endpoint.
//
// Make a Proxy from a Config, serve it on stdio or through its HTTP handler, and close it.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/builtin"
	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/config/trust"
	"patchbay/internal/control"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/era/front"
	"patchbay/internal/instances"
	"patchbay/internal/invoke"
	"patchbay/internal/logins"
	"patchbay/internal/observe"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/logs"
	"patchbay/internal/observe/redact"
	"patchbay/internal/policy"
	"patchbay/internal/policy/spill"
	"patchbay/internal/upstream"
	"patchbay/internal/upstream/access"
	"patchbay/supervisor"
)

// Config is a valid configuration. Get one from LoadConfig or ParseConfig. The zero value has no servers.
type Config = config.Sealed

// LoadConfig reads a config file.
func LoadConfig(path string) (*Config, error) { return sealed(config.Load(path)) }

// ParseConfig reads a config, in YAML or JSON.
func ParseConfig(text []byte) (*Config, error) { return sealed(config.Parse("", text)) }

func sealed(cfg *config.Config, err error) (*Config, error) {
	if err != nil {
		return nil, err
	}
	return config.Seal(cfg), nil
}

// Options are the surroundings of a Proxy. The zero value logs nothing and saves nothing.
type Options struct {
	// Log gets the log. A writer that blocks holds up nothing.
	Log io.Writer
	// StateDir is where catalogs, pins, logins, large results, the logs of servers and the history are kept.
	StateDir string
	// Profile names the profile that ServeStdio's clients get.
	Profile string
}

func (o Options) state(name string) string {
	if o.StateDir == "" {
		return ""
	}
	return filepath.Join(o.StateDir, name)
}

// The alias keeps the embedded field unexported.
type controlHandle = control.Handle

// Proxy runs the servers of a Config and serves them as one.
type Proxy struct {
	controlHandle
	profile    string
	redactor   *redact.Redactor
	log        hclog.Logger
	flushLog   func()
	serverLogs *logs.Store

	events    *observe.Stream
	history   *history.Store
	pins      pin.Store
	instances *instances.Manager
	approvals *policy.Approvals
	logins    *logins.Service
	eras      *front.Front
	guard     *access.Guard
	http      *upstream.HTTP
	limits    upstream.Options

	configError atomic.Pointer[string] // why the last edit of the config is not in effect
	life        context.Context
	end         context.CancelCauseFunc
	pruning     sync.WaitGroup
	announcing  sync.WaitGroup

	mu     sync.Mutex // held for a whole Reload or Close
	closed bool
}

// New returns a Proxy. Its servers start with the first client, or when Handler is called.
// A nil Config is an empty one.
func New(c *Config, opts Options) *Proxy {
	c = cmp.Or(c, &Config{})
	cfg := config.Unseal(c)
	life, end := context.WithCancelCause(context.Background())
	p := &Proxy{profile: opts.Profile, redactor: new(redact.Redactor), life: life, end: end}
	p.controlHandle = control.NewHandle(controls{p})
	if opts.Log == nil {
		opts.Log = io.Discard
	}
	p.log, p.flushLog = logs.New(opts.Log, cfg.LogLevel, cfg.LogFormat, p.redactor)
	if err := trust.Problem(); err != nil {
		p.log.Warn(err.Error())
	}
	savedCalls := history.FilesOf(opts.StateDir, cfg.Path)
	p.history = history.NewStore(savedCalls, p.redactor)
	p.events = observe.New(p.log, p.redactor, p.history)

	catalogs := catalog.Store{Dir: opts.state(catalog.Folder), Redactor: p.redactor}
	results := spill.NewStore(opts.state("results"), p.log)
	p.pins = pin.Store{Dir: pin.Dir(opts.StateDir, cfg.Path), Redactor: p.redactor}
	p.serverLogs = logs.NewStore(opts.StateDir, cfg.Path, p.log)
	directory, _ := os.Getwd() // without one, servers of project scope get no root

	p.guard = access.NewGuard(life, p.log)

	// The layers follow, from the servers up to the clients.
	p.instances = instances.NewManager(life, instances.Options{
		Supervisor: supervisor.Options{
			Log: p.log, Redactor: p.redactor, Store: catalogs, Logs: p.serverLogs,
			StateDir: opts.StateDir, ConfigPath: cfg.Path, MaxMessageSize: cfg.MaxMessageSize,
			Pauses: new(supervisor.Pauses),
		},
		Directory: directory, Pins: p.pins, Events: p.events, OwnTools: builtin.Definitions,
		OnReload: p.guard.Configure, // no sooner, or a new token would get in before its variables are known
	})
	p.approvals = policy.NewApprovals(p.log)
	p.approvals.OnVerdict = p.events.Verdict
	invoker := invoke.New(p.instances, p.approvals, results, p.events)
	p.logins = logins.New(oauth.Store{StateDir: opts.StateDir, Redactor: p.redactor}, p.instances, p.log)
	invoker.OfferLogin = p.logins.Offer
	own := &builtin.Tools{
		Instances: p.instances, Invoker: invoker, Results: results, ConfigError: controls{p}.ConfigError,
		Logins: p.logins,
	}
	p.eras = front.New(&router{p.instances, invoker, own})
	p.limits = upstream.Options{Log: p.log, MaxMessageSize: cfg.MaxMessageSize, Directory: directory}
	p.http = upstream.NewHTTP(p.eras, p.guard, controls{p}.admin(), p.limits)
	p.http.HandleLogins(p.logins)

	p.Reload(c)
	p.pruning.Go(func() {
		catalogs.Prune()
		results.Prune(0)
		savedCalls.Prune()
		p.logins.Prune()
	})
	return p
}

// Reload puts another config in effect. Only the servers whose launch has changed are restarted, and
// calls in flight finish where they are. It does nothing after Close, or with the nil of a failed load.
func (p *Proxy) Reload(c *Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || c == nil {
		return
	}
	cfg := config.Unseal(c)
	p.redactor.Replace("config", cfg.Secrets()...)
	p.log.SetLevel(hclog.LevelFromString(cfg.LogLevel))
	for _, warning := range cfg.Warnings {
		p.log.Warn(warning)
	}
	p.events.AuditTo(cfg.Audit)
	p.history.Configure(cfg.History)
	if old := p.instances.Config(); old != nil {
		p.log.Info("reloading the config")
		p.events.Publish(call.Event{Kind: call.EventReload, Outcome: call.OK})
		if cfg.MaxMessageSize != old.MaxMessageSize || cfg.LogFormat != old.LogFormat {
			p.log.Warn("maxMessageSize and logFormat change only when patchbay restarts")
		}
	}
	p.configError.Store(new(""))
	p.instances.Reload(cfg)
}

// ServeStdio serves one client until in or ctx ends. When it is the Proxy's first and there is no Handler,
// its capabilities and roots are the ones that the servers get. It fails if Options.Profile names a profile that
// the config lacks.
func (p *Proxy) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	if unknown := p.instances.Config().UnknownProfile(p.profile); unknown != "" {
		return errors.New(unknown)
	}
	return controls{p}.Serve(ctx, in, out, front.Connection{
		Caller:  call.Caller{Directory: p.limits.Directory, Profile: p.profile},
		Session: call.Session{Sole: true},
	})
}

// Handler starts the servers and returns the HTTP endpoint: MCP at /mcp and /mcp/PROFILE, /healthz,
// /readyz, /metrics, the pages of logins under /mcp/login/, and the status page at /.
// The config's http section says who gets in. Without one, only requests addressed to loopback do.
func (p *Proxy) Handler() http.Handler {
	p.instances.BeginShared()
	return p.http
}

// Drain fails /readyz and lets the calls over HTTP finish, for as long as ctx allows. Close comes after it.
func (p *Proxy) Drain(ctx context.Context) { p.http.Drain(ctx) }

// Close stops all servers at once, and returns when nothing is left running.
func (p *Proxy) Close() {
	p.end(call.ErrShutdown) // before the lock, so that a Reload that waits for a server ends
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	p.instances.Wait()
	if err := oauth.SaveUnsaved(); err != nil {
		p.log.Warn("a renewed login was not saved, so its server may need a new one", "error", err)
	}
	p.logins.Close()
	p.serverLogs.Close()
	p.pruning.Wait()
	p.announcing.Wait()
	p.events.Close()
	p.flushLog()
}
