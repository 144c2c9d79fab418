package edit

import (
	"strings"

	"patchbay/internal/lazy"
)

// shortScalar matches a word or an alias, quoted or not, as JSON and YAML write one.
var shortScalar = lazy.Regexp(`^("[^"\n]*"|'[^'\n]*'|[^\s,}\]]+)`)

// SetLiteral gives an entry a number or a boolean. One that is there already keeps its place and its comments.
func (d *Document) SetLiteral(table Table, name, literal string) error {
	if d.Root.Get(table...).Get(name) == nil {
		return d.Add(table, name, Bare(literal))
	}
	return d.replace(table, name, literal, Bare(literal))
}

// MergeAlias rewrites an entry that is a YAML alias as a mapping that merges it, so that it can take keys of its own.
// It leaves any other entry alone.
func (d *Document) MergeAlias(table Table, name string) error {
	entry := d.Root.Get(table...).Get(name)
	if entry == nil || entry.Kind != Literal || !strings.HasPrefix(entry.Text, "*") {
		return nil
	}
	return d.replace(table, name, "{<<: "+entry.Text+"}", Object().With("<<", Bare(entry.Text)))
}

// replace writes source, which must mean value, over the scalar of an entry.
func (d *Document) replace(table Table, name, source string, value *Node) error {
	parent := d.Root.Get(table...)
	start := parent.Get(name).value
	end := start + len(shortScalar().FindString(d.text[start:]))
	if start == end && strings.HasSuffix(d.text[:start], ":") { // a YAML key with no value
		source = " " + source
	}
	anchored := strings.HasPrefix(d.text[start:], "&") // its aliases would change with it
	if anchored || !d.acceptText(d.text[:start]+source+d.text[end:], table, parent.With(name, value)) {
		return d.refuse("change", name)
	}
	return nil
}
