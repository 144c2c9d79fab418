package invoke

import (
	"patchbay/internal/call"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
	"patchbay/supervisor"
)

// The bounds of each identity's links. A longer URI is usually data, and is not read back.
const (
	maxLinks      = 10_000
	maxLinkLength = 2 << 10
)

// links remembers which server gave each client the URIs that no list has.
type links = identity.Cache[link, *supervisor.Instance]

type link struct {
	owner call.Owner
	uri   string
}

func newLinks() *links { return identity.NewCache[link, *supervisor.Instance](maxLinks) }

// WithURI sets the URI in an object. One that has it already stays as it was spelled.
func WithURI(params wire.Object, uri string) wire.Object {
	if params.Get("uri").Text() == uri {
		return params
	}
	return params.With("uri", wire.String(uri))
}

// A linker makes sure that the URIs in one server's result read back from that server.
type linker struct {
	links *links
	owner call.Owner
	route Route
}

func (l linker) toolResult(result wire.Object) wire.Object {
	if !l.route.view.HasResources(l.route.source) {
		return result
	}
	return result.WithEach("content", l.block)
}

func (l linker) promptResult(result wire.Object) wire.Object {
	if !l.route.view.HasResources(l.route.source) {
		return result
	}
	return result.WithEach("messages", wire.Within("content", l.block))
}

// block and show return nil for an object that stays as it is.
func (l linker) block(block wire.Object) wire.Object {
	switch block.Get("type").Text() {
	case "resource_link":
		return l.show(block)
	case "resource":
		return wire.Within("resource", l.show)(block)
	}
	return nil
}

func (l linker) show(holder wire.Object) wire.Object {
	uri, in := holder.Get("uri").Text(), l.route.Instance
	if uri == "" || len(uri) > maxLinkLength {
		return nil
	}
	key := link{l.owner, uri}
	_, listed := l.route.view.Listed(uri)
	earlier, _ := l.links.Get(key)
	shownByAnother := !listed && earlier != in && l.route.view.SourceOf(earlier) >= 0
	if shownByAnother || l.route.view.TakenByAnother(l.route.source, uri) {
		return WithURI(holder, l.route.view.Alias(l.route.source, uri))
	}
	if !listed {
		l.links.Add(l.owner.Identity(), key, in)
	}
	return nil
}
