package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/catalog"
)

const (
	separator  = "__"
	ownPrefix  = "patchbay" + separator
	hashLength = 6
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
	changed := map[*entry]int{} // 1 for a name that is not the server's own, so that it sorts later
	for _, e := range claimants {
		if legal(e.wanted) != e.wanted || e.Renamed != "" {
			changed[e] = 1
		}
	}
	// Where two entries want one name, the one whose name is unchanged wins over one that patchbay or an override
	// has changed. Then the earlier server wins. The order of a server's own list never matters.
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

// hashed returns name, cut to fit maxLength, with a hash of identity at its end.
func hashed(name, identity string, maxLength int) string {
	stem := func(name string) string { return name[:min(len(name), maxLength-hashLength-1)] + "_" }
	if strings.HasPrefix(fold(stem(name)), ownPrefix) {
		name = "x" + name
	}
	sum := sha256.Sum256([]byte(identity))
	return stem(name) + hex.EncodeToString(sum[:])[:hashLength]
}
