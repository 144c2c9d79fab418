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
	Falls     int // how often it has ever failed, which tells a new failure from the previous one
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

// Uptime returns how long a server has been ready, or 0.
func (s Server) Uptime() time.Duration {
	if s.State != Ready {
		return 0
	}
	return time.Since(s.Since)
}

// Waiting is a call that waits for a person's approval.
type Waiting struct {
	ID        string    `json:"id"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Arguments string    `json:"arguments"` // as indented JSON
	Since     time.Time `json:"since"`
	// Client is the name that the client gives itself, and its identity if it has one. It may be empty.
	Client string `json:"client,omitempty"`
	// Deadline is when the call is refused. It is zero for a call that waits without limit.
	Deadline time.Time `json:"deadline,omitzero"`
}
