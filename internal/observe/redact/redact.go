// Package redact makes text from servers and configs safe to show: free of
// secrets, and of anything that a terminal would obey.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"patchbay/internal/lazy"
)

const (
	mask        = "[redacted]"
	replacement = string(unicode.ReplacementChar)

	// Hiding anything shorter would mask parts of ordinary text.
	minSecret = 6
)

// terminalSequence matches a control sequence, a control string and a short escape, as ECMA-48 has them.
var terminalSequence = lazy.Regexp(`\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\a\x1b]*|[ -/]*[0-~])`)

// A Redactor hides the secrets that it has been given, and credentials in
// URLs. The zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu        sync.RWMutex
	permanent []string
	sources   map[string]*source
	index     index     // of all the secrets above
	swept     time.Time // when retired secrets were last forgotten
}

// Add hides secrets for good, along with their JSON-, Go- and URL-escaped forms and each of their lines.
// It ignores values of fewer than six bytes. Secrets that change over time go to [Redactor.Replace].
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if i, known := slices.BinarySearch(r.permanent, secret); !known {
			r.permanent = slices.Insert(r.permanent, i, secret)
			r.index.add([]string{secret})
		}
	}
}

// Hide replaces secrets and the credentials in URLs with "[redacted]". Valid
// JSON stays valid when the secret lies inside a string.
func (r *Redactor) Hide(text string) string {
	return maskSpans(text, r.find(text))
}

// HideKnown replaces only the secrets that it was given. It suits text that is
// served again, where a URL that merely looks secret is somebody's example.
func (r *Redactor) HideKnown(text string) string {
	return maskSpans(text, r.findKnown(text))
}

// HasKnown reports whether text holds any of the secrets that it was given.
func (r *Redactor) HasKnown(text string) bool { return len(r.findKnown(text)) > 0 }

// HasMask reports whether text holds what a Redactor puts in place of a secret.
func HasMask(text string) bool { return strings.Contains(text, mask) }

// Clean is [Printable] and then [Redactor.Hide]. In that order, a colour code
// in the middle of a secret does not disguise it.
func (r *Redactor) Clean(text string) string {
	return r.Hide(Printable(text))
}

// CleanCut is [Redactor.Clean] for text whose end has been cut off. It also
// drops an ending that may be the first part of a secret.
func (r *Redactor) CleanCut(text string) string {
	text = strings.TrimRight(Printable(text), replacement) // the cut may have split a character
	return maskUpTo(text, r.find(text), min(r.unfinishedSecret(text), unfinishedAuthority(text)))
}

// HideKnownCut is [Redactor.HideKnown] for text whose end has been cut off, as CleanCut is for Clean.
func (r *Redactor) HideKnownCut(text string) string {
	return maskUpTo(text, r.findKnown(text), r.unfinishedSecret(text))
}

func maskUpTo(text string, spans []span, end int) string {
	return maskSpans(text[:end], slices.DeleteFunc(spans, func(s span) bool { return s.start >= end }))
}

// OneLine is Printable that also turns each run of white space into one space.
func OneLine(text string) string { return strings.Join(strings.Fields(Printable(text)), " ") }

// Printable returns text as valid UTF-8, without terminal control sequences
// and without control characters other than newline and tab.
func Printable(text string) string {
	var out strings.Builder
	// Line by line, so that a sequence that never ends swallows only its own line.
	for line := range strings.Lines(strings.ToValidUTF8(text, replacement)) {
		line, ended := strings.CutSuffix(line, "\n")
		out.WriteString(strings.Map(dropControl, terminalSequence().ReplaceAllLiteralString(line, "")))
		if ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

func dropControl(c rune) rune {
	if c != '\t' && (unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)) {
		return -1
	}
	return c
}

// A span is a range of bytes to hide.
type span struct{ start, end int }

// find returns everything in text that has to be hidden. Replacing secrets one
// after another would leave part of one that overlaps another.
func (r *Redactor) find(text string) []span {
	return append(urlCredentials(text), r.findKnown(text)...)
}

func (r *Redactor) findKnown(text string) []span {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.index.find(text)
}

// unfinishedSecret finds an ending of text that is the beginning of a secret.
// It returns where that ending begins, or the length of text if there is none.
func (r *Redactor) unfinishedSecret(text string) int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	first := len(text)
	for secret := range r.index.uses {
		for i := max(0, len(text)-len(secret)+1); i < first; i++ {
			if strings.HasPrefix(secret, text[i:]) {
				first = i
			}
		}
	}
	return first
}

// maskSpans puts one mask in place of each run of overlapping spans.
func maskSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			start, _ := escapeAround(text, done, s.start)
			out.WriteString(text[done:start])
			out.WriteString(mask)
			done = start
		}
		if end := min(s.end, len(text)); end > done {
			_, done = escapeAround(text, done, end)
		}
	}
	out.WriteString(text[done:])
	return out.String()
}
