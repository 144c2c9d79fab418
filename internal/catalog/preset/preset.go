// Package preset is the arguments that the config supplies for a tool: fixed ones, which a caller
// cannot change, and defaults. It takes them out of what is shown, and puts them into what is sent.
package preset

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

// ErrNotObject refuses arguments that are no object, since the fixed ones could not be enforced in them.
var ErrNotObject = errors.New("its arguments must be an object")

// Arguments is what the config supplies for one tool. Nil supplies nothing.
type Arguments struct {
	fixed, defaults wire.Object
	secret          []string      // the arguments whose values must not be shown
	fetched         []string      // the arguments that get their values only when the server is launched
	serverSchema    schema.Schema // the tool's input schema, as its server lists it
	// foldedFixed holds the names of the fixed arguments, after fold.
	foldedFixed []string
	// lookalikes names the tool's other parameters that fold to the same as a fixed one. A caller may set these.
	lookalikes []string
}

// New returns the Arguments of an override, which may be nil, for a tool with the given input schema.
func New(o *config.Override, input wire.Value) *Arguments {
	if o == nil || len(o.Fixed)+len(o.Defaults) == 0 {
		return nil
	}
	a := &Arguments{secret: o.Secret, fetched: o.Fetched, serverSchema: schema.Root(input)}
	a.fixed, a.defaults = a.typed(o.Fixed), a.typed(o.Defaults)
	for _, m := range a.fixed {
		a.foldedFixed = append(a.foldedFixed, fold(m.Name))
	}
	for _, parameter := range a.serverSchema.Parameters() {
		if a.fixed.Get(parameter.Name) == nil && slices.Contains(a.foldedFixed, fold(parameter.Name)) {
			a.lookalikes = append(a.lookalikes, parameter.Name)
		}
	}
	return a
}

// typed gives text the type that the tool wants, since a variable can only hold text.
func (a *Arguments) typed(arguments wire.Object) wire.Object {
	if mended := a.serverSchema.Repair(arguments.Value()); mended != nil {
		return mended.Object()
	}
	return arguments
}

// fold gives one spelling to all the names that some server would take for the same parameter. Go and .NET ignore
// case, binders ignore dashes, underscores and spaces, and a parser in C stops at a NUL.
func fold(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return -1
	}, name)
}

// Apply returns a caller's arguments as they are to be sent. They may be very many, so they are not taken apart.
func (a *Arguments) Apply(given wire.Value) (wire.Value, error) {
	if given.IsSet() && !given.IsObject() {
		return nil, ErrNotObject
	}
	var missing wire.Object
	for _, m := range a.defaults {
		if !a.isGiven(m.Name, given.Get(m.Name)) {
			missing = append(missing, m)
		}
	}
	keep := func(quoted wire.Value) bool {
		name := quoted.Text()
		return missing.Get(name) == nil && !a.isFixed(name)
	}
	return given.Rebuild(keep, append(missing, a.fixed...)...), nil
}

// isGiven reports whether a caller has given an argument. Some models must write null for one that they leave out,
// so null counts only where the schema allows it.
func (a *Arguments) isGiven(name string, value wire.Value) bool {
	return value.IsSet() || value != nil && slices.Contains(a.serverSchema.Property(name).Types(), "null")
}

func (a *Arguments) isFixed(name string) bool {
	return slices.Contains(a.foldedFixed, fold(name)) && !slices.Contains(a.lookalikes, name)
}

// Masked returns arguments from Apply without the secrets that the config has put in.
func (a *Arguments) Masked(sent wire.Value) wire.Value {
	for _, m := range slices.Concat(a.fixed, a.defaults) {
		if slices.Contains(a.secret, m.Name) && bytes.Equal(sent.Get(m.Name), m.Value) {
			sent = sent.With(m.Name, config.Withheld)
		}
	}
	return sent
}

// Withheld names the arguments from Apply that still hold a placeholder, which the server's launch replaces.
func (a *Arguments) Withheld(sent wire.Value) (names []string) {
	for _, name := range a.fetched {
		if bytes.Equal(sent.Get(name), config.Withheld) {
			names = append(names, name)
		}
	}
	return names
}

// Equal reports whether two tools get the same from the config.
func (a *Arguments) Equal(other *Arguments) bool {
	if a == nil || other == nil {
		return a == other
	}
	return bytes.Equal(a.fixed.Value(), other.fixed.Value()) && bytes.Equal(a.defaults.Value(), other.defaults.Value())
}
