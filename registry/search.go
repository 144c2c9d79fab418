package registry

import (
	"cmp"

	"patchbay/internal/catalog"
	"patchbay/internal/catalog/search"
	"patchbay/internal/wire"
)

// searchable is the tools that are found by search and not listed.
type searchable struct {
	tools []search.Tool
	index *search.Index
}

func (v *View) buildIndex() searchable {
	var tools []search.Tool
	for _, e := range v.named[catalog.Tools].callable {
		if e.Searched && e.Hidden == "" {
			server := v.sources[e.source].Settings.Name
			name := cmp.Or(e.Renamed, e.Item.Key)
			tools = append(tools, search.Tool{Server: server, Name: name, Shown: e.Name, Definition: v.definition(e)})
		}
	}
	return searchable{tools, search.New(tools)}
}

// Search returns the definitions of the unlisted tools that best match a query. The first search builds the index.
func (v *View) Search(query, server string, limit int) (definitions []wire.Value) {
	searched := v.searchable()
	for _, i := range searched.index.Search(query, server, limit) {
		definitions = append(definitions, searched.tools[i].Definition.Value())
	}
	return definitions
}

// Searched returns the definitions of all unlisted tools of a server, in the server's order.
func (v *View) Searched(server string) (definitions []wire.Object) {
	for _, e := range v.named[catalog.Tools].callable {
		if e.Searched && e.Hidden == "" && v.sources[e.source].Settings.Name == server {
			definitions = append(definitions, v.definition(e))
		}
	}
	return definitions
}
