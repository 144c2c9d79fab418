package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"patchbay/internal/wire"
)

// Override is what the config changes about one tool. Whatever is nil or empty stays as the server has it.
type Override struct {
	Name               string // in place of the server's own, under the same prefix
	Title, Description *string
	Annotations        wire.Object // laid over the server's; a null removes one
	InputSchema        wire.Value
	Fixed, Defaults    wire.Object
	// Secret names the arguments among those two whose values are not shown to a client.
	Secret []string
	// Fetched names those among them that are a FetchedArgument.
	Fetched       []string
	Searched      *bool
	MaxResultSize *int
}

// Searches reports whether a tool, by the server's own name for it, is found by search and not listed.
func (s *Server) Searches(tool string) bool {
	if o := s.Overrides[tool]; o != nil && o.Searched != nil {
		return *o.Searched
	}
	return s.Searched
}

// SearchesAny reports whether any of the server's tools may be found by search.
func (s *Server) SearchesAny() bool {
	return s.Searched || slices.ContainsFunc(slices.Collect(maps.Keys(s.Overrides)), s.Searches)
}

// ResultLimit returns the maxResultSize of a tool, where 0 is no limit.
func (s *Server) ResultLimit(tool string) int {
	if o := s.Overrides[tool]; o != nil && o.MaxResultSize != nil {
		return *o.MaxResultSize
	}
	return s.MaxResultSize
}

// LimitsAnyResult reports whether any of the server's tools has a maxResultSize.
func (s *Server) LimitsAnyResult() bool {
	limited := func(tool string) bool { return s.ResultLimit(tool) > 0 }
	return s.MaxResultSize > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(s.Overrides)), limited)
}

func (o *Override) keys() section {
	return section{
		named("name", scalar(&o.Name, parseText)),
		named("title", scalar(&o.Title, optional(parseText))),
		named("description", scalar(&o.Description, optional(parseText))),
		named("annotations", members(&o.Annotations, readAnnotation)),
		named("inputSchema", inputSchema(&o.InputSchema)),
		named("fixed", members(&o.Fixed, readArgument)),
		named("defaults", members(&o.Defaults, readArgument)),
		named("expose", scalar(&o.Searched, optional(exposures.parse))),
		named("maxResultSize", scalar(&o.MaxResultSize, optional(parseSizeLimit))),
	}
}

// overrides lays a mapping of tools over those of the defaults. It takes no unknown key,
// since a misspelt fixed would leave the argument to the caller.
func overrides(to *map[string]*Override) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		entries, err := p.entries(n)
		merged := map[string]*Override{}
		maps.Copy(merged, *to)
		for _, e := range entries {
			var o Override
			if inherited := merged[e.name]; inherited != nil {
				o = *inherited
			}
			p.read("override "+quoteKey(e.name), e.value, strict{o.keys()})
			for _, m := range o.Fixed {
				if o.Defaults.Get(m.Name) != nil {
					p.failf(e.line, "override %s has %s under both fixed and defaults; keep one",
						quoteKey(e.name), quoteKey(m.Name))
				}
			}
			merged[e.name] = &o
		}
		if len(merged) > 0 {
			*to = merged
		}
		return err
	}
}

// members lays a mapping over the members that are there already.
func members(to *wire.Object, read func(*parser, entry) (wire.Value, error)) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		entries, err := p.entries(n)
		for _, e := range entries {
			if value, err := read(p, e); err != nil {
				p.failf(e.line, "%s: %v", quoteKey(e.name), err)
			} else {
				*to = to.With(e.name, value)
			}
		}
		return err
	}
}

func readArgument(p *parser, e entry) (wire.Value, error) {
	if n := unalias(e.value); isNull(n) && n.Value == "" {
		return nil, errors.New(`has no value; write null or "" if that is what the server should get`)
	}
	return p.json(e.value)
}

// readAnnotation holds the standard annotations to their types, since a client may reject a whole list over one.
func readAnnotation(p *parser, e entry) (wire.Value, error) {
	n := unalias(e.value)
	if isNull(n) || e.name != "title" && !strings.HasSuffix(e.name, "Hint") {
		return p.json(n)
	}
	s, err := scalarText(n)
	if err != nil || e.name == "title" {
		return wire.String(s), err
	}
	hint, err := booleans.parse(s)
	return wire.Encode(hint), err
}

func inputSchema(to *wire.Value) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		schema, err := p.json(n)
		if err != nil || !schema.IsSet() {
			return err
		}
		kind, properties, required := schema.Get("type"), schema.Get("properties"), schema.Get("required")
		switch {
		case !schema.IsObject() || kind != nil && kind.Text() != "object":
			return errors.New("must be a JSON Schema of type object")
		case properties != nil && !properties.IsObject():
			return errors.New("its properties must be a mapping")
		case required != nil && (required.Kind() != '[' || len(required.Strings()) != len(required.Elements())):
			return errors.New("its required must be a list of names")
		}
		*to = schema.With("type", wire.String("object"))
		return nil
	}
}
