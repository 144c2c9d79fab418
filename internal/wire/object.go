package wire

import (
	"fmt"
	"slices"
	"strings"
)

// Object is the members of a JSON object, in order. A nil Object is an absent
// one. Edits return a copy, so an Object may be shared between goroutines.
type Object []Member

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value Value
	key   []byte // the name and colon as they arrived, spacing included
}

// Field returns a new member.
func Field(name string, value Value) Member { return Member{Name: name, Value: value} }

// Get returns the value of the named member, or nil. Of two members with one
// name the last counts, as it does in the parsers of clients and servers.
func (o Object) Get(name string) Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

func (o Object) index(name string) int {
	for i := len(o) - 1; i >= 0; i-- { //nolint:modernize // slices.Backward would copy each member
		if o[i].Name == name {
			return i
		}
	}
	return -1
}

// With sets a member in its place, or adds it at the end. A nil value removes it.
// A repeated member is set in each place, so that no parser can read the old value.
func (o Object) With(name string, value Value) Object {
	if value == nil {
		return o.Without(name)
	}
	if o.index(name) < 0 {
		return append(append(make(Object, 0, len(o)+1), o...), Field(name, value))
	}
	edited := slices.Clone(o)
	for i := range edited {
		if edited[i].Name == name {
			edited[i].Value = value
		}
	}
	return edited
}

// WithDefault adds a member unless the object has it.
func (o Object) WithDefault(name string, value Value) Object {
	if o.index(name) >= 0 {
		return o
	}
	return o.With(name, value)
}

// Without removes the named members.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, m.Name) }
	if !slices.ContainsFunc(o, named) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// Meta returns the members of _meta.
func (o Object) Meta() Object { return o.Get("_meta").Object() }

// WithMeta replaces _meta, and removes it when meta is empty.
func (o Object) WithMeta(meta Object) Object {
	if len(meta) == 0 {
		return o.Without("_meta")
	}
	return o.With("_meta", meta.Value())
}

// WithEach applies Value.MapObjects to the array in a member.
func (o Object) WithEach(name string, edit func(Object) Object) Object {
	if edited := o.Get(name).MapObjects(edit); edited != nil {
		return o.With(name, edited)
	}
	return o
}

// Within returns the edit that applies another to the object in a member. Both return nil for no change.
func Within(name string, edit func(Object) Object) func(Object) Object {
	return func(outer Object) Object {
		if inner := edit(outer.Get(name).Object()); inner != nil {
			return outer.With(name, inner.Value())
		}
		return nil
	}
}

// CheckKeys refuses any of keys that two parsers could read differently:
// one that occurs twice, or in another case, which Go servers read as the same.
func (o Object) CheckKeys(keys ...string) error {
	for i := range o {
		name := o[i].Name
		if slices.Contains(keys, name) && o.index(name) == i {
			continue
		}
		if k := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, name) }); k >= 0 {
			return fmt.Errorf("the key %q is repeated or written in another case", keys[k])
		}
	}
	return nil
}

// Value encodes the object, which copies all of its members.
func (o Object) Value() Value {
	if o == nil {
		return nil
	}
	e := encoder{gathered: make([]byte, 0, o.Size())} // as in Bytes, whose interface would cost two allocations
	o.encode(&e)
	return e.gathered
}

// Head returns the beginning of what Value would, in a copy of at most limit bytes.
func (o Object) Head(limit int) []byte {
	if o.Size() <= limit {
		return o.Value()
	}
	head := make(headWriter, 0, limit)
	_ = Write(&head, o) // it takes everything
	return head
}

// A headWriter keeps what fits in its capacity.
type headWriter []byte

func (h *headWriter) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), cap(*h)-len(*h))]...)
	return len(p), nil
}

// Size implements Frame.
func (o Object) Size() int {
	size := len("{}") + max(len(o)-1, 0)
	for i := range o {
		if m := &o[i]; m.key != nil {
			size += len(m.key) + len(m.Value)
		} else {
			size += quotedSize(m.Name) + len(":") + len(m.Value)
		}
	}
	return size
}

func (o Object) encode(e *encoder) {
	e.text("{")
	for i := range o {
		if i > 0 {
			e.text(",")
		}
		if m := &o[i]; m.key != nil {
			e.bytes(m.key)
		} else {
			e.quoted(m.Name)
			e.text(":")
		}
		e.bytes(o[i].Value)
	}
	e.text("}")
}
