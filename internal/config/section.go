package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"patchbay/internal/lazy"
)

// A section is the table of the keys that one mapping may hold. It is itself a
// value, so sections nest.
type section []key

type key struct {
	names []string // patchbay's own name, then those that other clients use
	value value
	// lenient makes a near miss of the key a warning, and not an error.
	lenient bool
}

// named makes a key from names that are separated by spaces.
func named(names string, v value) key { return key{names: strings.Fields(names), value: v} }

// addedLater marks a key that an earlier release did not have.
// A config with a near miss of it loaded then, and so must still load.
func (k key) addedLater() key {
	k.lenient = true
	return k
}

// orDefault makes a bad value a warning. It is for a key that an earlier release ignored, and whose default is safe.
func (k key) orDefault() key {
	k.value = orWarning(k.names[0], k.value)
	return k
}

// ignored is the value of keys that matter only to another client. They pass in
// silence unless there is advice to give.
type ignored struct{ advice string }

func (v ignored) read(p *parser, n *yaml.Node) error {
	if v.advice != "" {
		p.warnf(n.Line, "%s", v.advice)
	}
	return nil
}

// oneText is the value of a key that was added later and takes a text. Other programs keep lists and mappings under
// such names, and a config with one must go on loading.
type oneText struct{ value }

func (v oneText) read(p *parser, n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode {
		p.warnf(n.Line, "a list or mapping here is another program's setting, and is ignored")
		return nil
	}
	return v.value.read(p, n)
}

// additive marks a value that gathers what every one of its names gives.
type additive struct{ value }

func (s section) read(p *parser, n *yaml.Node) error {
	entries, err := p.entries(n)
	seen := map[int]entry{}
	for _, e := range entries {
		i := slices.IndexFunc(s, func(k key) bool { return slices.Contains(k.names, e.name) })
		if i < 0 {
			s.reportUnknown(p, e)
			continue
		}
		if first, ok := seen[i]; ok && s[i].conflicts(first, e) {
			p.failf(e.line, "%q means the same as %q on line %d; keep one", e.name, first.name, first.line)
		}
		seen[i] = e
		p.read(e.name, e.value, s[i].value)
	}
	return err
}

// A strict section takes no unknown key, because ignoring one could grant access.
type strict struct{ section }

func (s strict) read(p *parser, n *yaml.Node) error {
	entries, _ := p.entries(n)
	for _, e := range entries {
		if s.nearest(e.name) == "" && !strings.HasPrefix(e.name, "x-") {
			p.failf(e.line, "unknown key %s", quoteKey(e.name))
		}
	}
	return s.section.read(p, n)
}

// conflicts reports whether b, under another of k's names, would undo a.
func (k key) conflicts(a, b entry) bool {
	switch k.value.(type) {
	case ignored, additive:
		return false
	}
	return a.name != b.name && (a.value.Kind != yaml.ScalarNode || a.value.Value != b.value.Value)
}

// reportUnknown refuses a likely typo, since a misspelt block would expose the
// tools that it was meant to hide. Keys that start with x- are for anchors.
func (s section) reportUnknown(p *parser, e entry) {
	if strings.HasPrefix(e.name, "x-") {
		return
	}
	if slices.Contains([]string{"sandboxed", "sandboxing"}, fold(e.name)) && s.nearest("sandbox") != "" {
		p.failf(e.line, `unknown key %s; did you mean "sandbox"?`, quoteKey(e.name))
		return
	}
	established := slices.DeleteFunc(slices.Clone(s), func(k key) bool { return k.lenient })
	if meant := established.nearest(e.name); meant != "" {
		p.failf(e.line, "unknown key %s; did you mean %q?", quoteKey(e.name), meant)
	} else if meant := s.nearest(e.name); meant != "" {
		p.warnf(e.line, "unknown key %s is ignored; did you mean %q?", quoteKey(e.name), meant)
	} else {
		p.warnf(e.line, "unknown key %s is ignored", quoteKey(e.name))
	}
}

// nearest returns the key that name is a near miss of, or "". One typo is a near
// miss, and so are two in a long name.
func (s section) nearest(name string) string {
	const longName = 8
	typed := fold(name)
	meant, fewest := "", 3
	for _, k := range s {
		if _, foreign := k.value.(ignored); foreign {
			continue
		}
		for _, known := range k.names {
			n := countTypos(typed, fold(known))
			if n < fewest && (n <= 1 || len(known) >= longName) {
				meant, fewest = known, n
			}
		}
	}
	return meant
}

// countTypos is the edit distance, with two swapped letters counted as one typo.
func countTypos(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(strings.SplitSeq(a, "")), slices.Sorted(strings.SplitSeq(b, ""))) {
		return 1
	}
	return distance
}

var separators = lazy.Regexp(`([a-z])[-_ ]+`)

// fold makes camelCase, snake_case and kebab-case spellings equal.
func fold(word string) string {
	return separators().ReplaceAllString(strings.ToLower(strings.TrimSpace(word)), "$1")
}
