package published

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"patchbay/internal/config"
	"patchbay/internal/lazy"
)

// The config has no escape for a leading ~, or for a $ before a reference. These stand in: each is a reference to a
// variable that nobody sets, so it expands to its fallback.
const (
	emptyText  = "${PATCHBAY_UNSET:-}"
	dollarText = "${PATCHBAY_UNSET:-$}"
)

var (
	homePrefix = lazy.Regexp(`^~($|[/\\])`)
	plainWord  = lazy.Regexp(`^[\w@%+=:,./-]+$`)
)

// A Value is an argument, a URL, or the value of a variable or header. It keeps plain text apart from references.
type Value []piece

type piece struct {
	text    string
	expands bool
}

// Text returns a value that reaches the server exactly as it is.
func Text(text string) Value { return Value{{text: text}} }

// Expanding returns a value in the config's own syntax. It is never for text from an entry.
func Expanding(text string) Value { return Value{{text: text, expands: true}} }

// merged joins neighbouring texts, which could otherwise spell a reference between them.
func (v Value) merged() (merged Value) {
	for _, p := range v {
		last := len(merged) - 1
		switch {
		case p.text == "":
		case last >= 0 && !p.expands && !merged[last].expands:
			merged[last].text += p.text
		default:
			merged = append(merged, p)
		}
	}
	return merged
}

// source returns the value as the config spells it.
func (v Value) source() string {
	var out strings.Builder
	pieces := v.merged()
	for i, p := range pieces {
		if p.expands {
			out.WriteString(p.text)
			continue
		}
		if i == 0 && homePrefix().MatchString(p.text) {
			out.WriteString(emptyText)
		}
		text := p.text
		if i < len(pieces)-1 {
			text = strings.TrimRight(text, "$")
		}
		out.WriteString(config.Literal(text))
		out.WriteString(strings.Repeat(dollarText, len(p.text)-len(text)))
	}
	return out.String()
}

// String returns the value as a shell would quote it: plain text in single quotes, and references in double ones.
// No character is hidden or acts on a terminal.
func (v Value) String() string {
	var out strings.Builder
	for _, p := range v.merged() {
		quoted := strconv.Quote(p.text)
		switch {
		case plainWord().MatchString(p.text):
			out.WriteString(p.text)
		case p.expands:
			out.WriteString(quoted)
		case strings.ContainsFunc(p.text, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }):
			out.WriteString("$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'")
		default:
			out.WriteString("'" + p.text + "'")
		}
	}
	if out.Len() == 0 {
		return "''"
	}
	return out.String()
}

func (v Value) size() (size int) {
	for _, p := range v {
		size += len(p.text)
	}
	return size
}

// A Setting is an environment variable or a header.
type Setting struct {
	Name  string
	Value Value
}

// settings keep their order. Names that differ only in case are the same, as in HTTP and on Windows.
type settings []Setting

func (s settings) has(name string) bool {
	return slices.ContainsFunc(s, func(other Setting) bool { return strings.EqualFold(other.Name, name) })
}
