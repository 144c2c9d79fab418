package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"patchbay/internal/catalog"
)

const (
	separator  = "__"
	ownPrefix  = "patchbay" + separator
	hashLength = 6
	// maxComparable keeps an absurd name from costing much to compare.
	maxComparable = 256
)

// A namespace is the tools or the prompts of a View.
type namespace struct {
	all      []*entry // in the order of the config, then of each server's list
	callable []*entry // in the same order
	byName   map[string]*entry
	// hidden is what cannot be called, by the name that it would have had.
	hidden map[string]*entry
	// bare has every server's own names, hidden ones too: a widget that calls
	// its own server's blocked tool must not reach another's of the same name.
	bare map[string][]*entry
}

// An entry is an Entry with its place in a View.
type entry struct {
	Entry
	source int
	wanted string // its name under its server's prefix, which may be illegal or taken
}

func (e *entry) route() Route {
	return Route{
		Source: e.source, Key: e.Item.Key, Item: e.Item,
		Definition: e.Definition, Preset: e.Preset, Searched: e.Searched, Hidden: e.Hidden,
	}
}

func newNamespace(sources []Source, kind catalog.Kind, opts Options) namespace {
	n := namespace{byName: map[string]*entry{}, hidden: map[string]*entry{}, bare: map[string][]*entry{}}
	for i, source := range sources {
		for _, transformed := range Transform(source, kind, opts.Profile) {
			wanted := qualified(source.Settings.Prefix, cmp.Or(transformed.Renamed, transformed.Item.Key))
			n.all = append(n.all, &entry{transformed, i, wanted})
		}
	}
	allocateNames(n.all, sources, opts.MaxNameLength)
	for _, e := range n.all {
		e.applyProfile(opts.Profile, legal(qualified(sources[e.source].Settings.Prefix, e.Item.Key)))
		n.bare[e.Item.Key] = append(n.bare[e.Item.Key], e)
		if e.Callable() {
			n.callable = append(n.callable, e)
			n.byName[e.Name] = e
		} else {
			n.hidden[cmp.Or(e.Name, legal(e.wanted))] = e
			e.Name = ""
		}
	}
	return n
}

// allocateNames gives a legal and distinct name to each entry that takes one.
func allocateNames(entries []*entry, sources []Source, maxLength int) {
	claimants := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.takesName() })
	changed := map[*entry]int{}
	for _, e := range claimants {
		if legal(e.wanted) != e.wanted || e.Renamed != "" {
			changed[e] = 1
		}
	}
	// A name that is fine as it stands goes before one that was made the same, by patchbay
	// or by an override. Beyond that the earlier server wins, and not the order of a list.
	slices.SortFunc(claimants, func(a, b *entry) int {
		return cmp.Or(changed[a]-changed[b], a.source-b.source, strings.Compare(b.Item.Key, a.Item.Key))
	})
	taken := make(map[string]bool, len(claimants))
	isFree := func(name string) bool {
		return len(name) <= maxLength && !taken[fold(name)] && !strings.HasPrefix(fold(name), ownPrefix)
	}
	for _, e := range claimants {
		e.Name = legal(e.wanted)
		for salt := 0; !isFree(e.Name); salt++ {
			identity := fmt.Sprint(sources[e.source].Settings.Name, "\x00", e.Item.Key, "\x00", salt)
			e.Name = hashed(legal(e.wanted), identity, maxLength)
		}
		taken[fold(e.Name)] = true
	}
}

func qualified(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + separator + name
}

// legal makes a name match [A-Za-z][A-Za-z0-9_-]*, which every model's API accepts.
func legal(name string) string {
	isLetter := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
	name = strings.Map(func(r rune) rune {
		if isLetter(r) || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	if !isLetter(rune(name[0])) {
		return "x" + name
	}
	return name
}

// fold reads a name as the clients do that turn every - into _.
func fold(name string) string { return strings.ReplaceAll(name, "-", "_") }

func hashed(name, identity string, maxLength int) string {
	stem := func(name string) string { return name[:min(len(name), maxLength-hashLength-1)] + "_" }
	if strings.HasPrefix(fold(stem(name)), ownPrefix) {
		name = "x" + name
	}
	sum := sha256.Sum256([]byte(identity))
	return stem(name) + hex.EncodeToString(sum[:])[:hashLength]
}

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
