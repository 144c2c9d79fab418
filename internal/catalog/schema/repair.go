package schema

import (
	"cmp"
	"slices"
	"sync"

	"patchbay/internal/wire"
)

// Each level of a value is scanned again, so depth must be bounded.
const maxRepairDepth = 16

// Repair finds the strings in v where the schema allows no string, and replaces each by the number,
// boolean, array or object that it spells. It returns nil if there is nothing certain to mend.
func (s Schema) Repair(v wire.Value) wire.Value { return s.rule().repair(v, 0) }

// A rule is what a schema says of its values. Each part is worked out once, however many values it is for.
type rule struct {
	types      func() []string
	properties func() map[string]*rule
	others     func() *rule // for the remaining members
	items      func() *rule
}

// rule returns nil for an absent schema, under which nothing is mended.
func (s Schema) rule() *rule {
	if s.here == nil {
		return nil
	}
	object := sync.OnceValue(func() wire.Object { return s.shapeOf(wire.EmptyObject) })
	return &rule{
		types: sync.OnceValue(s.Types),
		properties: sync.OnceValue(func() map[string]*rule {
			rules := map[string]*rule{}
			for _, property := range object().Get("properties").Object() {
				rules[property.Name] = Schema{s.root, property.Value}.rule()
			}
			return rules
		}),
		others: sync.OnceValue(func() *rule {
			return s.ruleForRest(object(), "additionalProperties", "patternProperties")
		}),
		items: sync.OnceValue(func() *rule {
			return s.ruleForRest(s.shapeOf(wire.Array()), "items", "prefixItems")
		}),
	}
}

// ruleForRest returns the rule of a keyword that covers the remaining members or elements. It returns nil if the
// shape also has the narrower keyword, since that one covers some of them instead.
func (s Schema) ruleForRest(shape wire.Object, keyword, narrower string) *rule {
	if shape.Get(narrower) != nil {
		return nil
	}
	return Schema{s.root, shape.Get(keyword)}.rule()
}

func (r *rule) repair(v wire.Value, depth int) (mended wire.Value) {
	if r == nil || depth > maxRepairDepth {
		return nil
	}
	if v.IsString() {
		if len(r.types()) == 0 || slices.Contains(r.types(), "string") {
			return nil
		}
		spelled, err := wire.ParseValue([]byte(v.Text()))
		if err != nil || !spelled.IsSet() || !Fits(spelled, r.types()) {
			return nil
		}
		v, mended = spelled, spelled
	}

	parts := v.Map(func(name, part wire.Value) wire.Value {
		if name == nil { // v is an array
			return r.items().repair(part, depth+1)
		}
		return cmp.Or(r.properties()[name.Text()], r.others()).repair(part, depth+1)
	})
	if parts != nil {
		return parts
	}
	return mended
}

// shapeOf returns the one alternative that an object or array can be meant for.
// Where there are two, what one of them rejects may be right for the other.
func (s Schema) shapeOf(v wire.Value) wire.Object {
	shapes := slices.DeleteFunc(s.alternatives(), func(alternative wire.Value) bool {
		types := statedTypes(alternative.Object())
		return types != nil && !Fits(v, types)
	})
	if len(shapes) != 1 {
		return nil
	}
	return shapes[0].Object()
}
