// Package config reads patchbay's configuration file, in YAML or in JSON with
// comments, and returns it with defaults applied and variables expanded.
package config

import (
	"crypto/sha256"
	"slices"
	"time"

	"patchbay/internal/identity"
)

// Config is a valid configuration.
type Config struct {
	Path           string
	Servers        []*Server // in file order, without the disabled ones
	Disabled       []string  // the names of the disabled servers
	StartupWait    time.Duration
	MaxNameLength  int
	MaxMessageSize int
	LogLevel       string // trace, debug, info, warn, error or off
	LogFormat      string // text or json
	Audit          string // the audit file, or ""
	History        History
	Scripts        *Scripts // nil while they are off
	HTTP           Endpoint
	Profiles       map[string]*Profile
	Warnings       []string // each "file:line: cause"
	// Variables holds the sorted names of the environment variables that servers inherit or that their settings expand.
	Variables []string
	// Digest tells one version of the file from another.
	Digest [sha256.Size]byte

	secrets secretSet
}

// Secrets returns the values that a redactor must hide, longest first, so that
// a secret that contains another is replaced whole.
func (c *Config) Secrets() []string { return c.secrets.sorted() }

// Server returns the named server, or nil.
func (c *Config) Server(name string) *Server {
	if i := slices.IndexFunc(c.Servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return c.Servers[i]
	}
	return nil
}

// Names returns the names of the enabled servers.
func (c *Config) Names() (names []string) {
	for _, s := range c.Servers {
		names = append(names, s.Name)
	}
	return names
}

// Server holds the settings of one server. A duration of 0 is off.
type Server struct {
	Name   string
	Prefix string
	Launch Launch
	// Problem is why this server cannot start here, such as an unset variable.
	// The rest of the config is still usable, but Launch is incomplete.
	Problem error
	// HasEnvFile is set if the entry names one, so that its Launch can change while the config does not.
	HasEnvFile bool
	// deferred is nil unless Launch holds placeholders, which Resolve fills in.
	deferred *deferredLaunch
	// writtenURL is the URL with its placeholders, once Resolve has filled them in.
	writtenURL string

	Scope          Scope
	ScopeReason    string // why it is narrower than the file says, if it is
	MinTools       int
	Lazy           bool
	IdleTimeout    time.Duration
	StartTimeout   time.Duration
	StopTimeout    time.Duration
	ReadyWait      time.Duration
	CallTimeout    time.Duration
	MaxCallTime    time.Duration
	HealthInterval time.Duration
	HealthTimeout  time.Duration
	MaxBackoff     time.Duration
	Restart        bool
	MaxRestarts    int // -1 is no limit
	MaxConcurrent  int // 0 is no limit
	RateLimit      Rate

	Filter          Filter
	Confirm         Globs
	ConfirmTimeout  *time.Duration // nil leaves it to what the client can be told while it waits
	Searched        bool           // its tools are found by search, and not listed
	Pin             bool
	RepairArguments bool
	ResourceTools   bool
	MaxResultSize   int // 0 is no limit

	Instructions *string              // in place of the server's own
	Overrides    map[string]*Override // by the server's own name for a tool
}

// Launch is everything whose change needs a restart. It is plain data, which
// reflect.DeepEqual can compare and JSON can encode.
//
// In a parsed config, each reference to a secret is a placeholder that depends on
// the reference and not on its value. Start a server from [Server.Resolve].
type Launch struct {
	Transport Transport

	Command    string
	Args       []string
	Dir        string
	Env        map[string]string // envFile, overlaid with env
	EnvFile    string            `json:",omitempty"` // set only while its path holds a placeholder
	InheritAll bool
	Inherit    []string
	Sandbox    *Sandbox `json:",omitempty"` // nil unless it is confined

	URL     string
	Headers map[string]string
	OAuth   OAuth `json:",omitzero"`

	Arguments []FetchedArgument `json:",omitempty"`

	Protocol Protocol
	Roots    bool

	// Identity is whom a server of user scope runs for, and so whose logins, saved catalog and private home it has.
	Identity identity.Identity `json:",omitzero"`
}

// Transport is the way to reach a server.
type Transport string

// The transports. Detect is an HTTP URL that may speak either HTTP or SSE.
const (
	Stdio     Transport = "stdio"
	HTTP      Transport = "http"
	SSE       Transport = "sse"
	WebSocket Transport = "ws"
	Detect    Transport = "auto"
)

// Protocol is the protocol era to speak to a server.
type Protocol string

// The eras. ProtocolAuto asks the server.
const (
	ProtocolAuto   Protocol = "auto"
	ProtocolLegacy Protocol = "legacy"
	ProtocolModern Protocol = "modern"
)

// Scope says who shares one instance of a server.
type Scope string

// The scopes.
const (
	ScopeShared  Scope = "shared"
	ScopeProject Scope = "project" // the clients in one working directory
	ScopeSession Scope = "session" // one client
	ScopeUser    Scope = "user"    // the clients of one identity
)

// ShowsStderrTo reports whether a caller may read the stderr of the instance that they use.
// Servers print arguments there, and those of a shared one may be another person's.
func (s Scope) ShowsStderrTo(caller identity.Identity) bool {
	return caller.IsOperator() || s == ScopeUser || s == ScopeSession
}

// Rate allows Count calls in each period Per. The zero value is no limit.
type Rate struct {
	Count int
	Per   time.Duration
}
