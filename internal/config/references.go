package config

import (
	"fmt"
	"strings"

	"patchbay/internal/config/secrets"
	"patchbay/internal/lazy"
	"patchbay/internal/state"
)

// A referenceMode is what an expander does with a reference to a secret.
type referenceMode int

const (
	refuseReferences referenceMode = iota // there is no launch that could fetch it
	deferReferences                       // a placeholder stands for it until the launch
	fetchReferences
)

// placeholderMark is on both sides of a placeholder. No config, variable, envFile or secret can hold it.
const placeholderMark = "\x00"

func hasPlaceholder(text string) bool { return strings.Contains(text, placeholderMark) }

// placeholder returns what stands for a value until the launch. It is the same for the same description.
func (x *expander) placeholder(description ...string) string {
	x.deferred = true
	return placeholderMark + state.Digest(fmt.Sprintf("%q", description)) + placeholderMark
}

// missing stands for a reference that has no value. Its own text would be taken for a secret,
// and be masked in the message that names it.
func (x *expander) missing() string { return x.placeholder() }

// fillReference is fill for a reference to a secret.
func (x *expander) fillReference(p piece) (value string, ok bool) {
	if x.references == refuseReferences {
		x.failf("%s cannot be used here, since secrets are fetched only to launch a server; "+
			"use an environment variable in its place", p.text)
		return p.text, false
	}
	reference, complete := x.reference(p)
	switch {
	case !complete:
		return x.missing(), false
	case x.references == fetchReferences:
		return x.fetch(p, reference)
	case !p.hasFallback:
		return x.placeholder(referenceKey(reference)), true
	}
	// A variable that the fallback lacks matters only if the fetch fails.
	// So a copy of x expands it, and the copy's problems are dropped.
	trial := *x
	fallback, _ := trial.joinPath(p.fallback)
	x.consulted = trial.consulted
	return x.placeholder(referenceKey(reference), fallback), true
}

// reference expands the variables within a reference.
func (x *expander) reference(p piece) (r secrets.Reference, complete bool) {
	r.Kind, complete = p.kind, true
	var text string
	switch p.kind {
	case secrets.Command:
		r.Dir = x.base()
		for _, part := range p.argument {
			value, ok := x.fill(part)
			r.Parts = append(r.Parts, secrets.Part{Text: value, IsValue: !part.isPlain()})
			text += value
			complete = complete && ok
			if part.isPlain() {
				x.consultShellVariables(value)
			}
		}
	case secrets.File:
		text, complete = x.joinPath(p.argument)
		r.Parts = []secrets.Part{{Text: x.anchor(strings.TrimSpace(text))}}
	case secrets.Keyring:
		text, complete = x.join(p.argument)
		r.Parts = []secrets.Part{{Text: strings.TrimSpace(text)}}
	}
	if strings.TrimSpace(text) == "" {
		x.failf("%s names nothing", p.text)
		return r, false
	}
	return r, complete
}

// shellVariable matches what a shell expands by itself.
var shellVariable = lazy.Regexp(`\$\{?([A-Za-z_]\w*)|%([A-Za-z_]\w*)%`)

// consultShellVariables notes the variables that a command names, so that windows that differ in one share no secret.
func (x *expander) consultShellVariables(command string) {
	for _, m := range shellVariable().FindAllStringSubmatch(command, -1) {
		x.consulted = append(x.consulted, m[1]+m[2])
	}
}

// referenceKey is equal for references that fetch the same.
func referenceKey(r secrets.Reference) string {
	words := []string{string(r.Kind), r.Dir}
	for _, part := range r.Parts {
		words = append(words, fmt.Sprint(part.IsValue), part.Text)
	}
	return fmt.Sprintf("%q", words)
}

// substitutions returns the variables and references of a template, as they are written.
func substitutions(text string) (written []string) {
	pieces, _ := splitTemplate(text)
	for _, p := range pieces {
		if !p.isPlain() {
			written = append(written, p.text)
		}
	}
	return written
}

// References returns the references to secrets in a template, as they are written, wherever they are nested.
func References(text string) (written []string) {
	var visit func([]piece)
	visit = func(pieces []piece) {
		for _, p := range pieces {
			if p.kind != "" {
				written = append(written, p.text)
			}
			visit(p.argument)
			visit(p.fallback)
		}
	}
	pieces, _ := splitTemplate(text)
	visit(pieces)
	return written
}

// Reference writes a reference to exactly this path, command or name. It reports false if none can be written,
// as for a command with a brace or a quote that has no partner.
func Reference(kind secrets.Kind, argument string) (written string, ok bool) {
	written = "${" + string(kind) + ":" + Literal(argument) + "}"
	pieces, err := splitTemplate(written)
	if err != nil || len(pieces) != 1 || len(pieces[0].argument) != 1 {
		return "", false
	}
	return written, pieces[0].argument[0].text == argument
}
