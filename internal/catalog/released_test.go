package catalog_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/identity"
	"patchbay/internal/state"
	"patchbay/internal/wire"
)

func digestOf(launch config.Launch) string { return state.Digest(wire.Encode(launch)) }

// loadReleased returns the catalog that a release saved for a server of its config.
func loadReleased(t *testing.T, release, server string) *catalog.Catalog {
	released := "../../testdata/" + release
	t.Setenv("AWS_REGION", "us-east-1")
	cfg, err := config.Load(released + "/config.yaml")
	require.NoError(t, err)
	s := newStore(t)
	require.NoError(t, os.CopyFS(s.Dir, os.DirFS(released+"/state/catalogs")))
	key := s.Latest(digestOf(cfg.Server(server).Launch))
	require.FileExists(t, pathOf(s, key))
	return s.Load(key)
}

func TestAReleasedCatalogLoadsWhole(t *testing.T) {
	for _, release := range []string{"0.1.0", "0.2.0"} {
		t.Run(release, func(t *testing.T) { assertCatalogIsWhole(t, loadReleased(t, release, "notes")) })
	}
}

func TestTheReleasedCatalogOfAnIdentityIsFoundForItAlone(t *testing.T) {
	cfg, err := config.Load("../../testdata/0.2.0/team.yaml")
	require.NoError(t, err)
	s := newStore(t)
	require.NoError(t, os.CopyFS(s.Dir, os.DirFS("../../testdata/0.2.0/state/catalogs")))
	load := func(name string) *catalog.Catalog {
		who := identity.OfToken(name, "sample-token-for-"+name+"-only")
		return s.Load(s.LatestFor(cfg.ServerFor("wiki", who).Launch))
	}
	require.NotNil(t, load("ada"))
	assert.Equal(t, []string{"read"}, keys(load("ada").Lists[catalog.Tools]))
	assert.Nil(t, load("ben"))
}

func assertCatalogIsWhole(t *testing.T, c *catalog.Catalog) {
	require.NotNil(t, c)
	assert.Equal(t, "2025-11-25", c.Version)
	assert.Equal(t, "Read first.", c.Instructions)
	assert.True(t, c.Capabilities.Get("tools", "listChanged").IsTrue())
	for kind, want := range []string{"read", "review", "file:///a", "file:///{path}"} {
		assert.Equal(t, []string{want}, keys(c.Lists[kind]))
	}
	tool := c.Items(catalog.Tools)[0]
	assert.Equal(t, wire.Value("9007199254740993"), tool.Definition.Meta().Get("n"))
	assert.Len(t, tool.Mirrors, 1)

	other := newStore(t)
	require.NoError(t, other.Save(key, c))
	assert.True(t, c.Equal(other.Load(key)))
}

func TestAReleasedCatalogWithAMaskIsNotServed(t *testing.T) {
	assert.Nil(t, loadReleased(t, "0.1.0", "cloud"))
}

// A saved catalog is found by this digest. A new field of Launch that is not omitted when empty would lose them all.
func TestTheDigestOfALaunchIsAsReleased(t *testing.T) {
	assert.Equal(t, "6fadd6af3dfb81ee9111be0b", digestOf(config.Launch{
		Transport: config.HTTP, Protocol: "legacy", Roots: true,
		Command: "server", Args: []string{"<a>", "é"}, Dir: "/srv",
		Env: map[string]string{"B": "2", "A": "1"}, InheritAll: true, Inherit: []string{"C"},
		URL: "https://example.com/mcp", Headers: map[string]string{"X-Team": "a"},
		OAuth: config.OAuth{ClientID: "id", ClientSecret: "secret", Scopes: []string{"read"}},
	}))
}
