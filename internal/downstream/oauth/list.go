package oauth

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"patchbay/internal/identity"
)

// Saved describes a login in the state directory. It holds no secret.
type Saved struct {
	Identity identity.Identity
	// Server is the server's name. It is "" for a login that is damaged or the operator's.
	Server  string
	Issuer  string
	Scopes  []string
	Damaged bool

	dir, digest string
}

// List returns the operator's logins, and then those of each identity.
func (s Store) List() ([]Saved, error) {
	folders, err := os.ReadDir(s.usersDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all, err := s.listOf(identity.Identity{})
	for _, folder := range folders {
		if folder.IsDir() {
			own, ownErr := s.listOf(identity.Identity{Key: folder.Name()})
			all = append(all, own...)
			err = cmp.Or(err, ownErr)
		}
	}
	slices.SortFunc(all, func(a, b Saved) int {
		return cmp.Or(cmp.Compare(a.Identity.Name, b.Identity.Name), cmp.Compare(a.Identity.Key, b.Identity.Key),
			cmp.Compare(a.Server, b.Server))
	})
	return all, err
}

func (s Store) listOf(id identity.Identity) (all []Saved, err error) {
	dir := s.dirOf(id)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		digest, isLogin := strings.CutSuffix(entry.Name(), ".json")
		if !isLogin {
			continue
		}
		r, err := (&file{dir: dir, digest: digest}).read()
		if err != nil || r.AccessToken != "" || r.RefreshToken != "" {
			all = append(all, Saved{
				Identity: identity.Identity{Name: r.Identity.Name, Key: id.Key}, Server: r.ServerName,
				Issuer: r.Issuer, Scopes: r.Scopes, Damaged: err != nil, dir: dir, digest: digest,
			})
		}
	}
	return all, err
}

// Owns reports whether a saved login is the account's. A nil Account owns none.
func (a *Account) Owns(login Saved) bool {
	return a != nil && a.file.dir == login.dir && a.file.digest == login.digest
}

// Orphan returns an Account that is good only for logging out of a login that the config no longer leads to.
func (s Store) Orphan(login Saved) *Account {
	return &Account{
		name: login.Server, store: s, file: file{dir: login.dir, digest: login.digest, redactor: s.Redactor},
	}
}
