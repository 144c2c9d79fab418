package control

import (
	"patchbay/internal/call"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/page"
)

// A connection carries one Request, as a line of JSON, and then Replies until it closes.
// Instances of different releases meet here, so members are only ever added.

// The values of Request.Op. Each Action is one too.
const (
	OpStatus   = "status"
	OpLogs     = "logs"
	OpAttach   = "attach"
	OpApprove  = "approve"
	OpDeny     = "deny"
	OpChanges  = "changes"
	OpReload   = "reload"
	OpRepin    = "repin"
	OpTrust    = "trust"
	OpSnapshot = "snapshot"
	OpHistory  = "history"
	OpPing     = "ping"
	OpYield    = "yield"
	OpShutdown = "shutdown"
	// OpAttachShell is OpAttach for a command in a shell. An earlier daemon, which would take it for a window, refuses.
	OpAttachShell = "attachShell"
)

// Request is what a command asks of an instance.
type Request struct {
	Op      string        `json:"op"`
	Server  string        `json:"server,omitempty"`
	ID      string        `json:"id,omitempty"`
	Follow  bool          `json:"follow,omitempty"`
	Window  *Window       `json:"window,omitempty"`
	History history.Query `json:"history,omitzero"`
}

// Window is a client that wants to join a shared daemon. After the daemon's Reply the connection carries MCP.
// A daemon serves the windows of all earlier builds, so it may send them nothing that their relay does not know.
type Window struct {
	Build     string   `json:"build"`             // a daemon of the first release admits only its own
	Program   *Program `json:"program,omitempty"` // nil from a window of the first release
	Directory string   `json:"directory"`
	Profile   string   `json:"profile,omitempty"`
	Environ   []string `json:"environ"`
	// These are set with OpAttachShell.
	Shell        *call.Shell `json:"shell,omitempty"`
	ConfigDigest []byte      `json:"configDigest,omitempty"` // of the file as the command has read it
}

// Program is the build that a process runs, and the file that it was started from.
type Program struct {
	Version  string `json:"version"`
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // in nanoseconds of Unix time
	Replaced bool   `json:"replaced"` // that file has since been changed or removed
}

// Reply is one answer of an instance.
type Reply struct {
	Error       string          `json:"error,omitempty"`
	Unknown     bool            `json:"unknown,omitempty"` // the request named a server or call that is not here
	TooLate     bool            `json:"tooLate,omitempty"` // the call that it named has stopped waiting
	ConfigError string          `json:"configError,omitempty"`
	Rows        []Row           `json:"rows,omitempty"`
	Changes     []pin.Change    `json:"changes,omitempty"`
	Lines       []string        `json:"lines,omitempty"`
	Journal     string          `json:"journal,omitempty"`  // the ID of the log that Lines are from
	Identity    string          `json:"identity,omitempty"` // whose instance they are from, if it is of user scope
	Snapshot    *page.Snapshot  `json:"snapshot,omitempty"`
	Call        *history.Record `json:"call,omitempty"`
	Windows     int             `json:"windows,omitempty"` // how many a daemon had when it was shut down
}

// NotFoundError is a name that an instance does not know.
type NotFoundError struct{ Message string }

func (e *NotFoundError) Error() string { return e.Message }
