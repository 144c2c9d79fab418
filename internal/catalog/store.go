package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
	"patchbay/internal/wire"
)

const (
	storeFormat = 1
	// verbatimMember marks a file that holds exactly what the server sent. A file without it is from version 0.1.0,
	// which masked secrets, so a "[redacted]" there may not be the server's own text.
	verbatimMember = "verbatim"
	// maxUnused is how long a saved catalog is kept without being used.
	maxUnused = 90 * 24 * time.Hour
)

// Store keeps catalogs between runs, so that a client's first list need not wait for any server.
// It is only a cache: whatever goes wrong with it is a cold start. So a file that is damaged, or that has the format
// of a later release, is ignored by Load and replaced by Save.
type Store struct {
	Dir      string // empty for a Store that keeps nothing
	Redactor *redact.Redactor
}

// Folder is the name of a Store's Dir within the state directory.
const Folder = "catalogs"

// Key names a saved catalog by what can change it.
type Key struct {
	// Server is the digest of how the server is launched.
	Server string
	// Variant is the digest of the client's capabilities and directory, on which some servers' lists depend.
	Variant string
}

func (s Store) path(key Key) string {
	return filepath.Join(s.Dir, key.Server, key.Variant+".json")
}

// Latest returns the key of the variant of a server's catalog that was last used.
func (s Store) Latest(server string) Key {
	key, latest := Key{Server: server}, time.Time{}
	for _, file := range s.variants(server) {
		if info, err := file.Info(); err == nil && info.ModTime().After(latest) {
			key.Variant = strings.TrimSuffix(file.Name(), ".json")
			latest = info.ModTime()
		}
	}
	return key
}

// LatestFor is Latest for the server that a launch starts.
func (s Store) LatestFor(launch config.Launch) Key {
	return s.Latest(state.Digest(wire.Encode(launch)))
}

// Load returns a saved catalog, or nil.
func (s Store) Load(key Key) *Catalog {
	if s.Dir == "" {
		return nil
	}
	data, _ := state.ReadFile(s.path(key))
	value, _ := wire.ParseValue(wire.ToUTF8(data)) // an earlier release may have saved invalid UTF-8
	file := value.Object()
	if format, _ := file.Get("format").Int(); format != storeFormat {
		return nil
	}
	masked := !file.Get(verbatimMember).IsTrue() && redact.HasMask(string(data))
	if masked || s.Redactor.HasKnown(string(data)) { // a value may have become a secret since it was saved
		s.forget(key.Server)
		return nil
	}
	_ = os.Chtimes(s.path(key), time.Time{}, time.Now())
	c := &Catalog{
		Version:      file.Get("protocolVersion").Text(),
		Capabilities: file.Get("capabilities"),
		Instructions: file.Get("instructions").Text(),
	}
	for kind := range All {
		c.Lists[kind] = NewList(kind, file.Get(Kinds[kind].Member).Elements())
	}
	return c
}

// Save stores a catalog unchanged, unless that would replace a good one by an empty one.
// A catalog that holds a secret is not stored, which is no error.
func (s Store) Save(key Key, c *Catalog) error {
	if s.Dir == "" {
		return nil
	}
	if len(c.Items(Tools)) == 0 && lacksAList(c, s.Load(key)) {
		return nil
	}
	file := wire.Object{
		wire.Field("format", wire.Int(storeFormat)),
		wire.Field(verbatimMember, wire.True),
		wire.Field("protocolVersion", wire.String(c.Version)),
		wire.Field("instructions", wire.String(c.Instructions)),
	}.With("capabilities", c.Capabilities)
	for kind := range All {
		file = file.With(Kinds[kind].Member, wire.Array(c.Lists[kind].received...))
	}
	data := file.Value()
	// The canonical form undoes escapes such as \/, which would disguise a secret.
	if s.Redactor.HasKnown(string(data)) || s.Redactor.HasKnown(string(data.Canonical())) {
		s.forget(key.Server)
		return nil
	}
	err := state.Write(s.path(key), data)
	if err != nil {
		s.forget(key.Server)
	}
	return err
}

// forget removes every variant of a server's catalog. Any that stayed would be served
// in place of the one that cannot be kept, and would never be brought up to date.
func (s Store) forget(server string) {
	for _, file := range s.variants(server) {
		_ = os.Remove(filepath.Join(s.Dir, server, file.Name())) // another instance may have been first
	}
}

// variants returns the files of a server's catalog.
func (s Store) variants(server string) []os.DirEntry {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, server))
	return slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".json" })
}

// lacksAList reports whether c lacks a whole list that saved has.
func lacksAList(c, saved *Catalog) bool {
	for kind := range All {
		if len(c.Items(kind)) == 0 && len(saved.Items(kind)) > 0 {
			return true
		}
	}
	return false
}

// Prune removes the catalogs that have long gone unused.
func (s Store) Prune() {
	servers, _ := os.ReadDir(s.Dir)
	for _, server := range servers {
		dir := filepath.Join(s.Dir, server.Name())
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxUnused {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
				_ = os.Remove(dir) // which works only once it is empty
			}
		}
	}
}
