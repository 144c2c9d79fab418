package schema

import "patchbay/internal/wire"

// EditTop applies edit to each part of a schema that describes the top of a value: the schema itself,
// its alternatives, and what those refer to. A reference is replaced by a copy, since others may share its target.
func (s Schema) EditTop(edit func(wire.Value) wire.Value) wire.Value {
	steps := 0
	var visit func(part wire.Value) wire.Value
	visit = func(part wire.Value) wire.Value {
		steps++
		if steps > maxSteps || !part.IsObject() {
			return part
		}
		if inlined := s.inline(part); inlined != nil {
			return visit(inlined)
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			edited := part.Get(keyword).Map(func(_, branch wire.Value) wire.Value { return visit(branch) })
			if edited != nil {
				part = part.With(keyword, edited)
			}
		}
		return edit(part)
	}
	return visit(s.here)
}

// inline returns a part with the members of its reference's target, or nil if it has none or the two would clash.
func (s Schema) inline(part wire.Value) wire.Value {
	target := s.resolve(part.Get("$ref").Text())
	if !target.IsObject() || target.Get("properties") != nil && part.Get("properties") != nil {
		return nil
	}
	merged := part.Object().Without("$ref")
	for _, m := range target.Object() {
		merged = merged.WithDefault(m.Name, m.Value)
	}
	return merged.Value()
}
