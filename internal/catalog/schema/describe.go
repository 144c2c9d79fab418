package schema

import (
	"slices"

	"patchbay/internal/wire"
)

// Parameter is one member that an object may have.
type Parameter struct {
	Name     string
	Required bool
	Schema   Schema
}

// Parameters returns the members that the schema describes, in its own order.
// Where there are several shapes to choose from, a member is required only if every shape requires it.
func (s Schema) Parameters() (parameters []Parameter) {
	shapes := s.shapes()
	seen := map[string]bool{}
	for _, shape := range shapes {
		for _, member := range shape.properties {
			if seen[member.Name] {
				continue
			}
			seen[member.Name] = true
			optional := slices.ContainsFunc(shapes, func(s objectShape) bool {
				return !slices.Contains(s.required, member.Name)
			})
			parameters = append(parameters, Parameter{member.Name, !optional, Schema{s.root, member.Value}})
		}
	}
	return parameters
}

type objectShape struct {
	properties wire.Object
	required   []string
}

// shapes returns the alternatives that describe an object, each joined with the parts of its allOf.
func (s Schema) shapes() (shapes []objectShape) {
	for _, alternative := range s.alternatives() {
		parts := []wire.Value{alternative}
		for _, part := range alternative.Get("allOf").Elements() {
			if only := (Schema{s.root, part}).alternatives(); len(only) == 1 {
				parts = append(parts, only[0])
			}
		}
		var shape objectShape
		for _, part := range parts {
			shape.properties = append(shape.properties, part.Get("properties").Object()...)
			shape.required = append(shape.required, part.Get("required").Strings()...)
		}
		if len(shape.properties) > 0 {
			shapes = append(shapes, shape)
		}
	}
	return shapes
}

// Items returns the schema of an array's elements.
func (s Schema) Items() Schema { return s.child("items") }

// Annotation returns a keyword such as description or default, from here or else from what this place refers to.
func (s Schema) Annotation(keyword string) wire.Value {
	if value := s.here.Get(keyword); value != nil {
		return value
	}
	return s.child(keyword).here
}

// Choices returns the values that the schema lists, with enum or const.
func (s Schema) Choices() (choices []wire.Value) {
	for _, alternative := range s.alternatives() {
		choices = append(choices, alternative.Get("enum").Elements()...)
		if value := alternative.Get("const"); value != nil {
			choices = append(choices, value)
		}
	}
	return choices
}

// Same reports whether two places resolve to the same schemas. A walk uses it to notice a schema that contains itself.
func (s Schema) Same(other Schema) bool {
	return slices.EqualFunc(s.alternatives(), other.alternatives(), func(a, b wire.Value) bool {
		return string(a) == string(b)
	})
}
