package redact

import (
	"regexp"
	"strings"

	"patchbay/internal/lazy"
)

var (
	// A URL from the end of its scheme. Inside JSON it may hold escapes.
	urlPattern = lazy.Regexp(`://(?:[^\s"<>\\]|\\\\|\\u[[:xdigit:]]{4})+`)

	// People leave "/", "?" and "#" unescaped in passwords. The first branch
	// takes those, telling them from a path by the colon that no port follows.
	userinfoPattern = lazy.Regexp(`://([^/?#:@\[]*:\d*[^\d/?#@][^@]*(?:@[^/?#@]*)*|[^/?#]+)@`)

	parameterPattern = lazy.Regexp(`(?i)(?:[?&#;]|\\u0026)` +
		`(?:[\w.-]*(?:key|token|secret|password|passwd|pwd|signature|credentials?|auth|authorization|jwt)` +
		`|sig|code|pass)=` +
		`((?:[^&#\\]|\\\\)+)`)

	openAuthorityPattern = lazy.Regexp(`://([^\s/@]*|[^\s/@:]*:\d*[^\s\d/@][^\s@]*)$`)
)

// urlCredentials finds the user information of each URL in text, and the
// values of parameters whose names suggest a secret.
func urlCredentials(text string) []span {
	if !strings.Contains(text, "://") {
		return nil
	}
	var spans []span
	for _, at := range urlPattern().FindAllStringIndex(text, -1) {
		for _, pattern := range []*regexp.Regexp{userinfoPattern(), parameterPattern()} {
			for _, match := range pattern.FindAllStringSubmatchIndex(text[at[0]:at[1]], -1) {
				spans = append(spans, span{at[0] + match[2], at[0] + match[3]})
			}
		}
	}
	return spans
}

// unfinishedAuthority finds a URL that is cut off before a possible "@", so that its end may be a user or a password.
// It returns where that part begins, or the length of text if there is none.
func unfinishedAuthority(text string) int {
	if match := openAuthorityPattern().FindStringSubmatchIndex(text); match != nil {
		return match[2]
	}
	return len(text)
}
