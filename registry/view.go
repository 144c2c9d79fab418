// Package registry merges the catalogs of many servers into what one caller
// sees: names, routes and lists. A View is immutable, so calls read it without
// a lock, and it follows from its sources alone, never from their timing.
//
// The package is exported for package proxy, which is the way to embed patchbay.
package registry

import (
	"bytes"
	"slices"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/catalog/preset"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

// Source is one server's part in a View.
type Source struct {
	Settings *config.Server
	Catalog  *catalog.Catalog // nil if it has never been listed
	// Withdrawn takes its items off the lists. They keep their names and routes.
	Withdrawn bool
	Pins      *pin.Set
}

// Options are what else decides a View.
type Options struct {
	MaxNameLength int
	Profile       *config.Profile
	// Own returns the definitions of patchbay's own tools, which are listed last if the profile permits them.
	// It may be nil.
	Own func(*View) []wire.Value
}

// Route is where a name or URI leads.
type Route struct {
	Source int        // an index into the sources of the View
	Key    string     // the name or URI at that server
	Item   *call.Item // nil for a resource that is not listed
	// Definition and Preset are copied from the Entry of a tool or a prompt.
	Definition wire.Object
	Preset     *preset.Arguments
	// Searched is set for a tool that is found by search, and not listed.
	Searched bool
	// Hidden is why clients are not shown it, if they are not.
	Hidden Reason
}

// View is the merged catalog.
type View struct {
	sources      []Source
	concealed    []bool // for each source, whether the profile keeps its existence from the caller
	searchable   func() searchable
	own          []string // the names of patchbay's own tools
	lists        [len(catalog.Kinds)]wire.Value
	named        [catalog.Prompts + 1]namespace
	resources    resources
	instructions string
}

// New merges sources, which are in the order of the config.
func New(sources []Source, opts Options) *View {
	v := &View{sources: sources}
	for kind := range v.named {
		v.named[kind] = newNamespace(sources, catalog.Kind(kind), opts)
	}
	v.concealSources(opts.Profile)
	v.resources = claimResources(v.sources)
	v.instructions = mergeInstructions(v.sources)
	v.searchable = sync.OnceValue(v.buildIndex)
	for kind := range catalog.All {
		definitions := v.Definitions(kind, func(int) bool { return true })
		if kind == catalog.Tools && opts.Own != nil {
			definitions = append(definitions, v.addOwn(opts)...)
		}
		v.lists[kind] = wire.Array(definitions...)
	}
	return v
}

func (v *View) addOwn(opts Options) (definitions []wire.Value) {
	for _, definition := range opts.Own(v) {
		if name := definition.Get("name").Text(); permitsOwn(opts.Profile, name) {
			v.own = append(v.own, name)
			definitions = append(definitions, definition)
		}
	}
	return definitions
}

// Own returns the names of those of patchbay's own tools that are listed.
func (v *View) Own() []string { return v.own }

// Definitions returns the listed items of the chosen sources, as a client is shown them.
func (v *View) Definitions(kind catalog.Kind, chosen func(source int) bool) (definitions []wire.Value) {
	if kind <= catalog.Prompts {
		for _, e := range v.named[kind].callable {
			if e.Hidden == "" && !e.Searched && chosen(e.source) {
				definitions = append(definitions, v.definition(e).Value())
			}
		}
		return definitions
	}
	for i, source := range v.sources {
		if source.Withdrawn || !chosen(i) {
			continue
		}
		for _, item := range source.Catalog.Items(kind) {
			definition := item.Definition
			if v.TakenByAnother(i, item.Key) {
				definition = definition.With(catalog.Kinds[kind].Key, wire.String(v.Alias(i, item.Key)))
			}
			definitions = append(definitions, definition.Value())
		}
	}
	return definitions
}

func (v *View) definition(e *entry) wire.Object {
	return v.showWidgets(e.source, e.Definition.With("name", wire.String(e.Name)))
}

// List returns one whole list, as a JSON array.
func (v *View) List(kind catalog.Kind) wire.Value { return v.lists[kind] }

// Instructions returns the instructions of all servers, each under its server's name.
func (v *View) Instructions() string { return v.instructions }

// Changes returns the list-changed notifications to send to a client that was last shown old.
func (v *View) Changes(old *View) (notifications []string) {
	for kind := range catalog.All {
		if !bytes.Equal(v.lists[kind], old.lists[kind]) {
			notifications = append(notifications, catalog.Kinds[kind].Changed)
		}
	}
	return slices.Compact(notifications)
}
