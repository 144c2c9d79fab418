package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"patchbay/internal/config/textfile"
)

// A parser walks the nodes of one file and collects every fault, so that one
// run shows them all. Faults are sets because anchors and defaults are shared.
type parser struct {
	path     string
	faults   map[note]bool
	warnings map[note]bool
	mappings map[*yaml.Node][]entry
	// jsonBytes is about how much has been turned into JSON, which aliases can make far more than the file.
	jsonBytes int
}

type note struct {
	line int
	text string
}

// An entry is one key of a mapping, with its value.
type entry struct {
	name  string
	line  int
	value *yaml.Node
}

// A value stores a node in the variable that it was made for. Its error names
// no key and no line, which the parser adds, and never quotes text that could
// be a secret.
type value interface {
	read(p *parser, n *yaml.Node) error
}

type valueFunc func(p *parser, n *yaml.Node) error

func (f valueFunc) read(p *parser, n *yaml.Node) error { return f(p, n) }

func newParser(path string) *parser {
	return &parser{path: path, faults: map[note]bool{}, warnings: map[note]bool{}, mappings: map[*yaml.Node][]entry{}}
}

func (p *parser) failf(line int, format string, args ...any) {
	p.faults[note{line, fmt.Sprintf(format, args...)}] = true
}

func (p *parser) failDuplicate(name string, line, first int) {
	p.failf(line, "duplicate key %s, first on line %d", quoteKey(name), first)
}

func (p *parser) warnf(line int, format string, args ...any) {
	p.warnings[note{line, fmt.Sprintf(format, args...)}] = true
}

func (p *parser) err() error { return errors.Join(p.located(p.faults)...) }

func (p *parser) warningLines() []string {
	var lines []string
	for _, warning := range p.located(p.warnings) {
		lines = append(lines, warning.Error())
	}
	return lines
}

func (p *parser) located(notes map[note]bool) []error {
	byLine := func(a, b note) int { return cmp.Or(a.line-b.line, strings.Compare(a.text, b.text)) }
	var errs []error
	for _, n := range slices.SortedFunc(maps.Keys(notes), byLine) {
		errs = append(errs, &textfile.Error{Path: p.path, Line: n.line, Err: errors.New(n.text)})
	}
	return errs
}

// read stores n in v, and records a failure under label.
func (p *parser) read(label string, n *yaml.Node, v value) {
	if err := v.read(p, unalias(n)); err != nil {
		p.failf(n.Line, "%s: %v", cmp.Or(label, "the file"), err)
	}
}

// entries returns the keys of a mapping in file order, with merge keys
// resolved. A null is an empty mapping.
func (p *parser) entries(n *yaml.Node) ([]entry, error) {
	if isNull(n) {
		return nil, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, errors.New(`must be a mapping of "key: value" pairs`)
	}
	// Remembering each mapping bounds the work on anchors that merge each other.
	if known, ok := p.mappings[n]; ok {
		return known, nil
	}
	p.mappings[n] = nil

	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := unalias(pair[0]).Value
		if first, ok := lines[name]; ok {
			p.failDuplicate(name, pair[0].Line, first)
			continue
		}
		lines[name] = pair[0].Line
	}
	var all []entry
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].ShortTag() != "!!merge" {
			all = append(all, entry{unalias(pair[0]).Value, pair[0].Line, pair[1]})
			continue
		}
		for _, e := range p.merged(pair[1]) {
			if _, overridden := lines[e.name]; !overridden {
				lines[e.name] = e.line
				all = append(all, e)
			}
		}
	}
	p.mappings[n] = all
	return all, nil
}

// merged returns the entries that the value of a merge key brings in.
func (p *parser) merged(n *yaml.Node) []entry {
	sources := []*yaml.Node{n}
	if list := unalias(n); list.Kind == yaml.SequenceNode {
		sources = list.Content
	}
	var all []entry
	for _, source := range sources {
		entries, err := p.entries(unalias(source))
		if err != nil {
			p.failf(source.Line, "<<: %v", err)
		}
		all = append(all, entries...)
	}
	return all
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// quoteKey quotes a key for a message. A slip such as {TOKEN=abc} makes a value
// part of the key, so everything after a separator is left out.
func quoteKey(name string) string {
	if i := strings.IndexAny(name, "=: "); i >= 0 {
		name = name[:i+1] + "..."
	}
	return fmt.Sprintf("%q", name)
}
