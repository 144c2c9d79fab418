package catalog

import (
	"fmt"
	"slices"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/lazy"
	"patchbay/internal/wire"
)

// parameterName is what Anthropic's API accepts as the name of a tool's parameter.
var parameterName = lazy.Regexp(`^[a-zA-Z0-9_.-]{1,64}$`)

// Objections returns why model APIs or clients will refuse a valid tool. An API refuses the whole
// request for one such tool. Each reason completes a sentence about the tool.
func Objections(tool wire.Object) (reasons []string) {
	input := tool.Get("inputSchema")
	for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
		if input.Get(keyword) != nil {
			reason := fmt.Sprintf("has %s at the root of its input schema, which model APIs refuse", keyword)
			reasons = append(reasons, reason)
		}
	}
	if schema.Any(input, isArrayWithoutItems) {
		reasons = append(reasons, "has an array without items in its input schema, which some model APIs refuse")
	}
	for quoted := range input.Get("properties").Members {
		if name := quoted.Text(); !parameterName().MatchString(name) {
			reasons = append(reasons, fmt.Sprintf("has a parameter named %.100q, and some model APIs take only "+
				"up to 64 letters, digits, dots, dashes and underscores", name))
			break
		}
	}
	if tool.Get("execution").Get("taskSupport").Text() == "required" {
		reasons = append(reasons, "has taskSupport: required, and clients refuse to call it without experimental tasks")
	}
	return reasons
}

func isArrayWithoutItems(part wire.Value) bool {
	declared := part.Get("type")
	return (declared.Text() == "array" || slices.Contains(declared.Strings(), "array")) && part.Get("items") == nil
}
