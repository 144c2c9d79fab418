// Package schema reads from a JSON Schema which types a value may have. It validates nothing else.
package schema

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"patchbay/internal/wire"
)

// maxSteps bounds the references and alternatives followed for one answer, since they may form a cycle.
const maxSteps = 64

// Schema is a place in a JSON Schema.
type Schema struct{ root, here wire.Value }

// Root returns the top of a schema.
func Root(v wire.Value) Schema { return Schema{v, v} }

// Property returns the schema of an object's member.
func (s Schema) Property(name string) Schema { return s.child("properties", name) }

// child finds a part that exactly one of the alternatives has.
func (s Schema) child(path ...string) Schema {
	var found []wire.Value
	for _, alternative := range s.alternatives() {
		if part := alternative.Get(path...); part != nil {
			found = append(found, part)
		}
	}
	if len(found) != 1 {
		return Schema{root: s.root}
	}
	return Schema{s.root, found[0]}
}

// Types returns the types allowed, or none when any is, or when that cannot be told.
func (s Schema) Types() (types []string) {
	for _, alternative := range s.alternatives() {
		stated := statedTypes(alternative.Object())
		if stated == nil {
			return nil
		}
		for _, name := range stated {
			if !slices.Contains(types, name) {
				types = append(types, name)
			}
		}
	}
	return types
}

// statedTypes returns the types that a schema names, or else those of the values that it lists.
func statedTypes(schema wire.Object) (types []string) {
	switch declared := schema.Get("type"); {
	case declared.IsString():
		return []string{declared.Text()}
	case declared != nil:
		return declared.Strings()
	case schema.Get("const") != nil:
		return []string{typeOf(schema.Get("const"))}
	}
	for _, value := range schema.Get("enum").Elements() {
		types = append(types, typeOf(value))
	}
	return types
}

// alternatives follows anyOf, oneOf and local references down to schemas that state their type.
func (s Schema) alternatives() (found []wire.Value) {
	queue := []wire.Value{s.here}
	for steps := 0; len(queue) > 0; steps++ {
		if steps == maxSteps {
			return nil
		}
		current := queue[0]
		queue = queue[1:]
		keywords := current.Object()
		branches := slices.Concat(keywords.Get("anyOf").Elements(), keywords.Get("oneOf").Elements())
		if all := keywords.Get("allOf").Elements(); len(all) == 1 { // how older drafts put a description beside a $ref
			branches = append(branches, all[0])
		}
		if target := s.resolve(keywords.Get("$ref").Text()); target != nil {
			branches = append(branches, target)
		}
		if keywords.Get("type") != nil || len(branches) == 0 {
			found = append(found, current)
		} else {
			queue = append(queue, branches...)
		}
	}
	return found
}

// resolve returns what a reference within the schema points at, or nil.
func (s Schema) resolve(ref string) wire.Value {
	fragment, local := strings.CutPrefix(ref, "#")
	unescaped, err := url.PathUnescape(fragment)
	pointer := jsontext.Pointer(unescaped)
	if !local || err != nil || !pointer.IsValid() {
		return nil
	}
	v := s.root
	for token := range pointer.Tokens() {
		elements := v.Elements()
		if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(elements) {
			v = elements[i]
		} else {
			v = v.Get(token)
		}
	}
	return v
}

// Fits reports whether a value has one of the types.
func Fits(v wire.Value, types []string) bool {
	if v.Kind() == '0' && slices.Contains(types, "integer") {
		if f, err := strconv.ParseFloat(string(v), 64); err == nil && f == math.Trunc(f) {
			return true
		}
	}
	return slices.Contains(types, typeOf(v))
}

func typeOf(v wire.Value) string {
	switch v.Kind() {
	case '0':
		return "number"
	case 't', 'f':
		return "boolean"
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	}
	return "null"
}
