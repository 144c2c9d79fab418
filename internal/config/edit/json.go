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
	text, step := d.text, "  "
	if len(d.Root.Items) > 0 {
		step = cmp.Or(indentAt(text, d.Root.Items[0].start), step)
	}
	var block func(n *Node, indent string) string
	block = func(n *Node, indent string) string {
		switch {
		case n == entry && source != "":
			return source
		case len(n.Members()) == 0:
			return jsonStyle.member(n)
		}
		members := join(n.Items, ",\n", func(item *Node) string { return indent + step + block(item, indent+step) })
		return quote(n.Key) + ": {\n" + members + "\n" + indent + "}"
	}

	parent, member := d.Root.Get(table...), entry
	if parent == nil {
		parent, member = d.Root, table.holding(entry)
	}
	if parent.end == 0 {
		return terminated(text) + "{\n" + step + block(member, step) + "\n}\n"
	}
	if parent.Kind == Null {
		text = text[:parent.value] + "{}" + text[parent.end:]
		parent = &Node{end: parent.value + len("{}")}
	}
	brace := parent.end - 1
	outer, line := indentAt(text, brace), lineStart(text, brace)
	ownLine := isBlank(text[line:brace])
	if len(parent.Items) == 0 {
		head := text[:brace] + "\n"
		if ownLine {
			head = text[:line]
		}
		return head + outer + step + block(member, outer+step) + "\n" + outer + text[brace:]
	}
	last := parent.Items[len(parent.Items)-1]
	if !ownLine {
		return text[:last.end] + ", " + jsonStyle.member(member) + text[last.end:]
	}
	indent := indentAt(text, last.start)
	if last.comma > 0 {
		return text[:line] + indent + block(member, indent) + ",\n" + text[line:]
	}
	return text[:last.end] + "," + text[last.end:line] + indent + block(member, indent) + "\n" + text[line:]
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
