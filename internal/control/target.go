// Package control is how the commands see and steer running proxies, over a
// local socket that each one keeps in the state directory.
package control

import (
	"context"
	"io"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/era/front"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/logs"
	"patchbay/internal/observe/page"
	"patchbay/internal/observe/status"
)

// Action is a change of a server's state that a person can order.
type Action string

// The actions.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Restart Action = "restart"
)

// Target is a running proxy.
type Target interface {
	// Begin starts the servers of a client with the given directory and profile, without waiting for one.
	Begin(directory, profile string)
	// Servers returns the state of every instance, and a channel that is closed when it changes.
	Servers() ([]status.Instance, <-chan struct{})
	// Act applies an action to every instance of a server, and returns when it is complete.
	Act(ctx context.Context, action Action, server string) error
	// Journals returns the log of each instance of a server.
	Journals(server string) ([]*logs.Tail, error)
	// Waiting returns the calls that wait for approval, and Decide rules on one if it is among them.
	Waiting() []status.Waiting
	Decide(id string, approved bool) bool
	// Missed returns why a call stopped waiting before anybody decided on it, or nil.
	Missed(id string) error
	// NotifyDesktop has the calls that wait from now on announced on the desktop.
	NotifyDesktop()
	// Withheld returns the tools of a server that differ from their pins, in any of its instances.
	Withheld(server string) []pin.Change
	// Trust pins them, provided that they still have the digest that a Snapshot gave.
	Trust(server, digest string) error
	// Repin reads a server's pins again.
	Repin(server string)
	// Usage sums up the calls to a server.
	Usage(server string) status.Usage
	// AuditLost returns how many audit lines could not be written.
	AuditLost() int
	// History returns the latest calls.
	History() *history.Store
	// Snapshot returns what the status page shows.
	Snapshot() page.Snapshot
	// Names returns the name of every tool and prompt, as a client in the given directory has them.
	Names(directory string) []string
	// Config returns the config in effect.
	Config() *config.Config
	// Log returns the proxy's log.
	Log() hclog.Logger
	// RejectConfig records why the config file could not be reloaded, until a reload succeeds.
	RejectConfig(err error)
	// ConfigError returns that reason, or "".
	ConfigError() string
	// Serve is Proxy.ServeStdio for a client of which more is known.
	Serve(ctx context.Context, in io.Reader, out io.Writer, client front.Connection) error
}
