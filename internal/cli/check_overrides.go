package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"patchbay/internal/catalog"
	"patchbay/internal/config/suggest"
	"patchbay/internal/observe/status"
	"patchbay/registry"
)

// doubtsAboutOverrides names the overrides that are about a tool or parameter which the server does not have.
func doubtsAboutOverrides(s status.Instance) (remarks []string) {
	names := toolNames(s)
	for _, tool := range slices.Sorted(maps.Keys(s.Settings.Overrides)) {
		if !slices.Contains(names, tool) {
			remarks = append(remarks, "there is an override for an "+suggest.Unknown("tool", tool, names))
		}
	}
	tools := registry.Transform(s.Source(), catalog.Tools, nil)
	for _, tool := range tools {
		var doubts []string
		if tool.Preset != nil {
			doubts = tool.Preset.Doubts()
		}
		clashes := func(other registry.Entry) bool {
			return other.Item != tool.Item && other.Callable() && cmp.Or(other.Renamed, other.Item.Key) == tool.Renamed
		}
		if tool.Renamed != "" && slices.ContainsFunc(tools, clashes) {
			doubts = append(doubts, fmt.Sprintf("wants the name %q, which another tool has too", tool.Renamed))
		}
		for _, doubt := range doubts {
			remarks = append(remarks, fmt.Sprintf("the override for %q %s", tool.Item.Key, doubt))
		}
	}
	return remarks
}
