package registry

import (
	"net/url"
	"slices"
	"strings"

	"patchbay/internal/catalog"
	"patchbay/internal/lazy"
	"patchbay/internal/wire"
)

// aliasMark and a server's name make a URI distinct. It is legal at the end of
// any URI, so it also survives the expansion of a template.
const aliasMark = "?patchbay="

// widgetPaths are where the _meta of a tool names the resource of its app.
var widgetPaths = [][]string{{"ui", "resourceUri"}, {"ui/resourceUri"}, {"openai/outputTemplate"}}

// templateVariable matches one {variable} of a URI template.
var templateVariable = lazy.Regexp(`\{[^}]*\}`)

type resources struct {
	// owners has the first server to list each URI or template.
	owners    map[string]int
	templates []template
	// offering is the sources that have resources at all.
	offering []int
}

type template struct {
	source int
	texts  []string // the literal text before, between and after its variables
	fixed  int      // the total length of texts; the longer, the more specific the template
}

func claimResources(sources []Source) resources {
	r := resources{owners: map[string]int{}}
	claim := func(source int, uri string) {
		if _, taken := r.owners[uri]; !taken && uri != "" {
			r.owners[uri] = source
		}
	}
	for i, source := range sources {
		if source.Catalog != nil && source.Catalog.Offers(catalog.Resources) {
			r.offering = append(r.offering, i)
		}
		for _, item := range source.Catalog.Items(catalog.Resources) {
			claim(i, item.Key)
		}
		for _, item := range source.Catalog.Items(catalog.Templates) {
			// Templates that differ only in the names of their variables expand to the same URIs.
			shape := templateVariable().ReplaceAllString(item.Key, "{}")
			claim(i, shape)
			claim(r.owners[shape], item.Key)
			r.templates = append(r.templates, newTemplate(i, item.Key))
		}
	}
	for i, source := range sources {
		for _, tool := range source.Catalog.Items(catalog.Tools) {
			for _, path := range widgetPaths {
				claim(i, tool.Definition.Get("_meta").Get(path...).Text())
			}
		}
	}
	slices.SortStableFunc(r.templates, func(a, b template) int { return b.fixed - a.fixed })
	return r
}

func newTemplate(source int, text string) template {
	texts := templateVariable().Split(text, -1)
	return template{source, texts, len(strings.Join(texts, ""))}
}

// fits is looser than RFC 6570, since servers and clients let a plain {path}
// hold slashes. The template's server has the last word on the URI.
func (t template) fits(uri string) bool {
	last := len(t.texts) - 1
	rest, ok := strings.CutPrefix(uri, t.texts[0])
	if last == 0 {
		return ok && rest == ""
	}
	for i := 1; ok && i < last; i++ {
		_, rest, ok = strings.Cut(rest, t.texts[i])
	}
	return ok && strings.HasSuffix(rest, t.texts[last])
}

// HasResources reports whether a source can be asked to read anything.
func (v *View) HasResources(source int) bool { return slices.Contains(v.resources.offering, source) }

// TakenByAnother reports whether a source's URI, as it stands, would be routed to another source or another URI.
func (v *View) TakenByAnother(source int, uri string) bool {
	route, claimed := v.Listed(uri)
	return claimed && (route.Source != source || route.Key != uri)
}

// Alias returns the distinct form of a source's URI.
func (v *View) Alias(source int, uri string) string {
	return uri + aliasMark + url.QueryEscape(v.sources[source].Settings.Name)
}

// Listed returns the route of a URI or template that a server lists, or of an alias.
func (v *View) Listed(uri string) (Route, bool) {
	if at := strings.LastIndex(uri, aliasMark); at > 0 {
		name, _ := url.QueryUnescape(uri[at+len(aliasMark):])
		source := slices.IndexFunc(v.sources, func(s Source) bool { return s.Settings.Name == name })
		if v.Shows(source) {
			return Route{Source: source, Key: uri[:at]}, true
		}
	}
	source, ok := v.resources.owners[uri]
	return Route{Source: source, Key: uri}, ok
}

// Unlisted routes a URI that no server lists: by the most specific template that fits it, or else to the only
// server with resources.
func (v *View) Unlisted(uri string) (Route, bool) {
	for _, t := range v.resources.templates {
		if t.fits(uri) {
			return Route{Source: t.source, Key: uri}, true
		}
	}
	if len(v.resources.offering) == 1 {
		return Route{Source: v.resources.offering[0], Key: uri}, true
	}
	return Route{}, false
}

// showWidgets points a definition at the aliases of its app's resources, where they have one.
func (v *View) showWidgets(source int, definition wire.Object) wire.Object {
	for _, path := range widgetPaths {
		if uri := definition.Get("_meta").Get(path...).Text(); uri != "" && v.TakenByAnother(source, uri) {
			definition = withPath(definition, append([]string{"_meta"}, path...), wire.String(v.Alias(source, uri)))
		}
	}
	return definition
}

func withPath(object wire.Object, path []string, value wire.Value) wire.Object {
	if len(path) > 1 {
		value = withPath(object.Get(path[0]).Object(), path[1:], value).Value()
	}
	return object.With(path[0], value)
}
