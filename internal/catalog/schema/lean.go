package schema

import (
	"strings"

	"patchbay/internal/wire"
)

// Lean returns an input schema without what generators add and a reader has no use for:
// the name of the dialect, the title of the whole, and titles that repeat the name of their property.
func Lean(input wire.Value) wire.Value {
	input = input.Without("$schema").Without("title")
	lean := rewrite(input, 0, func(part wire.Value) wire.Value {
		properties := part.Get("properties").Map(func(name, property wire.Value) wire.Value {
			if title := property.Get("title"); title.IsString() && sameWords(title.Text(), name.Text()) {
				return property.Without("title")
			}
			return nil
		})
		if properties == nil {
			return nil
		}
		return part.With("properties", properties)
	})
	if lean == nil {
		return input
	}
	return lean
}

var withoutSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")

func sameWords(a, b string) bool {
	return strings.EqualFold(withoutSeparators.Replace(a), withoutSeparators.Replace(b))
}
