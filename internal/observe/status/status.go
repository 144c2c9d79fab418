// Package status describes the state of a supervised server, for whoever routes by it or reports it.
package status

import (
	"strings"
	"time"

	"patchbay/internal/catalog"
)

// State is where a server is in its life.
type State string

// The states.
const (
	Idle       State = "idle" // not running; a call starts it
	Starting   State = "starting"
	Ready      State = "ready"
	Restarting State = "restarting"
	Failed     State = "failed"
	NeedsLogin State = "needs-login"
	Stopped    State = "stopped" // by the user
)

// Offered reports whether clients are shown the lists of a server in this state.
func (s State) Offered() bool { return s != Failed && s != Stopped }

// Server is the state of one instance of a server.
type Server struct {
	Name  string
	State State
	Since time.Time
	// Catalog is what the server last offered, in this run or an earlier one. It may be nil.
	Catalog *catalog.Catalog
	// FirstStart is set until the first attempt to start it has ended.
	FirstStart bool

	PID       int
	Era       string
	StartTime time.Duration
	Restarts  int
	Falls     int // failures ever, which tells a new one from the last
	// LastError completes a sentence about the server. Any further lines quote its stderr.
	LastError string
	// LacksSecret says that LastError is about a secret that could not be fetched.
	LacksSecret bool
}

// Cause returns the first line of LastError.
func (s Server) Cause() string {
	cause, _, _ := strings.Cut(s.LastError, "\n")
	return cause
}
