package call

import (
	"time"

	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

// Caller is who makes a call. It selects the view of the catalog and the
// instance of a server, and is never changed once a call carries it.
type Caller struct {
	Session   *Session // nil for a stateless HTTP request
	Identity  identity.Identity
	Profile   string
	Directory string

	Version      string
	Info         wire.Value
	Capabilities wire.Value
	LogLevel     string // the least severe level wanted; empty when none was chosen
}

// Session is a lasting connection to one client: a stdio stream or an HTTP session.
type Session struct {
	// Sole is set when this client is the only one that patchbay will ever have.
	Sole bool
	// Peer reaches the client outside any call.
	Peer Peer
	// Ended is closed when the client has gone.
	Ended <-chan struct{}
	// Behind works as Caller.Behind does. It is nil unless all of the client's answers share one stream.
	Behind func() <-chan struct{}
	// IdleSince returns when the client last had a request or a stream open, or the zero time while it has one.
	// It is nil for a client whose going is noticed.
	IdleSince func() time.Time

	// Environ is the environment of a shared daemon's window.
	Environ []string
	// Dismissed is closed when that window may no longer use the daemon's servers.
	Dismissed <-chan struct{}

	// Shell is set when the session is one command in a shell.
	Shell *Shell
}

// Owner is whom a handle, such as a task or a held call, is good for.
type Owner struct {
	session  *Session
	identity identity.Identity
	profile  string
	shell    bool
}

// Owner returns a key that is equal for callers who may use each other's handles.
func (c *Caller) Owner() Owner {
	if c.Shell() != nil {
		return Owner{profile: c.Profile, shell: true}
	}
	return Owner{session: c.Session, identity: c.Identity, profile: c.Profile}
}

// Identity returns the person whose handles these are.
func (o Owner) Identity() identity.Identity { return o.identity }

// Gone reports whether the caller's session has ended or been dismissed.
func (c *Caller) Gone() bool {
	if c.Session == nil {
		return false
	}
	select {
	case <-c.Session.Ended:
	case <-c.Session.Dismissed:
	default:
		return false
	}
	return true
}

// Behind returns nil while the caller keeps up with its answers. When too many are unread, it returns a channel
// that is closed once the caller has caught up.
func (c *Caller) Behind() <-chan struct{} {
	if c.Session == nil || c.Session.Behind == nil {
		return nil
	}
	return c.Session.Behind()
}

// SameClient reports whether two calls certainly come from one client.
func (c *Caller) SameClient(other *Caller) bool {
	return c == other || c.Session != nil && c.Session == other.Session
}
