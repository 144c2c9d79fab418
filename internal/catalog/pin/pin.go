// Package pin keeps the tool definitions that a person has trusted, so that a server cannot change them unnoticed.
package pin

import (
	"bytes"
	"slices"
	"strings"

	"patchbay/internal/call"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// Set is the trusted tools of one server. A nil Set, which stands for a server without pins, trusts every tool.
type Set struct {
	// Err is why the file cannot be read. Then nothing is trusted.
	Err error

	tools    map[string]wire.Value // canonical definitions, by name
	ordered  wire.Object           // the same tools, as the file lists them
	redactor *redact.Redactor
}

func newSet(tools wire.Object, redactor *redact.Redactor) *Set {
	s := &Set{tools: map[string]wire.Value{}, ordered: tools, redactor: redactor}
	for _, tool := range tools {
		s.tools[tool.Name] = tool.Value.Canonical()
	}
	return s
}

// Change is a tool that differs from its pin.
type Change struct {
	Name    string     `json:"name"`
	Trusted wire.Value `json:"trusted,omitempty"` // nil for a new tool
	Offered wire.Value `json:"offered"`
}

// Trusts reports whether a tool is as it was pinned.
func (s *Set) Trusts(tool *call.Item) bool {
	if s == nil {
		return true
	}
	pinned := s.tools[tool.Key]
	// A word in a definition may have become a secret only since it was pinned.
	return bytes.Equal(pinned, tool.Definition.Value().Canonical()) || bytes.Equal(pinned, s.storedForm(tool))
}

// storedForm returns a definition as it is compared and saved: canonical, and with its secrets masked.
func (s *Set) storedForm(tool *call.Item) wire.Value {
	canonical := tool.Definition.Value().Canonical()
	hidden, err := wire.ParseValue([]byte(s.redactor.HideKnown(string(canonical))))
	if err != nil { // the secret was no part of a string
		return canonical
	}
	return hidden.Canonical() // a hidden key sorts elsewhere
}

// Changes returns the tools that are withheld.
func (s *Set) Changes(tools []*call.Item) (changes []Change) {
	for _, tool := range tools {
		if !s.Trusts(tool) {
			changes = append(changes, Change{tool.Key, s.tools[tool.Key], s.storedForm(tool)})
		}
	}
	return changes
}

// with returns a copy that also trusts the changed tools.
func (s *Set) with(changes []Change) *Set {
	tools := append(wire.Object{}, s.ordered...)
	for _, change := range changes {
		if _, known := s.tools[change.Name]; known {
			tools = tools.With(change.Name, change.Offered)
		} else {
			tools = append(tools, wire.Field(change.Name, change.Offered))
		}
	}
	return newSet(tools, s.redactor)
}

// Distinct returns the changes that several instances of a server have, by name and each once.
func Distinct(changes []Change) []Change {
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(changes, func(a, b Change) bool { return a.Name == b.Name })
}
