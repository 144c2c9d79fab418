// Package catalog holds what one server offers: it fetches the lists, vets their items, and saves them between runs.
package catalog

import (
	"bytes"
	"slices"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// Kind is one of the four lists.
type Kind int

// The lists.
const (
	Tools Kind = iota
	Prompts
	Resources
	Templates
)

// Protocol holds the names that MCP uses for a Kind.
type Protocol struct {
	Method     string
	Member     string // of the result, holding the items
	Key        string // the member of an item that identifies it
	Capability string
	Changed    string // the notification
}

// Kinds is indexed by Kind.
var Kinds = [...]Protocol{
	Tools:     {call.ToolsList, "tools", "name", "tools", call.ToolsChanged},
	Prompts:   {call.PromptsList, "prompts", "name", "prompts", call.PromptsChanged},
	Resources: {call.ResourcesList, "resources", "uri", "resources", call.ResourcesChanged},
	Templates: {call.TemplatesList, "resourceTemplates", "uriTemplate", "resources", call.ResourcesChanged},
}

// All yields every Kind.
func All(yield func(Kind) bool) {
	for kind := range Kinds {
		if !yield(Kind(kind)) {
			return
		}
	}
}

// Catalog is what a server offered at one moment. It is never changed once shared.
type Catalog struct {
	Version      string // of the protocol
	Capabilities wire.Value
	Instructions string
	Lists        [len(Kinds)]List
}

// List is the usable items of one kind, in the server's order.
type List struct {
	Items []*call.Item
	// Notes say what was left out, and why.
	Notes []string
	// TTL is how long the list holds when the server announces no changes.
	TTL time.Duration

	received []wire.Value // as the server sent them, invalid items included
}

// Offers reports whether the server has a list of the given kind.
// A server that declares no list at all has probably forgotten its capabilities, so it is asked for its tools.
func (c *Catalog) Offers(kind Kind) bool {
	declares := func(p Protocol) bool { return c.Capabilities.Get(p.Capability).IsSet() }
	return declares(Kinds[kind]) || kind == Tools && !slices.ContainsFunc(Kinds[:], declares)
}

// Equal reports whether two catalogs, either of which may be nil, offer the same.
func (c *Catalog) Equal(other *Catalog) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Version == other.Version &&
		c.Instructions == other.Instructions &&
		bytes.Equal(c.Capabilities, other.Capabilities) &&
		slices.EqualFunc(c.Lists[:], other.Lists[:], List.equal)
}

func (l List) equal(other List) bool {
	return slices.EqualFunc(l.received, other.received, func(a, b wire.Value) bool { return bytes.Equal(a, b) })
}

// Items returns the items of one kind. A nil catalog has none.
func (c *Catalog) Items(kind Kind) []*call.Item {
	if c == nil {
		return nil
	}
	return c.Lists[kind].Items
}
