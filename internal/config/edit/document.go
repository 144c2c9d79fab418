// Package edit adds and removes the entries of a table in a YAML, JSON
// or TOML file, and leaves every other line as it is. Each edit is parsed again,
// and is refused unless the result means exactly what was asked for.
package edit

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"patchbay/internal/config/textfile"
)

// A Syntax parses a text and splices entries into and out of it.
type Syntax interface {
	parse(text string) (*Node, *textfile.Error)
	// add writes entry, or source if that is not empty, at the end of a table.
	add(d *Document, table Table, entry *Node, source string) string
	// remove returns the text without entry, and a source for add.
	remove(d *Document, table Table, entry *Node) (rest, source string)
}

// A Table is the keys that lead to a mapping. With none it is the whole file.
// An edit can create a table only at the top level.
type Table []string

func (t Table) holding(entry *Node) *Node {
	return &Node{Key: t[len(t)-1], Kind: Map, Items: []*Node{entry}}
}

// removedFrom returns the mapping n without the table.
func (t Table) removedFrom(n *Node) *Node {
	switch len(t) {
	case 0:
		return Object()
	case 1:
		return n.With(t[0], nil)
	}
	return n.With(t[0], t[1:].removedFrom(n.Get(t[0])))
}

// A Document is a file with the edits that have not been saved yet. A copy of
// it can be edited on its own.
type Document struct {
	Path string
	Root *Node

	syntax Syntax
	text   string
	file   file
}

// Add appends an entry to a table, which it creates if need be.
func (d *Document) Add(table Table, name string, value *Node) error {
	return d.add(table, value.named(name), "")
}

// Copy appends an entry of another document, as it is written there.
func (d *Document) Copy(from *Document, table Table, name string) error {
	entry := from.Root.Get(table...).Get(name)
	if entry == nil {
		return fmt.Errorf("%s has no entry %q", from.Path, name)
	}
	_, source := from.syntax.remove(from, table, entry)
	return d.add(table, entry, source)
}

func (d *Document) add(table Table, entry *Node, source string) error {
	if err := d.CheckTable(table); err != nil {
		return err
	}
	text := d.syntax.add(d, table, entry, source)
	if !d.acceptText(text, table, d.Root.Get(table...).With(entry.Key, entry)) {
		return d.refuse("add", entry.Key)
	}
	return nil
}

// Remove deletes an entry, if it is there. The comments around it stay.
func (d *Document) Remove(table Table, name string) error {
	entry := d.Root.Get(table...).Get(name)
	if entry == nil {
		return nil
	}
	rest, _ := d.syntax.remove(d, table, entry)
	if !d.acceptText(rest, table, d.Root.Get(table...).With(name, nil)) {
		return d.refuse("remove", name)
	}
	return nil
}

func (d *Document) refuse(verb, name string) error {
	return fmt.Errorf("%s: cannot %s %q without changing something else; edit the file by hand", d.Path, verb, name)
}

// acceptText replaces the document's text, but only if its table holds exactly the entries and all else means the same.
func (d *Document) acceptText(text string, table Table, entries *Node) bool {
	root, fault := d.syntax.parse(text)
	if fault != nil || !sameMembers(root.Get(table...), entries) {
		return false
	}
	if !table.removedFrom(root).Equal(table.removedFrom(d.Root)) {
		return false
	}
	d.text, d.Root = text, root
	return true
}

// sameMembers takes a table that is absent or null for an empty one.
func sameMembers(a, b *Node) bool {
	return (&Node{Kind: Map, Items: a.Members()}).Equal(&Node{Kind: Map, Items: b.Members()})
}

// CheckTable reports a table that is no mapping, or whose entries are ambiguous.
func (d *Document) CheckTable(path Table) error {
	table := d.Root
	for _, name := range path {
		parent := table
		table = parent.Get(name)
		if table == nil {
			return nil
		}
		if table.Kind != Map && table.Kind != Null {
			return d.faultAt(table, "%s must be a mapping of names to servers", name)
		}
		if parent.With(name, nil).Get(name) != nil {
			return d.faultAt(table, "duplicate key %q; merge the two", name)
		}
	}
	seen := map[string]bool{}
	for _, entry := range table.Items {
		if seen[entry.Key] {
			return d.faultAt(entry, "duplicate server %q; keep one", entry.Key)
		}
		seen[entry.Key] = true
	}
	return nil
}

func (d *Document) faultAt(n *Node, format string, args ...any) error {
	return &textfile.Error{Path: d.Path, Line: textfile.LineAt(d.text, n.start), Err: fmt.Errorf(format, args...)}
}

// A Patch is the difference between a file and its edited text.
type Patch []udiff.Edit

// Patch returns the unsaved edits.
func (d *Document) Patch() Patch { return udiff.Lines(d.file.text, d.text) }

// Revert reverses a patch that was once applied to the document before. It puts
// entries back where they stood, which Copy cannot. It does nothing unless that
// merges with the later changes and table comes to hold just the entries.
func (d *Document) Revert(before *Document, patch Patch, table Table, entries *Node) bool {
	after, err := udiff.Apply(before.text, patch)
	if err != nil {
		return false
	}
	edits, ok := udiff.Merge(udiff.Lines(after, before.text), udiff.Lines(after, d.text))
	merged, err := udiff.Apply(after, edits)
	return ok && err == nil && d.acceptText(merged, table, entries)
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns the offset of the next line, or the end of the text.
func lineEnd(text string, offset int) int {
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(text)
}

// indentAt returns the blanks that start the line at offset.
func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// cutComma removes the comma and the spaces that end text. It is for the last entry of a table on one line.
func cutComma(text string) (before string, found bool) {
	before, found = strings.CutSuffix(strings.TrimRight(text, " "), ",")
	return before, found && !isBlank(before[lineStart(before, len(before)):])
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// terminated returns text with its last line ended.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
