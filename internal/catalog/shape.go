package catalog

import (
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/wire"
)

// A shape is the structure that clients require of a value.
// One item that breaks it makes some clients drop the whole list.
type shape struct {
	kind     string // a type of JSON Schema
	members  map[string]shape
	required string // the member that an object cannot do without
	element  *shape
	// keepNulls leaves null members in place. Real servers send them among annotations,
	// and their definitions are forwarded unchanged.
	keepNulls bool
}

var (
	text   = shape{kind: "string"}
	flag   = shape{kind: "boolean"}
	number = shape{kind: "number"}
	object = shape{kind: "object"}

	schemaShape = objectOf("", map[string]shape{"properties": object, "required": listOf(text)})

	itemShape = objectOf("", map[string]shape{
		"name": text, "title": text, "description": text, "mimeType": text, "size": number, "_meta": object,
		"inputSchema": schemaShape, "outputSchema": schemaShape,
		"execution": objectOf("", map[string]shape{"taskSupport": text}),
		"annotations": {kind: "object", keepNulls: true, members: map[string]shape{
			"title": text, "readOnlyHint": flag, "destructiveHint": flag, "idempotentHint": flag, "openWorldHint": flag,
			"audience": listOf(text), "priority": number, "lastModified": text,
		}},
		"icons": listOf(objectOf("src", map[string]shape{
			"src": text, "mimeType": text, "sizes": listOf(text), "theme": text,
		})),
		"arguments": listOf(objectOf("name", map[string]shape{
			"name": text, "title": text, "description": text, "required": flag,
		})),
	})
)

func objectOf(required string, members map[string]shape) shape {
	return shape{kind: "object", required: required, members: members}
}

func listOf(element shape) shape { return shape{kind: "array", element: &element} }

// normalize returns v without the null members by which a server means "absent", and with {} where it
// has written an empty object as []. It returns nil if v has neither.
func (s shape) normalize(v wire.Value, path string) (wire.Value, error) {
	switch {
	case s.kind == "object" && v.IsEmptyArray() && s.required == "":
		return wire.EmptyObject, nil
	case !schema.Fits(v, []string{s.kind}):
		return nil, fmt.Errorf("its %q is not of type %s", path, s.kind)
	case s.members != nil:
		changed, err := s.normalizeMembers(v.Object(), path)
		return changed.Value(), err
	case s.element != nil:
		return s.element.normalizeEach(v.Elements(), path)
	}
	return nil, nil
}

// normalizeMembers is normalize for the members of an object.
func (s shape) normalizeMembers(o wire.Object, path string) (changed wire.Object, err error) {
	if s.required != "" && !o.Get(s.required).IsSet() {
		return nil, fmt.Errorf("its %q has no %q", path, s.required)
	}
	for _, name := range s.namesIn(o) {
		value := o.Get(name)
		if !value.IsSet() {
			if !s.keepNulls {
				o = o.With(name, nil) // which removes it
				changed = o
			}
			continue
		}
		memberPath := strings.TrimPrefix(path+"."+name, ".")
		normalized, err := s.members[name].normalize(value, memberPath)
		if err != nil {
			return nil, err
		}
		if normalized != nil {
			o = o.With(name, normalized)
			changed = o
		}
	}
	return changed, nil
}

// namesIn returns the known members of o, each once.
func (s shape) namesIn(o wire.Object) (names []string) {
	for _, m := range o {
		if _, known := s.members[m.Name]; known && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}

// normalizeEach is normalize for the elements of an array, each of which must have the shape s.
func (s shape) normalizeEach(elements []wire.Value, path string) (wire.Value, error) {
	changed := false
	for i, element := range elements {
		normalized, err := s.normalize(element, fmt.Sprintf("%s[%d]", path, i))
		if err != nil {
			return nil, err
		}
		if normalized != nil {
			elements[i], changed = normalized, true
		}
	}
	if !changed {
		return nil, nil
	}
	return wire.Array(elements...), nil
}
