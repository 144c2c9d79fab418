package registry

import (
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"patchbay/internal/catalog"
	"patchbay/internal/config"
)

// concealSources hides each server of which the profile's patterns leave no tool or prompt. It drops that server's
// catalog, so that its resources and instructions go too. A profile that lists its servers conceals none this way.
func (v *View) concealSources(profile *config.Profile) {
	v.sources = slices.Clone(v.sources) // the caller's stay as they are
	v.concealed = make([]bool, len(v.sources))
	if profile == nil || profile.Servers != nil {
		return
	}
	if profile.Filter.Allow == nil && profile.Filter.Block == nil {
		return
	}
	hasCallable := map[int]bool{}
	for _, n := range v.named {
		for _, e := range n.callable {
			hasCallable[e.source] = true
		}
	}
	for i, source := range v.sources {
		if !hasCallable[i] && !admitsByPrefix(profile, source) {
			v.concealed[i] = true
			v.sources[i].Catalog = nil
		}
	}
}

// admitsByPrefix reports whether a profile admits a server that offers no tool or prompt, going by its prefix alone.
// For a server that has never been listed, any allow pattern that begins with the prefix is enough, so that the
// client can be told why those tools are missing.
func admitsByPrefix(profile *config.Profile, source Source) bool {
	stem := legal(source.Settings.Prefix + separator)
	offers := len(source.Catalog.Items(catalog.Tools)) + len(source.Catalog.Items(catalog.Prompts))
	if offers > 0 || profile.Filter.Block.Match(stem) {
		return false
	}
	if permits(profile, stem, stem) {
		return true
	}
	// One person's instance is not listed until that person has logged in, so they must be able to see it before.
	personal := !source.Settings.Launch.Identity.IsOperator()
	return source.Catalog == nil && slices.ContainsFunc(profile.Filter.Allow, func(pattern *glob.Pattern) bool {
		return strings.HasPrefix(pattern.String(), stem) || personal && coversPrefix(pattern.String(), stem)
	})
}

// coversPrefix reports whether the part of a pattern that stands for the server fits a stem, such as "wiki__".
func coversPrefix(pattern, stem string) bool {
	server, _, hasServer := strings.Cut(pattern, separator)
	if !hasServer {
		return strings.HasPrefix(pattern, "*")
	}
	compiled, err := glob.Compile(server + separator)
	return err == nil && compiled.Match(stem)
}

// Shows reports whether the caller may know of a source at all.
func (v *View) Shows(source int) bool { return source >= 0 && !v.concealed[source] }

// Servers returns the names of the sources that the caller may know of and that match.
func (v *View) Servers(match func(*config.Server) bool) (names []string) {
	for i, source := range v.sources {
		if v.Shows(i) && match(source.Settings) {
			names = append(names, source.Settings.Name)
		}
	}
	return names
}
