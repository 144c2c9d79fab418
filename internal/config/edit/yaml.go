package edit

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"patchbay/internal/config"
	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
)

// YAML is YAML. Aliases are kept as they are written, and are not followed.
var YAML Syntax = yamlSyntax{}

type yamlSyntax struct{}

var (
	yamlStyle = style{plain, plain, ": "}
	plainText = lazy.Regexp(`^(-{0,2}[A-Za-z/]|[.~]/|\d+m?s$)[\w./@=+-]*$`)
	// emptyTable matches the ways to write a table without entries.
	emptyTable = lazy.Regexp(`^(\{\s*\}|~|null|Null|NULL)?`)
)

// plain quotes text unless YAML is sure to read it as text.
func plain(text string) string {
	if plainText().MatchString(text) && !slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text)) {
		return text
	}
	return quote(text)
}

func (yamlSyntax) parse(text string) (*Node, *textfile.Error) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		// The library's line is often wrong, and its message may quote a secret.
		_, err := config.Parse("", []byte(text))
		fault, _ := err.(*textfile.Error) //nolint:errorlint // a syntax error is never wrapped
		return nil, cmp.Or(fault, textfile.Errorf(0, "invalid YAML"))
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return Object(), nil
	}
	lines := []int{0}
	for line := range strings.Lines(text) {
		lines = append(lines, lines[len(lines)-1]+len(line))
	}
	// Columns count characters.
	offset := func(n *yaml.Node) int {
		start, column := lines[min(n.Line, len(lines))-1], 0
		for i := range text[start:] {
			column++
			if column == n.Column {
				return start + i + anchorLength(n, text[start+i:])
			}
		}
		return len(text)
	}
	return yamlNode(document.Content[0], offset), nil
}

// anchorLength returns the length of the anchor, and its spaces, before a value in flow style.
// The library gives the anchor's position as the value's.
func anchorLength(n *yaml.Node, text string) int {
	rest, anchored := strings.CutPrefix(text, "&"+n.Anchor+" ")
	if !anchored || n.Style != yaml.FlowStyle {
		return 0
	}
	return len(text) - len(strings.TrimLeft(rest, " "))
}

func yamlNode(from *yaml.Node, offset func(*yaml.Node) int) *Node {
	n := &Node{value: offset(from)}
	switch {
	case from.Kind == yaml.MappingNode:
		n.Kind = Map
		for pair := range slices.Chunk(from.Content, 2) {
			item := yamlNode(pair[1], offset)
			item.Key, item.start = pair[0].Value, offset(pair[0])
			n.Items = append(n.Items, item)
		}
	case from.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range from.Content {
			n.Items = append(n.Items, yamlNode(item, offset))
		}
	case from.Kind == yaml.AliasNode:
		n.Kind, n.Text = Literal, "*"+from.Value
	case from.ShortTag() == "!!str":
		n.Kind, n.Text = Text, from.Value
	case from.ShortTag() != "!!null":
		n.Kind, n.Text = Literal, from.Value
	}
	return n
}

func (yamlSyntax) add(d *Document, table Table, entry *Node, _ string) string {
	text, parent := d.text, d.Root.Get(table...)
	if parent == nil {
		parent, entry = d.Root, table.holding(entry)
	}
	if isFlow(text, parent) && (len(parent.Items) > 0 || isFlow(text, d.Root)) {
		return appendToFlow(text, parent, entry)
	}
	if parent == d.Root {
		return terminated(text) + yamlBlock(entry, "", "  ")
	}
	outer := indentAt(text, parent.start)
	if len(parent.Items) == 0 {
		text = strings.TrimRight(text[:parent.value], " ") + emptyTable().ReplaceAllString(text[parent.value:], "")
		at := lineEnd(text, parent.start)
		return terminated(text[:at]) + yamlBlock(entry, outer+"  ", "  ") + text[at:]
	}
	last := parent.Items[len(parent.Items)-1]
	indent := indentAt(text, last.start)
	step := cmp.Or(strings.TrimPrefix(indent, outer), "  ")
	at := blockEnd(d, last)
	return terminated(text[:at]) + yamlBlock(entry, indent, step) + text[at:]
}

// appendToFlow returns text with an entry added before the closing brace of parent.
func appendToFlow(text string, parent, entry *Node) string {
	brace := closingBrace(text, parent)
	at := len(strings.TrimRight(text[:brace], " \t\r\n"))
	if strings.Contains(text[max(parent.value, lineStart(text, at)):at], " #") {
		at = brace // the last line with text ends in a comment
	}
	comma := ", "
	if len(parent.Items) == 0 || text[at-1] == ',' {
		comma = " "
	}
	return text[:at] + comma + yamlStyle.member(entry) + text[at:]
}

func yamlBlock(n *Node, indent, step string) string {
	switch {
	case len(n.Members()) > 0:
		members := join(n.Items, "", func(item *Node) string { return yamlBlock(item, indent+step, step) })
		return indent + plain(n.Key) + ":\n" + members
	case n.Comment != "":
		return indent + yamlStyle.member(n) + " # " + n.Comment + "\n"
	}
	return indent + yamlStyle.member(n) + "\n"
}

func (yamlSyntax) remove(d *Document, table Table, entry *Node) (rest, source string) {
	text, parent := d.text, d.Root.Get(table...)
	if !isFlow(text, parent) {
		return text[:lineStart(text, entry.start)] + text[blockEnd(d, entry):], ""
	}
	end := closingBrace(text, parent)
	if i := slices.Index(parent.Items, entry); i+1 < len(parent.Items) {
		end = parent.Items[i+1].start
	} else if head, ok := cutComma(text[:entry.start]); ok && !strings.Contains(text[entry.start:end], "\n") {
		return head + text[len(strings.TrimRight(text[:end], " ")):], ""
	}
	// A comment on a line of its own belongs to what follows it.
	line := lineStart(text, end)
	for line > entry.start && holdsNoData(text[line:end]) {
		end = line + len(indentAt(text, line))
		line = lineStart(text, line-1)
	}
	return text[:entry.start] + text[end:], ""
}

func isFlow(text string, n *Node) bool {
	return n.Kind == Map && strings.HasPrefix(text[n.value:], "{")
}

// closingBrace finds the end of a mapping in flow style, which the library does not report.
func closingBrace(text string, n *Node) int {
	text = strings.ReplaceAll(text, "*", "_") // an alias would not parse apart from its anchor
	for i := n.value; i < len(text); i++ {
		if text[i] == '}' && yaml.Unmarshal([]byte(text[n.value:i+1]), new(yaml.Node)) == nil {
			return i
		}
	}
	return len(text)
}

// blockEnd returns where an entry of a table ends: before the next key, and
// before the blank lines and comments that lead up to it.
func blockEnd(d *Document, entry *Node) int {
	text, end, lastInside := d.text, len(d.text), entry.start
	entry.Walk(func(n *Node) { lastInside = max(lastInside, n.start) })
	d.Root.Walk(func(n *Node) {
		if n.start > lastInside {
			end = min(end, lineStart(text, n.start))
		}
	})
	for end > entry.start {
		start := lineStart(text, end-1)
		inside := len(indentAt(text, start)) > len(indentAt(text, entry.start))
		if line := text[start:end]; !isBlank(line) && (inside || !holdsNoData(line)) {
			break
		}
		end = start
	}
	return end
}

// holdsNoData reports whether a line is blank, a comment or a document marker.
func holdsNoData(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line == "---" || line == "..."
}
