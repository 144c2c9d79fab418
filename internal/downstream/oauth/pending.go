package oauth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"patchbay/internal/identity"
	"patchbay/internal/lazy"
	"patchbay/internal/state"
)

// A person who has no terminal at patchbay logs in by a link. That takes three steps, each of which may reach another
// replica, so all that they share is in a file: Invite makes the link, Answer takes the browser's callback and
// returns a code to show, and Confirm takes that code from the caller. Until then the tokens are nobody's, so
// whoever is tricked into opening another person's link hands over nothing.

const (
	pendingFormat = 1
	// PendingLife is how long a link works, and then how long its code does.
	PendingLife = 10 * time.Minute
	// maxPending bounds the pending logins of everybody together. An identity has at most one for each server.
	maxPending = 4096
	// maxCodeAttempts is how many wrong codes end a pending login.
	maxCodeAttempts = 5
)

// The errors of a login by link.
var (
	ErrNoPending   = errors.New("no such login is waiting: it has expired or been used, or was never begun here")
	ErrAnswered    = errors.New("this link has been used already")
	ErrNotAnswered = errors.New("the login has not been finished in the browser yet")
	ErrWrongCode   = errors.New("that is not the code that the browser showed")

	errNewerPending   = errors.New("a newer patchbay began this login; finish it there, or wait 10 minutes")
	errTooManyCodes   = errors.New("too many wrong codes were given, so the login must begin again")
	errTooManyPending = errors.New("too many logins are waiting; try again in some minutes")
)

// linkID matches the name of a login's file, and then the secret that makes its link unguessable.
var linkID = lazy.Regexp(`^([0-9a-f]{24})-[A-Z2-7]{26,64}$`)

// A pendingLogin is what the file of a login by link holds.
type pendingLogin struct {
	Format    int               `json:"format"`
	LinkID    string            `json:"linkId"` // which is also the state that the issuer gives back
	Identity  identity.Identity `json:"identity"`
	Server    string            `json:"server"`
	Terms     string            `json:"terms"` // a digest of the settings that it was made with
	ExpiresAt time.Time         `json:"expiresAt"`

	Authorization authorization `json:"authorization"`
	Code          string        `json:"code,omitzero"` // set once the browser has come back
	WrongCodes    int           `json:"wrongCodes,omitzero"`
}

func (s Store) pendingDir() string { return filepath.Join(s.StateDir, "logins", "pending") }

func (s Store) pendingPath(login string) string { return filepath.Join(s.pendingDir(), login+".json") }

func (a *Account) pendingPath() string { return a.store.pendingPath(a.file.digest) }

func readPending(path string) (p pendingLogin, err error) {
	data, _ := state.ReadFile(path)
	if formatOf(data) > pendingFormat {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) <= PendingLife {
			return pendingLogin{}, errNewerPending
		}
	}
	if json.Unmarshal(data, &p) != nil || p.Format != pendingFormat || !time.Now().Before(p.ExpiresAt) {
		return pendingLogin{}, ErrNoPending
	}
	return p, nil
}

// readUnanswered is readPending for a login that must have the given link, from which no browser has come back yet.
func readUnanswered(path, link string) (pendingLogin, error) {
	p, err := readPending(path)
	switch {
	case err != nil:
		return pendingLogin{}, err
	case subtle.ConstantTimeCompare([]byte(p.LinkID), []byte(link)) != 1:
		return pendingLogin{}, ErrNoPending
	case p.Code != "":
		return pendingLogin{}, ErrAnswered
	}
	return p, nil
}

func (a *Account) savePendingLocked(p pendingLogin) error {
	login := p.Authorization.Login
	a.file.redactor.Replace(a.pendingPath(), login.AccessToken, login.RefreshToken, login.Client.Secret)
	data, err := json.MarshalIndent(p, "", "  ")
	if err == nil {
		err = state.Write(a.pendingPath(), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot save the login: %w", err)
	}
	return nil
}

func (s Store) removePending(path string) {
	_ = os.Remove(path) // another replica may have been first
	s.Redactor.Replace(path)
}

// Invite begins a login whose browser will be sent to redirectURL, and returns the id of its link.
// A link that is unused and has most of its life left is given out again.
func (a *Account) Invite(ctx context.Context, redirectURL string) (id string, err error) {
	err = a.file.withLock(ctx, func() error {
		if err := a.file.checkReplaceable(); err != nil {
			return err
		}
		before, _ := a.load() // a damaged one is replaced
		terms := state.Digest(fmt.Sprintln(a.OAuth, redirectURL, before.WantedScopes))
		p, err := readPending(a.pendingPath())
		if errors.Is(err, errNewerPending) {
			return err
		}
		if err == nil && p.Code == "" && p.Terms == terms && time.Until(p.ExpiresAt) > PendingLife/2 {
			id = p.LinkID
			return nil
		}
		if err != nil && a.store.pendingIsFull() {
			return errTooManyPending
		}
		id = a.file.digest + "-" + rand.Text()
		asked, err := a.authorize(ctx, before, redirectURL, id)
		if err != nil {
			return err
		}
		return a.savePendingLocked(pendingLogin{
			Format: pendingFormat, LinkID: id, Identity: a.file.identity, Server: a.name, Terms: terms,
			ExpiresAt: time.Now().Add(PendingLife), Authorization: asked,
		})
	})
	return id, err
}

func (s Store) pendingIsFull() bool {
	dir, err := os.Open(s.pendingDir())
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxPending)
	return len(names) == maxPending
}

// Invitation is what a link stands for.
type Invitation struct {
	Identity identity.Identity
	Server   string
	Page     string // the issuer's
}

// Invitation returns what an unused link stands for. It changes nothing, whatever the id.
func (s Store) Invitation(id string) (Invitation, error) {
	match := linkID().FindStringSubmatch(id)
	if match == nil || s.StateDir == "" {
		return Invitation{}, ErrNoPending
	}
	p, err := readUnanswered(s.pendingPath(match[1]), id)
	if err != nil {
		return Invitation{}, err
	}
	return Invitation{p.Identity, p.Server, p.Authorization.Page}, nil
}

// Answer takes the query of the browser's callback, and returns the code to show. If it fails, the link still works.
// The tokens are fetched now, because an issuer's code may not live until the person has given ours back.
func (a *Account) Answer(ctx context.Context, answer url.Values) (code string, err error) {
	err = a.file.withLock(ctx, func() error {
		p, err := readUnanswered(a.pendingPath(), answer.Get("state"))
		if err != nil {
			return err
		}
		if err := a.redeem(ctx, &p.Authorization, answer); err != nil {
			return err
		}
		p.Code = rand.Text()[:8]
		p.ExpiresAt = time.Now().Add(PendingLife)
		code = p.Code[:4] + "-" + p.Code[4:]
		return a.savePendingLocked(p)
	})
	return code, err
}

// typedCode undoes what people do to a code. Its alphabet has no 0, 1 or 8, so those stand for letters.
var typedCode = strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I", "8", "B")

// Confirm makes the pending login the account's, if the code is the one that the browser showed.
func (a *Account) Confirm(ctx context.Context, code string) error {
	code = typedCode.Replace(strings.ToUpper(strings.Trim(code, " \t\r\n\"'`.")))
	return a.file.withLock(ctx, func() error {
		p, err := readPending(a.pendingPath())
		switch {
		case err != nil:
			return err
		case p.Code == "":
			return ErrNotAnswered
		case subtle.ConstantTimeCompare([]byte(code), []byte(p.Code)) != 1:
			return a.countWrongCodeLocked(p)
		}
		login := p.Authorization.Login
		login.ID = rand.Text()
		if err := a.file.saveLocked(login); err != nil {
			return err
		}
		a.store.removePending(a.pendingPath())
		return nil
	})
}

// countWrongCodeLocked also ends a login whose count cannot be saved, or a full disk would allow any number of guesses.
func (a *Account) countWrongCodeLocked(p pendingLogin) error {
	p.WrongCodes++
	if p.WrongCodes < maxCodeAttempts && a.savePendingLocked(p) == nil {
		return ErrWrongCode
	}
	a.store.removePending(a.pendingPath())
	return errTooManyCodes
}

// PrunePending removes the pending logins that have expired, and reports whether others are left.
// Their tokens are not revoked: some issuers would then end their owner's own login through the same client.
func (s Store) PrunePending() (othersLeft bool) {
	if s.StateDir == "" {
		return false
	}
	entries, _ := os.ReadDir(s.pendingDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > PendingLife {
			s.removePending(filepath.Join(s.pendingDir(), entry.Name()))
		} else {
			othersLeft = true
		}
	}
	return othersLeft
}
