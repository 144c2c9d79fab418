package policy

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"patchbay/internal/call"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// maxLabel is how many characters of a name are put before a person.
const maxLabel = 64

// clientName tells a person who is calling. The identity comes first, since a client can give itself any name.
func clientName(caller *call.Caller) string {
	name, identity := label(caller.Info.Get("name").Text()), label(caller.Identity.Name)
	if name == "" || identity == "" {
		return identity + name
	}
	return identity + " (" + name + ")"
}

// label makes one short line of a name that a client or a server has chosen.
func label(name string) string {
	line := redact.OneLine(name)
	if utf8.RuneCountInString(line) > maxLabel {
		return fmt.Sprintf("%.*s…", maxLabel, line)
	}
	return line
}

// Diff shows a person how tools differ from their pins.
func Diff(changes []pin.Change) string {
	var diffs []string
	for _, change := range changes {
		trusted, name := "", redact.OneLine(change.Name)
		if change.Trusted != nil {
			trusted = legible(change.Trusted) + "\n"
		}
		diffs = append(diffs, udiff.Unified(name+" (pinned)", name+" (now)", trusted, legible(change.Offered)+"\n"))
	}
	return strings.Join(diffs, "\n")
}

// legible returns JSON as a person should judge it: indented, with letters as
// letters however they were escaped, and with invisible characters spelled out.
func legible(v wire.Value) string {
	options := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	if indentSteps(v, options) <= max(4*len(v), 64<<10) {
		options = append(options, jsontext.WithIndent("  "))
	}
	formatted, _ := jsontext.AppendFormat(nil, v, options...) // a Value is valid
	return redact.Escape(string(formatted), func(r rune) bool {
		invisible := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		return r != '\n' && (invisible || !unicode.IsPrint(r))
	})
}

// indentSteps estimates how many steps of indentation v would take in all. That can be its depth times its length.
func indentSteps(v wire.Value, options []jsontext.Options) (steps int) {
	tokens := jsontext.NewDecoder(bytes.NewReader(v), options...)
	for {
		if _, err := tokens.ReadToken(); err != nil {
			return steps
		}
		steps += tokens.StackDepth()
	}
}
