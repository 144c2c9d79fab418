package config

import (
	"slices"
	"time"

	"gopkg.in/yaml.v3"
)

const (
	minNameLength  = 16      // room for a hash and some of the name
	minMessageSize = 1 << 10 // room for a handshake
)

// A fileDraft is a Config whose servers have not been read yet, because defaults may come after them.
type fileDraft struct {
	Config
	defaults serverDraft
	entries  []entry
	profiles []*profileDraft
	http     httpDraft
	audit    template

	confirmTimeout *time.Duration // for the servers that get none from themselves or from defaults
}

func newFileDraft(path string) *fileDraft {
	return &fileDraft{
		Config: Config{
			Path:           path,
			StartupWait:    8 * time.Second,
			MaxNameLength:  46,
			MaxMessageSize: 64 << 20,
			LogLevel:       "info",
			LogFormat:      "text",
			Profiles:       map[string]*Profile{},
			secrets:        secretSet{},
		},
		http: httpDraft{drain: 20 * time.Second, users: Users{MaxInstances: 1024, MaxPerIdentity: 64}},
		defaults: serverDraft{Server: Server{
			Launch:         Launch{Protocol: ProtocolAuto, Roots: true},
			Scope:          ScopeShared,
			StartTimeout:   2 * time.Minute,
			StopTimeout:    2 * time.Second,
			ReadyWait:      20 * time.Second,
			CallTimeout:    5 * time.Minute,
			MaxCallTime:    time.Hour,
			HealthInterval: 15 * time.Second,
			HealthTimeout:  5 * time.Second,
			MaxBackoff:     30 * time.Second,
			Restart:        true,
			MaxRestarts:    -1,
			MaxConcurrent:  64,
			MaxResultSize:  8 << 20,
		}},
	}
}

// keys is the table of top-level keys.
func (f *fileDraft) keys() section {
	return section{
		named("mcpServers servers", additive{valueFunc(f.addServers)}),
		named("defaults", f.defaults.keys()),
		named("profiles", valueFunc(f.addProfiles)),
		named("http", at(&f.http.line, strict{f.http.keys()})),
		named("startupWait", scalar(&f.StartupWait, parseDuration)),
		named("confirmTimeout", scalar(&f.confirmTimeout, optional(parseDuration))).addedLater().orDefault(),
		named("maxNameLength", scalar(&f.MaxNameLength, atLeast(minNameLength, parseInt))),
		named("maxMessageSize", scalar(&f.MaxMessageSize, atLeast(minMessageSize, parseSize))),
		named("logLevel", scalar(&f.LogLevel, logLevels.parse)),
		named("logFormat", scalar(&f.LogFormat, logFormats.parse)),
		named("audit", text(&f.audit)),
		named("history", oneText{history(&f.History)}).addedLater(),
		named("scripts", scripts(&f.Scripts)).addedLater(),
		named("$schema inputs globalShortcut preferences version description", ignored{}),
		named("sandbox", ignored{advice: "sandbox confines nothing here; put it under a server, or under defaults"}),
	}
}

func (f *fileDraft) addServers(p *parser, n *yaml.Node) error {
	entries, err := p.entries(n)
	f.entries = append(f.entries, entries...)
	return err
}

// keys is the table of the keys of a server, and so of defaults.
func (d *serverDraft) keys() section {
	return section{
		named("command cmd", text(&d.command)),
		named("args", texts(&d.args)),
		named("cwd", text(&d.cwd)),
		named("env environment", variables(&d.env)),
		named("envFile", text(&d.envFile)),
		named("inheritEnv env_vars", inheritance(&d.Launch)),
		named("sandbox", &d.sandbox),
		named("url serverUrl", text(&d.url)),
		named("httpUrl", text(&d.httpURL)),
		named("headers http_headers", headers(&d.headers)),
		named("oauth auth", &d.oauth),
		named("type transport", scalar(&d.transport, transports.parse)),
		named("protocol", scalar(&d.Launch.Protocol, protocols.parse)),
		named("disabled", scalar(&d.disabled, optional(booleans.parse))),
		named("enabled", scalar(&d.enabled, optional(booleans.parse))),
		named("prefix", scalar(&d.prefix, optional(parseText))),
		named("roots", scalar(&d.Launch.Roots, booleans.parse)),
		named("scope", scalar(&d.Scope, scopes.parse)),
		named("minTools", scalar(&d.MinTools, atLeast(0, parseInt))),
		named("start", scalar(&d.Lazy, startModes.parse)),
		named("idleTimeout", scalar(&d.idleTimeout, optional(parseDuration))),
		named("startTimeout", scalar(&d.StartTimeout, parseDuration)),
		named("stopTimeout", scalar(&d.StopTimeout, parseDuration)).addedLater().orDefault(),
		named("readyWait", scalar(&d.ReadyWait, parseDuration)),
		named("callTimeout", scalar(&d.CallTimeout, parseDuration)),
		named("maxCallTime", scalar(&d.MaxCallTime, parseDuration)),
		named("healthInterval", scalar(&d.HealthInterval, parseDuration)),
		named("healthTimeout", scalar(&d.HealthTimeout, parseDuration)),
		named("restart", scalar(&d.Restart, booleans.parse)),
		named("maxRestarts", scalar(&d.MaxRestarts, limit(-1))),
		named("maxBackoff", scalar(&d.MaxBackoff, parseDuration)),
		named("maxConcurrent", scalar(&d.MaxConcurrent, limit(0))),
		named("rateLimit", scalar(&d.RateLimit, parseRate)),
		named("allow allowedTools enabledTools enabled_tools includeTools", allowed(&d.Filter.Allow)),
		named("block blockedTools disabledTools disabled_tools excludeTools deny", additive{globs(&d.Filter.Block)}),
		named("confirm", additive{globs(&d.Confirm)}),
		named("confirmTimeout", scalar(&d.ConfirmTimeout, optional(parseDuration))).addedLater().orDefault(),
		named("expose", scalar(&d.Searched, exposures.parse)),
		named("pin", scalar(&d.Pin, booleans.parse)),
		named("repairArguments", scalar(&d.RepairArguments, booleans.parse)),
		named("resourceTools", scalar(&d.ResourceTools, booleans.parse)),
		named("maxResultSize", scalar(&d.MaxResultSize, parseSizeLimit)),
		named("instructions", oneText{scalar(&d.Instructions, optional(parseText))}).addedLater(),
		named("overrides", overrides(&d.Overrides)).addedLater(),
		named("timeout requestTimeoutMs", ignored{
			advice: "another client's timeout is ignored; set callTimeout, with a unit",
		}),
		named("autoApprove alwaysAllow trust lifecycle transportType", ignored{}),
		named("name description icon version gallery source dev", ignored{}),
	}
}

var (
	booleans   = enum[bool]{{"true yes on y 1", true}, {"false no off n 0", false}}
	startModes = enum[bool]{{"eager", false}, {"lazy on-demand", true}}
	exposures  = enum[bool]{{"list", false}, {"search", true}}
	protocols  = enum[Protocol]{{"auto", ProtocolAuto}, {"legacy", ProtocolLegacy}, {"modern", ProtocolModern}}
	scopes     = enum[Scope]{
		{"shared global", ScopeShared}, {"project workspace", ScopeProject}, {"session", ScopeSession},
		{"user", ScopeUser},
	}
	logFormats = enum[string]{{"text plain", "text"}, {"json", "json"}}
	logLevels  = enum[string]{
		{"trace", "trace"}, {"debug", "debug"}, {"info", "info"},
		{"warn warning", "warn"}, {"error", "error"}, {"off none silent false", "off"},
	}
	transports = enum[Transport]{
		{"stdio local", Stdio}, {"http streamable-http streamable", HTTP}, {"sse", SSE},
		{"ws wss websocket", WebSocket}, {"auto remote", Detect},
	}
)

// refuseMisplaced fails a key such as block at the top level, where it would restrict nothing.
func (p *parser) refuseMisplaced(root *yaml.Node) {
	entries, _ := p.entries(unalias(root))
	for _, e := range entries {
		if slices.Contains([]string{"allow", "block", "confirm", "pin"}, e.name) {
			p.failf(e.line, "%q belongs under a server, or under defaults for all of them", e.name)
		}
	}
}
