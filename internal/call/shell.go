package call

import (
	"slices"
	"time"
)

// ShellLinger is how long a daemon keeps what a command in a shell has used, for the next one.
const ShellLinger = 5 * time.Minute

// These methods are answered only for a shell.
const (
	// FindTool takes a "name". Its result has the definition as "tool" if that name can be called, listed or not.
	FindTool = "patchbay/findTool"
	// AwaitServers returns once each server has had its first attempt. Its result has "failures", which are
	// sentences, and "searched", the definitions of the tools that are not listed.
	AwaitServers = "patchbay/awaitServers"
)

// Shell describes one command in a shell, such as patchbay call.
//
// Each command has a session of its own, so that its questions reach its own terminal and its end cancels only its
// own call. Together they are one client: they have the same handles, and the same instances of session scope.
type Shell struct {
	// Servers names the servers that the command needs, so that no others are started for it. Empty means all.
	Servers []string `json:"servers,omitempty"`
}

// Needs reports whether a server is among the command's. A nil Shell needs all.
func (s *Shell) Needs(server string) bool {
	return s == nil || len(s.Servers) == 0 || slices.Contains(s.Servers, server)
}

// Shell returns nil unless the caller is a command in a shell.
func (c *Caller) Shell() *Shell {
	if c == nil || c.Session == nil {
		return nil
	}
	return c.Session.Shell
}
