package clients

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

// wildcards gives * and ? their meaning back, after glob.QuoteMeta has escaped a client's pattern.
var wildcards = strings.NewReplacer(`\\`, `\\`, `\*`, `*`, `\?`, `?`)

// stripPrefix turns a pattern over prefix+tool, with * and ?, into patterns over tool.
func stripPrefix(prefix, pattern string) (patterns []string) {
	rests := []string{pattern}
	for _, r := range prefix {
		var next []string
		for _, rest := range rests {
			if strings.HasPrefix(rest, "*") {
				next = append(next, rest)
			}
			for _, head := range []string{string(r), "?"} {
				if tail, ok := strings.CutPrefix(strings.TrimLeft(rest, "*"), head); ok {
					next = append(next, tail)
				}
			}
		}
		rests = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	for _, rest := range rests {
		if rest != "" {
			patterns = append(patterns, wildcards.Replace(glob.QuoteMeta(rest)))
		}
	}
	return patterns
}

// expressionOf returns the regular expression for a pattern with * and ?.
func expressionOf(pattern string) string {
	return "^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$"
}

// stopsMatching reports whether a regular expression could match the name of some tool under its old prefix,
// and not under its new one. It needs no list of tools, which only a running server has: it follows the
// expression through each prefix, and compares the places that it gets to. When in doubt it reports true.
func stopsMatching(expression, oldPrefix, newPrefix string) bool {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return true
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return true
	}
	before, matchedBefore := placesAfter(program, oldPrefix)
	after, matchedAfter := placesAfter(program, newPrefix)
	if matchedAfter {
		return false
	}
	for at := range before {
		if !after[at] {
			return true
		}
	}
	return matchedBefore
}

// placesAfter runs a compiled expression over a prefix. It returns the instructions that could read the next
// character, and whether the expression has matched by then.
func placesAfter(program *syntax.Prog, prefix string) (places map[uint32]bool, matched bool) {
	var reach func(at uint32, context syntax.EmptyOp, seen map[uint32]bool)
	reach = func(at uint32, context syntax.EmptyOp, seen map[uint32]bool) {
		if seen[at] {
			return
		}
		seen[at] = true
		switch step := program.Inst[at]; step.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			reach(step.Out, context, seen)
			reach(step.Arg, context, seen)
		case syntax.InstCapture, syntax.InstNop:
			reach(step.Out, context, seen)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(step.Arg)&^context == 0 {
				reach(step.Out, context, seen)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			places[at] = true
		}
	}

	const anyLetter = 'a' // stands for the tool's name, which follows the prefix
	arrived, previous := []uint32{}, rune(-1)
	for _, next := range prefix + string(anyLetter) {
		places = map[uint32]bool{}
		seen := map[uint32]bool{}
		for _, at := range append(arrived, uint32(program.Start)) { // a match may begin anywhere
			reach(at, syntax.EmptyOpContext(previous, next), seen)
		}
		arrived, previous = nil, next
		for at := range places {
			if program.Inst[at].MatchRune(next) {
				arrived = append(arrived, program.Inst[at].Out)
			}
		}
	}
	return places, matched
}
