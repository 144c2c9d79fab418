package registry

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"patchbay/internal/catalog"
)

// maxComparable keeps an absurd name from costing much to compare.
const maxComparable = 256

// Named returns the route of the tool or prompt that clients know by name.
func (v *View) Named(kind catalog.Kind, name string) (Route, bool) {
	if e := v.named[kind].byName[name]; e != nil {
		return e.route(), true
	}
	return Route{}, false
}

// Bare returns the route of a server's own name, if no other server has it too.
func (v *View) Bare(kind catalog.Kind, name string) (Route, bool) {
	if holders := v.named[kind].bare[name]; len(holders) == 1 && holders[0].Callable() {
		return holders[0].route(), true
	}
	return Route{}, false
}

// Find returns the route of a name as clients know it, or else as its server does.
func (v *View) Find(kind catalog.Kind, name string) (Route, bool) {
	if route, ok := v.Named(kind, name); ok {
		return route, true
	}
	return v.Bare(kind, name)
}

// Hidden returns the route that a name would have had but for a filter.
func (v *View) Hidden(kind catalog.Kind, name string) (Route, bool) {
	if holders := v.named[kind].bare[name]; len(holders) == 1 && !holders[0].Callable() {
		return holders[0].route(), true
	}
	if e := v.named[kind].hidden[name]; e != nil {
		return e.route(), true
	}
	return Route{}, false
}

// Prefixed returns the source that a name seems to be meant for, which helps to explain why it is unknown.
func (v *View) Prefixed(name string) (source int, ok bool) {
	source = slices.IndexFunc(v.sources, func(s Source) bool {
		return s.Settings.Prefix != "" && strings.HasPrefix(name, legal(s.Settings.Prefix)+separator)
	})
	return source, v.Shows(source)
}

// Nearest returns up to three listed names that an unknown one may have meant.
func (v *View) Nearest(kind catalog.Kind, name string) (names []string) {
	type candidate struct {
		name     string
		distance int
	}
	var candidates []candidate
	name = strings.ToLower(name[:min(len(name), maxComparable)])
	distance := func(other string) int { return levenshtein.ComputeDistance(name, strings.ToLower(other)) }
	for _, e := range v.named[kind].callable {
		d := min(distance(e.Name), distance(e.Item.Key[:min(len(e.Item.Key), maxComparable)]))
		if d <= max(2, len(name)*2/3) && e.Hidden == "" {
			candidates = append(candidates, candidate{e.Name, d})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.distance - b.distance })
	for _, c := range candidates[:min(len(candidates), 3)] {
		names = append(names, c.name)
	}
	return names
}

// Names returns the name of every tool and prompt that can be reached, listed or not.
func (v *View) Names() (names []string) {
	for _, e := range slices.Concat(v.named[catalog.Tools].callable, v.named[catalog.Prompts].callable) {
		names = append(names, e.Name)
	}
	return names
}

// Tools returns how many tools of a source are on offer.
func (v *View) Tools(source int) (n int) {
	for _, e := range v.named[catalog.Tools].callable {
		if e.source == source && e.Hidden == "" {
			n++
		}
	}
	return n
}

// Entries returns all tools or prompts of a source, hidden ones too.
func (v *View) Entries(kind catalog.Kind, source int) (entries []Entry) {
	for _, e := range v.named[kind].all {
		if e.source == source {
			entries = append(entries, e.Entry)
		}
	}
	return entries
}
