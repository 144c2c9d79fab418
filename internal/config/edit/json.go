package edit

import (
	"cmp"
	"strings"

	"github.com/tailscale/hujson"

	"patchbay/internal/config/textfile"
)

// JSON is JSON with comments and trailing commas.
var JSON Syntax = jsonSyntax{}

type jsonSyntax struct{}

var jsonStyle = style{quote, quote, ": "}

func (jsonSyntax) parse(text string) (*Node, *textfile.Error) {
	value, fault := textfile.ParseJSON(text)
	if fault == nil {
		return jsonNode(text, value), nil
	}
	if _, still := textfile.ParseJSON(text + "\n{}"); still == nil {
		return Object(), nil // there is nothing but comments
	}
	return nil, fault
}

func jsonNode(text string, value hujson.Value) *Node {
	n := &Node{start: value.StartOffset, value: value.StartOffset, end: value.EndOffset}
	if after := n.end + len(value.AfterExtra); after < len(text) && text[after] == ',' {
		n.comma = after
	}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.Kind = Map
		for _, member := range v.Members {
			item := jsonNode(text, member.Value)
			item.Key, item.start = member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset
			n.Items = append(n.Items, item)
		}
	case *hujson.Array:
		n.Kind = List
		for _, element := range v.Elements {
			n.Items = append(n.Items, jsonNode(text, element))
		}
	case hujson.Literal:
		if v.Kind() == '"' {
			n.Kind, n.Text = Text, v.String()
		} else if v.Kind() != 'n' {
			n.Kind, n.Text = Literal, v.String()
		}
	}
	return n
}

func (jsonSyntax) add(d *Document, table Table, entry *Node, source string) string {
	text := d.text
	w := jsonWriter{step: "  ", entry: entry, source: source}
	if len(d.Root.Items) > 0 {
		w.step = cmp.Or(indentAt(text, d.Root.Items[0].start), w.step)
	}
	parent, member := d.Root.Get(table...), entry
	if parent == nil {
		parent, member = d.Root, table.holding(entry)
	}
	if parent.end == 0 { // the file has no value yet
		return terminated(text) + "{\n" + w.step + w.block(member, w.step) + "\n}\n"
	}
	if parent.Kind == Null {
		text = text[:parent.value] + "{}" + text[parent.end:]
		parent = &Node{end: parent.value + len("{}")}
	}
	return w.appendMember(text, parent, member)
}

// A jsonWriter writes a new entry in the layout of the file around it.
type jsonWriter struct {
	step   string // one level of indentation
	entry  *Node
	source string // if it is not empty, the entry is written as this
}

// block writes a member, with a line for each member inside it. The first line is not indented.
func (w jsonWriter) block(n *Node, indent string) string {
	switch {
	case n == w.entry && w.source != "":
		return w.source
	case len(n.Members()) == 0:
		return jsonStyle.member(n)
	}
	inner := indent + w.step
	members := join(n.Items, ",\n", func(item *Node) string { return inner + w.block(item, inner) })
	return quote(n.Key) + ": {\n" + members + "\n" + indent + "}"
}

// appendMember returns text with a member added at the end of the object parent.
func (w jsonWriter) appendMember(text string, parent, member *Node) string {
	brace := parent.end - 1
	line := lineStart(text, brace)
	braceStartsLine := isBlank(text[line:brace])
	if len(parent.Items) == 0 {
		head := text[:brace] + "\n"
		if braceStartsLine {
			head = text[:line]
		}
		outer := indentAt(text, brace)
		return head + outer + w.step + w.block(member, outer+w.step) + "\n" + outer + text[brace:]
	}
	last := parent.Items[len(parent.Items)-1]
	if !braceStartsLine {
		return text[:last.end] + ", " + jsonStyle.member(member) + text[last.end:]
	}
	indent := indentAt(text, last.start)
	written := indent + w.block(member, indent)
	if last.comma > 0 { // the file uses trailing commas
		return text[:line] + written + ",\n" + text[line:]
	}
	return text[:last.end] + "," + text[last.end:line] + written + "\n" + text[line:]
}

func (jsonSyntax) remove(d *Document, table Table, entry *Node) (rest, source string) {
	head, tail := d.text[:entry.start], d.text[entry.end:]
	siblings := d.Root.Get(table...).Items
	if before, ok := cutComma(head); ok && entry.comma == 0 {
		return before + tail, d.text[entry.start:entry.end]
	}
	if entry.comma > 0 {
		tail = d.text[entry.end:entry.comma] + d.text[entry.comma+1:]
	} else if len(siblings) > 1 {
		comma := siblings[len(siblings)-2].comma
		head = head[:comma] + head[comma+1:]
	}
	tail = strings.TrimLeft(tail, " \t")
	if from, to := lineStart(head, len(head)), lineEnd(tail, 0); isBlank(head[from:]) && isBlank(tail[:to]) {
		head, tail = head[:from], tail[to:]
	}
	return head + tail, d.text[entry.start:entry.end]
}
