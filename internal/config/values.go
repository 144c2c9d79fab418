package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"gopkg.in/yaml.v3"

	"patchbay/internal/lazy"
)

// The values in this file never change a slice or a map in place, because each
// server starts as a shallow copy of the defaults.

// A template is text whose variables have not been expanded yet.
type template struct {
	text string
	line int
}

// A pair is an environment variable or a header.
type pair struct {
	name  string
	value template
}

// pairs holds each pair under the canonical form of its name.
type pairs map[string]pair

// sorted gives an order, so that the same file always gets the same messages.
func (ps pairs) sorted() []pair {
	return slices.SortedFunc(maps.Values(ps), func(a, b pair) int { return strings.Compare(a.name, b.name) })
}

// scalarText returns a scalar as it was typed, so that 1.10 and 007 survive.
func scalarText(n *yaml.Node) (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", errors.New("must be a single value, not a list or a mapping")
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		return "", errors.New("put a value that starts with ! in quotes")
	case strings.ContainsRune(n.Value, 0):
		return "", errors.New("must not hold a NUL character")
	}
	return n.Value, nil
}

// scalar reads one value with parse. A null leaves the default.
func scalar[T any](to *T, parse func(string) (T, error)) valueFunc {
	return func(_ *parser, n *yaml.Node) error {
		s, err := scalarText(n)
		if err != nil || isNull(n) {
			return err
		}
		parsed, err := parse(strings.TrimSpace(s))
		if err == nil {
			*to = parsed
		}
		return err
	}
}

// isAbsent is isNull for a path, where a lone ~ is the home directory.
func isAbsent(n *yaml.Node) bool { return isNull(n) && n.Value != "~" }

func text(to *template) valueFunc {
	return func(_ *parser, n *yaml.Node) error {
		s, err := scalarText(n)
		if !isAbsent(n) {
			*to = template{strings.TrimSpace(s), n.Line}
		}
		return err
	}
}

func texts(to *[]template) valueFunc {
	return func(_ *parser, n *yaml.Node) (err error) {
		if !isAbsent(n) {
			*to, err = items(n)
		}
		return err
	}
}

// items returns the items of a list. One word stands for a list of that word.
func items(n *yaml.Node) ([]template, error) {
	nodes := n.Content
	switch {
	case n.Kind == yaml.ScalarNode && n.Value != "" && !strings.ContainsAny(n.Value, ", \t\n"):
		nodes = []*yaml.Node{n}
	case n.Kind != yaml.SequenceNode:
		return nil, errors.New(`must be a list, such as ["a", "b"]`)
	}
	var list []template
	for i, node := range nodes {
		s, err := scalarText(unalias(node))
		if isAbsent(unalias(node)) {
			err = errors.New("has no value; put it in quotes or remove it")
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		list = append(list, template{s, node.Line})
	}
	return list, nil
}

// globs adds to the patterns that are there already.
func globs(to *Globs) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		if isNull(n) {
			return nil
		}
		if _, err := booleans.parse(n.Value); err == nil && n.Kind == yaml.ScalarNode {
			return errors.New(`takes a list of patterns, not yes or no; write ["*"] for every tool, or [] for none`)
		}
		list, err := items(n)
		for _, item := range list {
			pattern, err := glob.Compile(strings.TrimSpace(item.text))
			if err != nil {
				p.failf(item.line, "bad pattern %q: %v", item.text, err)
				continue
			}
			*to = append(slices.Clip(*to), pattern)
		}
		return err
	}
}

// allowed replaces the patterns, and keeps an empty list apart from no list.
func allowed(to *Globs) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		switch {
		case !isNull(n):
			*to = Globs{}
			return globs(to)(p, n)
		case n.Value == "":
			return errors.New("is ambiguous without a list; write [] to allow no tool, or remove it to allow all")
		}
		return nil
	}
}

// inheritance reads true, false, or names to add to those of the defaults.
func inheritance(to *Launch) valueFunc {
	return func(_ *parser, n *yaml.Node) error {
		if isNull(n) {
			return nil
		}
		if all, err := booleans.parse(n.Value); err == nil {
			to.InheritAll, to.Inherit = all, nil
			return nil
		}
		names, err := items(n)
		to.InheritAll = false
		for _, name := range names {
			if !variableName().MatchString(name.text) {
				return errors.New("must be true, false or a list of variable names; values belong under env")
			}
			to.Inherit = append(slices.Clip(to.Inherit), name.text)
		}
		return err
	}
}

var (
	variableName = lazy.Regexp(`^[^=\s\x00]+$`)
	profileName  = lazy.Regexp(`^[\w-]+$`)
	headerName   = lazy.Regexp("^[\\w!#$%&'*+.^`|~-]+$") // a token of RFC 9110
)

func variables(to *pairs) valueFunc {
	return overlay(to, "variable", variableName, func(name string) string { return name })
}

func headers(to *pairs) valueFunc { return overlay(to, "header", headerName, strings.ToLower) }

// overlay lays a mapping over the pairs that are there already.
func overlay(to *pairs, noun string, validName func() *regexp.Regexp, canonical func(string) string) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		entries, err := p.entries(n)
		own := pairs{}
		for _, e := range entries {
			s, err := scalarText(unalias(e.value))
			first, taken := own[canonical(e.name)]
			switch {
			case !validName().MatchString(e.name):
				p.failf(e.line, `%s is not a valid %s name; write "name: value"`, quoteKey(e.name), noun)
			case err != nil:
				p.failf(e.line, "%s %s: %v", noun, quoteKey(e.name), err)
			case taken:
				p.failDuplicate(e.name, e.line, first.value.line)
			case !isNull(e.value):
				own[canonical(e.name)] = pair{e.name, template{s, e.line}}
			}
		}
		merged := pairs{}
		maps.Copy(merged, *to)
		maps.Copy(merged, own)
		*to = merged
		return err
	}
}
