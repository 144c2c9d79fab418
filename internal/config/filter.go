package config

import (
	"slices"

	"github.com/gobwas/glob"
)

// Filter decides which tools may be listed and called.
type Filter struct {
	Allow Globs // nil permits every name; empty permits none
	Block Globs
}

// Permits reports whether name passes the filter. Block wins over Allow.
func (f Filter) Permits(name string) bool {
	return !f.Block.Match(name) && (f.Allow == nil || f.Allow.Match(name))
}

// Globs is a list of patterns over names.
type Globs []*glob.Pattern

// Match reports whether any pattern matches the whole of name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(p *glob.Pattern) bool { return p.Match(name) })
}

// Has reports whether one of the patterns is written as text.
func (g Globs) Has(text string) bool {
	return slices.ContainsFunc(g, func(p *glob.Pattern) bool { return p.String() == text })
}

// FirstMatch returns the first pattern that matches name, or "".
func (g Globs) FirstMatch(name string) string {
	for _, p := range g {
		if p.Match(name) {
			return p.String()
		}
	}
	return ""
}

// Unmatched returns the patterns that match none of names.
func (g Globs) Unmatched(names []string) []string {
	var unmatched []string
	for _, p := range g {
		if !slices.ContainsFunc(names, p.Match) {
			unmatched = append(unmatched, p.String())
		}
	}
	return unmatched
}
