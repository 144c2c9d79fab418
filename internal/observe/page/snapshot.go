package page

import (
	"slices"
	"strings"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/observe/status"
)

// Snapshot is all that the page shows of one running patchbay. It crosses the control socket as JSON,
// perhaps from an earlier release, so the page must make sense of any newer member being zero.
type Snapshot struct {
	ID             string // names this patchbay in a ButtonPress
	Silent         bool   // it did not answer, so nothing more is known
	PID            int
	Version        string
	ConfigError    string
	AuditLost      int
	History        config.History // the setting in effect; empty if the release is too old to keep a history
	HistoryProblem string
	Servers        []Server
	Disabled       []string // the names of the servers that the config turns off
	Waiting        []status.Waiting
	Recent         []call.Event
}

// Server is one server of the config.
type Server struct {
	Name      string
	Instances []Instance
	Usage     status.Usage
	Tools     []Tool
	Notes     []string // on the definitions that were mended or dropped
	// Changes is how its tools differ from their pins, as a diff, and Digest names exactly those changes.
	Changes, Digest string
}

// Instance is one process of a server, or one connection to it.
type Instance struct {
	State             status.State
	PID               int
	Directory         string
	Identity          string `json:",omitempty"`
	Uptime            time.Duration
	Restarts          int
	LastError, Advice string
	Confined          bool
	SandboxNote       string
	Log               []string
}

// Tool is a tool of a server, whether or not clients see it.
type Tool struct {
	Name    string // as clients know it or, if they cannot reach it, as its server does
	Summary string
	Tokens  int    // an estimate for its definition
	Hidden  string // why it is in no client's list
	Guarded bool   // a call to it needs confirmation
}

// cost returns the tokens that the tool takes in a model's context.
func (t Tool) cost() int {
	if t.Hidden != "" {
		return 0
	}
	return t.Tokens
}

// Failing reports whether LastError is the instance's trouble now, and not a thing of the past.
func (i Instance) Failing() bool {
	return i.LastError != "" && i.State != status.Ready && i.State != status.Stopped
}

// Failing reports whether any instance of the server is failing.
func (s Server) Failing() bool { return slices.ContainsFunc(s.Instances, Instance.Failing) }

// Listed returns how many of the server's tools are in a client's list.
func (s Server) Listed() (count int) {
	for _, tool := range s.Tools {
		if tool.Hidden == "" {
			count++
		}
	}
	return count
}

// Tokens returns what the listed tools cost in a model's context.
func (s Server) Tokens() (sum int) {
	for _, tool := range s.Tools {
		sum += tool.cost()
	}
	return sum
}

// Ready returns how many servers have an instance that is ready.
func (s Snapshot) Ready() (count int) {
	for _, server := range s.Servers {
		if slices.ContainsFunc(server.Instances, func(in Instance) bool { return in.State == status.Ready }) {
			count++
		}
	}
	return count
}

// Listed returns how many tools of all servers are in a client's list.
func (s Snapshot) Listed() (count int) {
	for _, server := range s.Servers {
		count += server.Listed()
	}
	return count
}

// Tokens returns what the listed tools of all servers cost in a model's context.
func (s Snapshot) Tokens() (sum int) {
	for _, server := range s.Servers {
		sum += server.Tokens()
	}
	return sum
}

func (s Snapshot) hasChangedTools() bool {
	return slices.ContainsFunc(s.Servers, func(server Server) bool { return server.Changes != "" })
}

// withoutPayloads returns a copy with no arguments of calls, and with no stderr, where servers often repeat them.
func (s Snapshot) withoutPayloads() Snapshot {
	s.Waiting = slices.Clone(s.Waiting)
	for i := range s.Waiting {
		s.Waiting[i].Arguments = ""
	}
	s.Servers = slices.Clone(s.Servers)
	for i, server := range s.Servers {
		s.Servers[i].Instances = nil
		for _, in := range server.Instances {
			in.Log = nil
			in.LastError, _, _ = strings.Cut(in.LastError, "\n")
			s.Servers[i].Instances = append(s.Servers[i].Instances, in)
		}
	}
	return s
}
