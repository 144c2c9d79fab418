package registry

import (
	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/catalog/preset"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

// Reason is why clients are not shown a tool or prompt. It is empty for one that they are shown.
type Reason string

// The reasons, in the order in which they are looked for.
const (
	Blocked        Reason = "matches block"
	NotAllowed     Reason = "not in allow"
	Unpinned       Reason = "differs from its pin"
	OutsideProfile Reason = "not in the profile"
	ServerDown     Reason = "its server is down"
)

// Entry is one tool or prompt of a server, with what the transform has made of it.
type Entry struct {
	// Item has the server's own name and definition, which is what filters, pins and confirmation go by.
	Item *call.Item
	// Definition is what clients are shown, apart from its name.
	Definition wire.Object
	// Renamed is the name that an override gives it in place of the server's, if any.
	Renamed string
	// Preset is the arguments that an override supplies, or nil.
	Preset *preset.Arguments
	// Name is the name that clients use. A View allocates it, and it is empty if they cannot call the entry.
	Name   string
	Hidden Reason
	// Searched is set for a tool that is found by search, and not listed.
	Searched bool
}

// Callable reports whether a call may go to the entry. One to a server that is down prompts a start.
func (e *Entry) Callable() bool { return e.Hidden == "" || e.Hidden == ServerDown }

// takesName reports whether the entry competes for a name. An entry that is hidden only by a pin, a profile or an
// outage still takes one, so that the names of the others stay the same when it comes back.
func (e *Entry) takesName() bool { return e.Hidden != Blocked && e.Hidden != NotAllowed }

// Transform turns a server's tools or prompts into what a caller with the given profile is shown.
// Nothing outside this file decides whether one is hidden. The profile may be nil.
func Transform(source Source, kind catalog.Kind, profile *config.Profile) []Entry {
	items := source.Catalog.Items(kind)
	entries := make([]Entry, len(items))
	for i, item := range items {
		e := Entry{Item: item, Definition: item.Definition, Hidden: whyHidden(source, kind, item, profile)}
		if kind == catalog.Tools {
			e.Searched = source.Settings.Searches(item.Key)
			e.applyOverride(source.Settings.Overrides[item.Key])
		}
		entries[i] = e
	}
	return entries
}

func whyHidden(source Source, kind catalog.Kind, item *call.Item, profile *config.Profile) Reason {
	isTool, filter := kind == catalog.Tools, source.Settings.Filter
	switch {
	case isTool && filter.Block.Match(item.Key):
		return Blocked
	case isTool && !filter.Permits(item.Key):
		return NotAllowed
	case isTool && !source.Pins.Trusts(item):
		return Unpinned
	case !profile.Has(source.Settings.Name):
		return OutsideProfile
	case source.Withdrawn:
		return ServerDown
	}
	return ""
}

// applyProfile is the one step that follows the allocator, because a profile's patterns are about the names
// that clients use. A pattern that fits the original name, before it was hashed or overridden, counts too.
func (e *Entry) applyProfile(profile *config.Profile, original string) {
	if !e.Callable() || profile == nil {
		return
	}
	permitted := permits(profile, e.Name, original)
	if allow := profile.Filter.Allow; e.Renamed != "" && allow != nil {
		// A new name is allowed only by being spelt out, so that it cannot slip under a wildcard.
		permitted = permitted && (allow.Match(original) || allow.Has(e.Name))
	}
	if !permitted {
		e.Hidden = OutsideProfile
	}
}

// permits applies a profile's patterns, each of which may match either spelling of the name.
func permits(profile *config.Profile, name, original string) bool {
	matches := func(patterns config.Globs) bool { return patterns.Match(name) || patterns.Match(original) }
	return !matches(profile.Filter.Block) && (profile.Filter.Allow == nil || matches(profile.Filter.Allow))
}

// permitsOwn applies a profile to one of patchbay's own tools, which only a block can hide.
func permitsOwn(profile *config.Profile, name string) bool {
	return profile == nil || !profile.Filter.Block.Match(name)
}
