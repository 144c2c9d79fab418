package supervisor

import (
	"cmp"
	"os"

	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/era/back"
	"patchbay/internal/state"
	"patchbay/internal/wire"
)

// A savedCatalog is the catalog that one instance has in the store.
type savedCatalog struct {
	store catalog.Store
	key   catalog.Key
	saved *catalog.Catalog // what is stored under key
}

// latest returns the catalog last used with a launch, for whichever client.
func (s *savedCatalog) latest(launch config.Launch) *catalog.Catalog {
	s.open(s.store.LatestFor(launch))
	return s.saved
}

// choose moves to the catalog for an audience. Until that has been saved, another's is the best guess.
func (s *savedCatalog) choose(launch config.Launch, audience back.Audience) *catalog.Catalog {
	guess := s.latest(launch)
	workingDir, _ := os.Getwd()
	if audience.Owner != nil {
		workingDir = cmp.Or(audience.Owner.Directory, workingDir)
	}
	declared := audience.Declared().Canonical()
	variant := wire.Array(declared, wire.String(audience.Directory), wire.String(workingDir))
	s.open(catalog.Key{Server: s.key.Server, Variant: state.Digest(variant)})
	if s.saved != nil {
		return s.saved
	}
	return guess
}

func (s *savedCatalog) open(key catalog.Key) {
	if key != s.key {
		s.key, s.saved = key, s.store.Load(key)
	}
}

func (s *savedCatalog) keep(c *catalog.Catalog) error {
	if c.Equal(s.saved) {
		return nil
	}
	s.saved = c
	return s.store.Save(s.key, c)
}
