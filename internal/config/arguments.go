package config

import (
	"maps"
	"slices"

	"patchbay/internal/wire"
)

// A FetchedArgument is a fixed or default argument that holds a reference to a secret.
// Like any secret it is fetched for a launch, and so it belongs to the Launch.
type FetchedArgument struct {
	Tool, Name string
	Value      wire.Value
}

// Withheld is shown in place of a secret argument. It is also the value of a FetchedArgument in its Override.
var Withheld = wire.String("[redacted]")

// resolveOverrides expands the arguments that the config supplies.
func (d *serverDraft) resolveOverrides(x *expander) {
	person := x.user
	defer func() { x.user = person }()
	x.user = nil // overrides are the same for everybody

	d.Overrides = maps.Clone(d.Overrides)
	for _, tool := range slices.Sorted(maps.Keys(d.Overrides)) {
		o := *d.Overrides[tool]
		for _, arguments := range []*wire.Object{&o.Fixed, &o.Defaults} {
			for _, m := range *arguments {
				value, variables, fetched := x.expandArgument(m.Value)
				switch {
				case fetched:
					d.Launch.Arguments = append(d.Launch.Arguments, FetchedArgument{tool, m.Name, value})
					o.Fetched = append(o.Fetched, m.Name)
					o.Secret = append(o.Secret, m.Name)
					value = Withheld
				case len(variables) > 0 && (namesSecret(m) || slices.ContainsFunc(variables, looksSecret)):
					o.Secret = append(o.Secret, m.Name)
				}
				*arguments = arguments.With(m.Name, value)
			}
		}
		d.Overrides[tool] = &o
	}
}

// expandArgument also returns the variables that it has looked up, and whether a secret is yet to be fetched.
func (x *expander) expandArgument(written wire.Value) (value wire.Value, variables []string, fetched bool) {
	earlier := len(x.consulted)
	value = mapStrings(written, func(text string) string {
		text = x.expandText(text)
		fetched = fetched || hasPlaceholder(text)
		return text
	})
	return value, x.consulted[earlier:], fetched
}

// namesSecret reports whether a member, or one at any depth inside it, is named like a secret.
func namesSecret(m wire.Member) bool {
	inner := m.Value.Object()
	for _, element := range m.Value.Elements() {
		inner = append(inner, wire.Field("", element))
	}
	return looksSecret(m.Name) || slices.ContainsFunc(inner, namesSecret)
}

// fetchArguments returns the arguments with their secrets in place of the placeholders. d is as it was written.
func (d *serverDraft) fetchArguments(x *expander, deferred []FetchedArgument) (fetched []FetchedArgument) {
	for _, a := range deferred {
		o := d.Overrides[a.Tool]
		a.Value = mapStrings(slices.Concat(o.Fixed, o.Defaults).Get(a.Name), x.expandText)
		fetched = append(fetched, a)
	}
	return fetched
}
