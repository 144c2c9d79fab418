package registry

import (
	"patchbay/internal/catalog/preset"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

// applyOverride is the step of the transform that changes what a tool is shown as. The Item stays the server's.
func (e *Entry) applyOverride(o *config.Override) {
	if o == nil {
		return
	}
	if o.Name != e.Item.Key {
		e.Renamed = o.Name
	}
	if o.Title != nil {
		e.Definition = e.Definition.With("title", wire.String(*o.Title))
	}
	if o.Description != nil {
		e.Definition = e.Definition.With("description", wire.String(*o.Description))
	}
	if o.Annotations != nil {
		e.Definition = e.Definition.With("annotations", overlay(e.Definition.Get("annotations"), o.Annotations))
	}
	if o.InputSchema != nil {
		e.Definition = e.Definition.With("inputSchema", o.InputSchema)
	}
	e.Preset = preset.New(o, e.Item.Definition.Get("inputSchema"))
	if e.Preset != nil {
		e.Definition = e.Definition.With("inputSchema", e.Preset.Schema(e.Definition.Get("inputSchema")))
	}
}

// overlay sets members of an object, and removes those that are set to null.
func overlay(object wire.Value, members wire.Object) wire.Value {
	if !object.IsObject() {
		object = wire.EmptyObject
	}
	for _, m := range members {
		if m.Value.IsSet() {
			object = object.With(m.Name, m.Value)
		} else {
			object = object.Without(m.Name)
		}
	}
	return object
}
