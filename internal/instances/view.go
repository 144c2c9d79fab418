package instances

import (
	"slices"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/wire"
	"patchbay/registry"
	"patchbay/supervisor"
)

// View is a registry.View with the instances that its routes lead to.
type View struct {
	*registry.View
	Sources   []registry.Source
	Instances []*supervisor.Instance // one for each source

	config *config.Config
}

// SourceOf returns the source of an instance, or -1 if the caller may not know of it.
func (v *View) SourceOf(in *supervisor.Instance) int {
	if source := slices.Index(v.Instances, in); v.Shows(source) {
		return source
	}
	return -1
}

// Revalidate has the servers that announce no changes listed again, in the background, if their list is old.
func (v *View) Revalidate(kind catalog.Kind) {
	for _, in := range v.Instances {
		in.Revalidate(kind)
	}
}

func (v *View) sameAs(other *View) bool {
	return v.config == other.config &&
		slices.Equal(v.Sources, other.Sources) &&
		slices.Equal(v.Instances, other.Instances)
}

// A viewCache keeps each scope's last view, since most new sets change nothing that a client sees.
type viewCache struct {
	ownTools func(*config.Config, *registry.View) []wire.Value
	last     sync.Map // scopeKey → *View
}

func (c *viewCache) get(s *CallerScope) *View {
	v, key := &View{config: s.set.config}, s.key
	key.command = nil // the next command in a shell is likely to see the same
	if !s.private {
		key.owner = call.Owner{} // the clients of a project share one, or memory would grow with clients times tools
	}
	for _, member := range s.Members {
		v.Sources = append(v.Sources, member.Report().Source())
		v.Instances = append(v.Instances, member.Instance)
	}
	if last, ok := c.last.Load(key); ok && v.sameAs(last.(*View)) {
		return last.(*View)
	}
	opts := registry.Options{MaxNameLength: v.config.MaxNameLength, Profile: v.config.Profile(key.profile)}
	if c.ownTools != nil {
		opts.Own = func(merged *registry.View) []wire.Value { return c.ownTools(v.config, merged) }
	}
	v.View = registry.New(v.Sources, opts)
	c.last.Store(key, v)
	return v
}

func (c *viewCache) forget(key scopeKey) { c.last.Delete(key) }

func (c *viewCache) forgetProject(directory string) {
	for key := range c.last.Range {
		if key.(scopeKey).directory == directory {
			c.last.Delete(key)
		}
	}
}
