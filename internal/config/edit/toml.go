package edit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
)

// TOML is TOML. New entries go at the end of the file, the one place where a
// header cannot capture the keys of another table.
var TOML Syntax = tomlSyntax{}

type tomlSyntax struct{}

var (
	tomlStyle = style{tomlKey, quote, " = "}
	bareKey   = lazy.Regexp(`^[\w-]+$`)
)

func tomlKey(key string) string {
	if bareKey().MatchString(key) {
		return key
	}
	return quote(key)
}

func (tomlSyntax) parse(text string) (*Node, *textfile.Error) {
	var values map[string]any
	if err := toml.Unmarshal([]byte(text), &values); err != nil {
		line := 0
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, textfile.Errorf(line, "invalid TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	// Decoding loses the order of keys, and the statements bring it back.
	root := tomlNode(values)
	for _, s := range slices.Backward(statements(text)) {
		for n, path := root, s.path; len(path) > 0 && n.Get(path[0]) != nil; path = path[1:] {
			n = n.Get(path[0])
			n.start = s.start
		}
	}
	root.Walk(func(n *Node) { slices.SortStableFunc(n.Members(), func(a, b *Node) int { return a.start - b.start }) })
	return root, nil
}

func tomlNode(value any) *Node {
	switch v := value.(type) {
	case string:
		return String(v)
	case []any:
		list := &Node{Kind: List}
		for _, item := range v {
			list.Items = append(list.Items, tomlNode(item))
		}
		return list
	case map[string]any:
		table := Object()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			table.Items = append(table.Items, tomlNode(v[key]).named(key))
		}
		return table
	}
	return Bare(fmt.Sprint(value))
}

// A statement is the lines of a header, or of a key with its value.
type statement struct {
	path       []string
	header     bool
	start, end int
}

func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		expression := parser.Expression()
		s := statement{header: expression.Kind != unstable.KeyValue}
		span := expression.Raw
		if !s.header {
			s.path = slices.Clone(table)
		}
		for keys := expression.Key(); keys.Next(); {
			s.path = append(s.path, string(keys.Node().Data))
			if s.header {
				table, span = s.path, keys.Node().Raw
			}
		}
		s.start, s.end = lineStart(text, int(span.Offset)), lineEnd(text, int(span.Offset+span.Length))
		all = append(all, s)
	}
	return all
}

func (tomlSyntax) add(d *Document, table Table, entry *Node, source string) string {
	text := terminated(d.text)
	if text != "" && !strings.HasSuffix(text, "\n\n") {
		text += "\n"
	}
	if source == "" {
		header := "[" + tomlPath(append(slices.Clip(table), entry.Key)) + "]\n"
		source = header + join(entry.Items, "\n", tomlStyle.member)
	}
	return text + terminated(source)
}

func (tomlSyntax) remove(d *Document, table Table, entry *Node) (rest, source string) {
	// A run is neighbouring statements of the entry, with the comments between them.
	var runs []statement
	within := false
	for _, s := range statements(d.text) {
		own := len(s.path) > len(table) && slices.Equal(s.path[:len(table)], table) && s.path[len(table)] == entry.Key
		if own && within {
			runs[len(runs)-1].end = s.end
		} else if own {
			runs = append(runs, s)
		}
		within = own
	}
	rest = d.text
	for _, run := range slices.Backward(runs) {
		head, tail := rest[:run.start], rest[run.end:]
		if strings.HasSuffix(head, "\n\n") && (tail == "" || tail[0] == '\n') {
			head = head[:len(head)-1]
		}
		rest = head + tail
		source = terminated(d.text[run.start:run.end]) + source
	}
	if len(runs) == 0 || !runs[0].header {
		source = "" // its keys would mean something else under another header
	}
	return rest, source
}

func tomlPath(keys []string) string {
	written := make([]string, len(keys))
	for i, key := range keys {
		written[i] = tomlKey(key)
	}
	return strings.Join(written, ".")
}
