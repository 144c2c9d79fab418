package config

import (
	"errors"

	"gopkg.in/yaml.v3"

	"patchbay/internal/wire"
)

// maxJSONDepth also ends an alias that leads back to itself.
const maxJSONDepth = 64

var (
	errJSONDepth = errors.New("is nested too deeply, or holds an alias of itself")
	errJSONSize  = errors.New("makes the config larger than 16 MiB, with its aliases filled in")
)

// json returns a node as JSON. Numbers keep their spelling, so that none is rounded.
func (p *parser) json(n *yaml.Node) (wire.Value, error) { return p.appendJSON(nil, n, 0) }

func (p *parser) appendJSON(out []byte, n *yaml.Node, depth int) (_ []byte, err error) {
	n = unalias(n)
	p.jsonBytes += len(n.Value) + len(`"",`)
	if p.jsonBytes > 16*maxFileSize {
		return nil, errJSONSize
	}
	if depth > maxJSONDepth {
		return nil, errJSONDepth
	}
	switch n.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if out, err = p.appendJSON(appendComma(out, i), item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case yaml.MappingNode:
		entries, _ := p.entries(n) // it fails only for another kind
		out = append(out, '{')
		for i, e := range entries {
			p.jsonBytes += len(e.name)
			out = appendComma(out, i)
			out = append(out, wire.String(e.name)...)
			out = append(out, ':')
			if out, err = p.appendJSON(out, e.value, depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	}
	scalar, err := scalarJSON(n)
	return append(out, scalar...), err
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func scalarJSON(n *yaml.Node) (wire.Value, error) {
	s, err := scalarText(n)
	if err != nil {
		return nil, err
	}
	switch n.ShortTag() {
	case "!!null":
		return wire.Null, nil
	case "!!bool":
		b, err := booleans.parse(s)
		return wire.Encode(b), err
	case "!!int", "!!float":
		number, err := wire.ParseValue([]byte(s))
		if err != nil || number.Kind() != '0' {
			return nil, errors.New("could be a number or text; write it as a plain decimal number, or put it in quotes")
		}
		return number, nil
	}
	return wire.String(s), nil
}

// mapStrings edits each string in a value, but not the names of members.
func mapStrings(v wire.Value, edit func(string) string) wire.Value {
	if v.IsString() {
		return wire.String(edit(v.Text()))
	}
	if mapped := v.Map(func(_, part wire.Value) wire.Value { return mapStrings(part, edit) }); mapped != nil {
		return mapped
	}
	return v
}
