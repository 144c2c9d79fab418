package wire

import "slices"

// The edits in this file work on the text of a value. They suit what a peer may have made
// very wide, since an Object or a slice of elements can take ten times the memory of its text.

// Map replaces each member's value, or each element, by what edit returns. Name is nil for an element.
// An edit that returns nil keeps its value, and when all do, so does Map: it returns nil.
func (v Value) Map(edit func(name, value Value) Value) (mapped Value) {
	var closer byte
	switch v.Kind() {
	case '{':
		closer = '}'
	case '[':
		closer = ']'
	default:
		return nil
	}
	s, copied := scanner{data: v}, 0
	for more := s.enter(closer); more; more = s.next(closer) {
		var name Value
		if closer == '}' {
			name = s.name()
		}
		value := s.value()
		if edited := edit(name, value); edited != nil {
			if mapped == nil {
				mapped = make(Value, 0, len(v)+len(edited)-len(value))
			}
			mapped = append(append(mapped, v[copied:s.at-len(value)]...), edited...)
			copied = s.at
		}
	}
	if mapped == nil {
		return nil
	}
	return append(mapped, v[copied:]...)
}

// MapObjects is Map for the objects in the array v.
func (v Value) MapObjects(edit func(Object) Object) Value {
	if v.Kind() != '[' {
		return nil
	}
	return v.Map(func(_, element Value) Value {
		if !element.IsObject() {
			return nil
		}
		return edit(element.Object()).Value()
	})
}

// With sets a member as Object.With does. A v that is no object counts as an empty one.
func (v Value) With(name string, value Value) Value {
	if v.Get(name) == nil {
		return v.Rebuild(func(Value) bool { return true }, Field(name, value))
	}
	return v.Map(func(other, _ Value) Value {
		if other.spells(name) {
			return value
		}
		return nil
	})
}

// Without removes a member from an object. Any other value stays as it is.
func (v Value) Without(name string) Value {
	if v.Get(name) == nil {
		return v
	}
	return v.Rebuild(func(other Value) bool { return !other.spells(name) })
}

// Rebuild returns the object of the members of v that keep accepts, and then the added ones.
func (v Value) Rebuild(keep func(name Value) bool, added ...Member) Value {
	object := append(make(Value, 0, len(v)+Object(added).Size()), '{')
	add := func(name, value Value) {
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(append(append(object, name...), ':'), value...)
	}
	for name, value := range v.Members {
		if keep(name) {
			add(name, value)
		}
	}
	for _, m := range added {
		add(String(m.Name), m.Value)
	}
	return slices.Clip(append(object, '}'))
}

// Narrow is like Object, but returns nil for an object with more members than the params of a message may have.
func (v Value) Narrow() Object {
	if tooWide(v) {
		return nil
	}
	return v.Object()
}
