package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"patchbay/internal/identity"
	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
)

const (
	fileFormat = 1
	// lockTimeout is long enough for a holder that waits for its issuer, and ends the wait for a suspended one.
	lockTimeout = 2 * requestTimeout
	// minReserve is the least room that is kept for the next tokens, which may be longer than the last.
	minReserve = 16 << 10
)

var errDamaged = errors.New("is damaged, or is from a newer patchbay")

// formatOf returns the format of any file of this package, whatever else it holds. It is 0 for a damaged one.
func formatOf(data []byte) int {
	var file struct {
		Format int `json:"format"`
	}
	_ = json.Unmarshal(data, &file)
	return file.Format
}

// A record is what a login's file holds.
type record struct {
	Format int    `json:"format"`
	Server string `json:"server"` // the digest that names the file; the URL itself may hold a key
	// ServerName and Identity are in the login of an identity, so that the operator can list it.
	ServerName string            `json:"serverName,omitzero"`
	Identity   identity.Identity `json:"identity,omitzero"`
	// ID differs for each login, and stays the same when its tokens are renewed.
	ID string `json:"id,omitzero"`

	Issuer        string `json:"issuer,omitzero"`
	NamedIssuer   string `json:"namedIssuer,omitzero"` // the server's name for the issuer, if that is another
	TokenURL      string `json:"tokenUrl,omitzero"`
	RevocationURL string `json:"revocationUrl,omitzero"`
	Resource      string `json:"resource,omitzero"`
	Client        client `json:"client,omitzero"`

	Scopes       []string `json:"scopes,omitzero"`
	WantedScopes []string `json:"wantedScopes,omitzero"` // the server asked for these; the next login adds them

	AccessToken  string    `json:"accessToken,omitzero"`
	RefreshToken string    `json:"refreshToken,omitzero"`
	RenewAt      time.Time `json:"renewAt,omitzero"`
	ExpiresAt    time.Time `json:"expiresAt,omitzero"`
	Rotation     rotation  `json:"rotation,omitzero"`

	unsaved bool // this process has the only copy
	spent   bool // RefreshToken is left out, since a refresh used it and its successor was not saved
}

// A rotation says whether a login's refreshes have replaced its refresh token. It is empty before the first.
type rotation string

const (
	neverRotated rotation = "never"
	hasRotated   rotation = "seen"
)

// namedIssuer is where the issuer's metadata came from. Unlike what the metadata claims, it cannot be feigned.
func (r record) namedIssuer() string { return cmp.Or(r.NamedIssuer, r.Issuer) }

// A client is the identity under which patchbay talks to an issuer.
type client struct {
	ID string `json:"id"`
	// Configured is set when the config gives the id. Its secret then stays there.
	Configured bool   `json:"configured,omitzero"`
	Secret     string `json:"secret,omitzero"`
	BasicAuth  bool   `json:"basicAuth,omitzero"` // the secret goes in a header, and not in the form
}

// A file keeps one login, for all the processes that use it.
type file struct {
	dir        string
	digest     string // of the server and the identity; it names the file
	serverName string
	identity   identity.Identity
	redactor   *redact.Redactor

	mu     sync.Mutex
	seen   []byte // the file as it was last read
	latest record // what seen holds
}

func (f *file) path() string { return filepath.Join(f.dir, f.digest+".json") }

// load returns the newest record that this process knows of, or the zero record if there is no login.
func (f *file) load() (record, error) {
	unsaved := f.unsaved() // before the read, since it may be saved and forgotten in between
	r, err := f.read()
	if err != nil {
		return record{}, err
	}
	if unsaved.replaces(r) {
		wanted := union(r.WantedScopes, unsaved.newer.WantedScopes)
		r = unsaved.newer
		r.WantedScopes, r.unsaved = wanted, true
	}
	f.hideSecrets(r) // each time, since another Account of this login may have replaced them in the redactor
	return r, nil
}

// loadLocked is load that leaves out a refresh token which is marked as spent.
// Only under the lock is the mark conclusive: outside it, a refresh may just be under way.
func (f *file) loadLocked() (record, error) {
	r, err := f.load()
	if !r.unsaved && f.isMarkedSpent() {
		r.RefreshToken, r.spent = "", true
	}
	return r, err
}

// read returns what the file holds, or the zero record if there is none.
func (f *file) read() (record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, err := state.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	if err != nil {
		return record{}, fmt.Errorf("cannot read the login: %w", err)
	}
	if f.seen == nil || !bytes.Equal(data, f.seen) {
		var r record
		if json.Unmarshal(data, &r) != nil || r.Format != fileFormat || r.Server != f.digest {
			return record{}, fmt.Errorf("%s %w", f.path(), errDamaged)
		}
		f.seen, f.latest = data, r
	}
	return f.latest, nil
}

// isFromNewerRelease reports whether the file has a format that only a later patchbay understands.
func (f *file) isFromNewerRelease() bool {
	data, _ := state.ReadFile(f.path())
	return formatOf(data) > fileFormat
}

// checkReplaceable refuses a file of a later patchbay, whose login may be in use. A damaged one may be replaced.
func (f *file) checkReplaceable() error {
	if f.isFromNewerRelease() {
		return fmt.Errorf("%s is from a newer patchbay; use that one, or log out first", f.path())
	}
	return nil
}

// registrationSource is the redactor's name for the secret of a client that has no login yet.
func (f *file) registrationSource() string { return "registration for " + f.path() }

func (f *file) hideSecrets(r record) {
	f.redactor.Replace(f.path(), r.AccessToken, r.RefreshToken, r.Client.Secret)
}

func (f *file) saveLocked(r record) error {
	if err := f.checkReplaceable(); err != nil {
		return err
	}
	r.Format, r.Server = fileFormat, f.digest
	if !f.identity.IsOperator() {
		r.ServerName, r.Identity = f.serverName, f.identity
	}
	f.hideSecrets(r)
	data, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = state.WriteReserved(f.path(), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot save the login: %w", err)
	}
	unsavedLogins.Delete(f.path())
	_ = state.Reserve(f.path(), max(minReserve, 2*len(data))) // without it, keepLocked still protects the next tokens
	return nil
}

func (f *file) removeLocked() error {
	if err := state.Apply(state.Removal(f.path())); err != nil {
		return err
	}
	unsavedLogins.Delete(f.path())
	state.Unreserve(f.path())
	return nil
}

// withLock runs change while no other process or goroutine can change the file.
func (f *file) withLock(ctx context.Context, change func() error) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	unlock, err := state.Lock(ctx, filepath.Join(f.dir, f.digest+".lock"))
	if err != nil {
		return fmt.Errorf("cannot lock the login: %w", err)
	}
	defer unlock()
	return change()
}
