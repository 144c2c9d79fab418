package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// instructionBudget is how many bytes of the instructions survive in the clients that cut them short.
const instructionBudget = 2000

type section struct{ heading, text string }

func (s section) String() string { return strings.TrimSpace(s.heading + "\n" + s.text) }

// mergeInstructions puts each server's instructions under its name. If they
// exceed the budget, every server's opening comes first and the rest follows.
func mergeInstructions(sources []Source) string {
	var sections []section
	room := instructionBudget
	for _, source := range sources {
		if source.Catalog == nil || source.Withdrawn {
			continue
		}
		text := strings.TrimSpace(*cmp.Or(source.Settings.Instructions, &source.Catalog.Instructions))
		if text == "" {
			continue
		}
		heading := "## " + source.Settings.Name
		if prefix := source.Settings.Prefix; prefix != "" {
			heading += fmt.Sprintf(" (%s%s*)", legal(prefix), separator)
		}
		sections = append(sections, section{heading, text})
		room -= len(heading) + len("\n\n\n")
	}

	share := fairShare(sections, room)
	var openings, rests []string
	for _, s := range sections {
		cut := breakBefore(s.text, share)
		openings = append(openings, section{s.heading, s.text[:cut]}.String())
		if cut < len(s.text) {
			rests = append(rests, section{s.heading + ", continued", strings.TrimSpace(s.text[cut:])}.String())
		}
	}
	return strings.Join(append(openings, rests...), "\n\n")
}

// fairShare returns the length to which texts must be cut to fit the room. What short ones leave goes to the others.
func fairShare(sections []section, room int) int {
	byLength := func(a, b section) int { return len(a.text) - len(b.text) }
	shortestFirst := slices.SortedFunc(slices.Values(sections), byLength)
	for i, s := range shortestFirst {
		if share := room / (len(sections) - i); len(s.text) > share {
			return max(share, 0)
		}
		room -= len(s.text)
	}
	return instructionBudget
}

// breakBefore returns the best place to cut text within limit bytes.
func breakBefore(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for _, boundary := range []string{"\n\n", "\n", ". ", "。", " "} {
		if at := strings.LastIndex(text[:limit], boundary); at > limit/2 {
			return at + len(boundary)
		}
	}
	return len(strings.ToValidUTF8(text[:limit], ""))
}
