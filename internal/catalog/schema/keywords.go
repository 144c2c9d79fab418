package schema

import "slices"

// MaxDepth bounds a walk through a schema, each level of which is scanned again.
const MaxDepth = 64

// HoldsNamed reports whether a keyword's value maps names to schemas. Those names are not keywords.
func HoldsNamed(keyword string) bool {
	switch keyword {
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		return true
	}
	return false
}

// HoldsData reports whether a keyword's value is data, however much it looks like a schema.
func HoldsData(keyword string) bool {
	return slices.Contains([]string{"default", "const", "enum", "examples"}, keyword)
}

// holdsList reports whether a keyword's value can be an array of schemas.
func holdsList(keyword string) bool {
	return slices.Contains([]string{"anyOf", "oneOf", "allOf", "prefixItems", "items"}, keyword)
}

// holdsOne reports whether a keyword's value can be one schema.
func holdsOne(keyword string) bool {
	return slices.Contains([]string{
		"items", "contains", "additionalProperties", "unevaluatedProperties", "propertyNames",
		"not", "if", "then", "else",
	}, keyword)
}
