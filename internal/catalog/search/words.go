package search

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxWord is the length in characters past which a run of letters is a hash or a blob, and no word.
const maxWord = 64

// split returns the words of text in order and in lower case. It cuts a camelCase word into its parts, and also
// returns it whole in uncut, since GitHub is as often typed github.
func split(text string) (words, uncut []string) {
	rest := []rune(norm.NFKC.String(text))
	for len(rest) > 0 {
		kind, n := scriptOf(rest[0]), 1
		for n < len(rest) && scriptOf(rest[n]) == kind {
			n++
		}
		run := rest[:n]
		rest = rest[n:]
		switch {
		case kind == unspaced:
			words = appendCharacterPairs(words, run)
		case kind == spaced && n <= maxWord:
			before := len(words)
			words = appendCamelParts(words, run)
			if len(words) > before+1 {
				uncut = append(uncut, strings.ToLower(string(run)))
			}
		}
	}
	return words, uncut
}

// script is how a character takes part in words.
type script int

const (
	separator script = iota
	spaced
	unspaced
)

var unspacedScripts = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul}

func scriptOf(r rune) script {
	switch {
	// Unicode assigns the mark of a long vowel to neither kana.
	case r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unspacedScripts...)):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxLatin1 && unicode.IsMark(r):
		return spaced
	}
	return separator
}

// appendCharacterPairs cuts text that has no spaces, without a dictionary. Its words are taken to be the
// overlapping pairs of characters, and each Han character, which has a meaning alone.
func appendCharacterPairs(words []string, run []rune) []string {
	for i, r := range run {
		if len(run) == 1 || unicode.Is(unicode.Han, r) {
			words = append(words, string(r))
		}
		if i+1 < len(run) {
			words = append(words, string(run[i:i+2]))
		}
	}
	return words
}

func appendCamelParts(words []string, run []rune) []string {
	start := 0
	for i := 1; i <= len(run); i++ {
		if i == len(run) || startsCamelPart(run, i) {
			words = append(words, strings.ToLower(string(run[start:i])))
			start = i
		}
	}
	return words
}

// startsCamelPart cuts parseHTMLPage before H and P, and leaves a plural such as URLs whole.
func startsCamelPart(run []rune, i int) bool {
	if !unicode.IsUpper(run[i]) {
		return false
	}
	if unicode.IsLower(run[i-1]) {
		return true
	}
	after := run[i+1:]
	if len(after) == 0 || !unicode.IsLower(after[0]) {
		return false
	}
	plural := after[0] == 's' && (len(after) == 1 || !unicode.IsLower(after[1]))
	return !plural
}

// clip returns at most the first limit bytes of text. What is left of a character that it cuts
// through reads as a separator.
func clip(text string, limit int) string {
	return text[:min(len(text), limit)]
}
