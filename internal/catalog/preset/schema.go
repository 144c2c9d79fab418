package preset

import (
	"fmt"
	"slices"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/config/suggest"
	"patchbay/internal/wire"
)

// Schema returns an input schema without the fixed parameters, and with those that have a default made optional.
func (a *Arguments) Schema(input wire.Value) wire.Value {
	return schema.Root(input).EditTop(func(part wire.Value) wire.Value {
		if properties := part.Get("properties"); properties.IsObject() {
			part = part.With("properties", a.properties(properties))
		}
		if required := part.Get("required"); required.Kind() == '[' {
			part = part.With("required", wire.Array(slices.DeleteFunc(required.Elements(), a.supplies)...))
		}
		return part
	})
}

func (a *Arguments) supplies(name wire.Value) bool {
	return a.fixed.Get(name.Text()) != nil || a.defaults.Get(name.Text()) != nil
}

func (a *Arguments) properties(properties wire.Value) wire.Value {
	for _, m := range a.fixed {
		properties = properties.Without(m.Name)
	}
	for _, m := range a.defaults {
		switch property := properties.Get(m.Name); {
		case !property.IsObject():
		case slices.Contains(a.secret, m.Name):
			properties = properties.With(m.Name, property.Without("default"))
		default:
			properties = properties.With(m.Name, property.With("default", m.Value))
		}
	}
	return properties
}

// Doubts describes each preset argument that the tool has no parameter for, or that has the wrong type.
// Each completes a sentence about the override.
func (a *Arguments) Doubts() (doubts []string) {
	var names []string
	for _, parameter := range a.serverSchema.Parameters() {
		names = append(names, parameter.Name)
	}
	for _, m := range slices.Concat(a.fixed, a.defaults) {
		switch types := a.serverSchema.Property(m.Name).Types(); {
		case !slices.Contains(names, m.Name):
			doubts = append(doubts, "sets an "+suggest.Unknown("parameter", m.Name, names))
		case slices.Contains(a.fetched, m.Name): // its value is not known here
		case types != nil && !schema.Fits(m.Value, types):
			doubts = append(doubts, fmt.Sprintf("gives %q a value that is not of the type %.100q", m.Name, types))
		}
	}
	return doubts
}
