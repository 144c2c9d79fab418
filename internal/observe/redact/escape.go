package redact

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"patchbay/internal/lazy"
)

// spellings returns the ways in which a program is likely to print secret.
func spellings(secret string) []string {
	if len(secret) < minSecret {
		return nil
	}
	inQuery := url.QueryEscape(secret)
	forms := []string{
		secret,
		Printable(secret),
		unquote(strconv.Quote(secret)),
		inQuery,
		strings.ReplaceAll(inQuery, "+", "%20"),
		url.PathEscape(secret),
		(&url.URL{Path: secret}).EscapedPath(),
		url.User(secret).String(),
	}
	for _, form := range jsonSpellings(secret) {
		// A tool's text is often JSON, and can hold a response's body, which is JSON too, as a string.
		forms = append(forms, form, jsonEscape(form, false))
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < minSecret })
}

// jsonSpellings returns secret as the common encoders of JSON write it.
func jsonSpellings(secret string) []string {
	plain := jsonEscape(secret, false)
	ascii := Escape(plain, func(r rune) bool { return r >= utf8.RuneSelf })
	return []string{
		plain,                                // JavaScript
		jsonEscape(secret, true),             // Go
		ascii,                                // Python
		strings.ReplaceAll(ascii, "/", `\/`), // PHP
	}
}

func jsonEscape(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return unquote(strings.TrimSuffix(out.String(), "\n"))
}

// Escape spells the chosen characters of text as JSON's \u escapes.
func Escape(text string, chosen func(rune) bool) string {
	if !strings.ContainsFunc(text, chosen) {
		return text
	}
	var out []byte
	for _, r := range text {
		if !chosen(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// Invisible reports whether r is an unprintable character that JSON leaves unescaped, such as a C1 control or a
// change of direction. A terminal would obey it.
func Invisible(r rune) bool { return r > '~' && !unicode.IsPrint(r) }

func unquote(quoted string) string { return quoted[1 : len(quoted)-1] }

var escapeSequence = lazy.Regexp(`^\\(?:["\\/bfnrt]|u[[:xdigit:]]{4})`)

// escapeAround returns the bounds of the JSON escape sequence that a cut at pos
// would split, or pos twice if there is none. No sequence may be open at from.
func escapeAround(text string, from, pos int) (start, end int) {
	for from < pos {
		offset := strings.IndexByte(text[from:pos], '\\')
		if offset < 0 {
			break
		}
		start = from + offset
		from = start + max(1, len(escapeSequence().FindString(text[start:])))
		if from > pos {
			return start, from
		}
	}
	return pos, pos
}
