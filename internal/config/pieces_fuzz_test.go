package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"patchbay/internal/config/secrets"
)

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{
		"${file:~/a}", "${cmd:echo '}' \\\" \"${A}\":-b}", "${keyring:a:-${file:${A}/b}}", "${A:-${cmd:a}", "${cmd:'",
		"$${cmd:a}", "$$${cmd:a}", "${file:-a}", "${cmd:}", "awk '{print $1}'", "a:-b", "-a", "$", "${cmd:\xff}",
		"${user:A}", "${file:${user:A:-b}}", "${keyring:a/b}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if hasPlaceholder(text) {
			t.Skip("the parser refuses NUL")
		}
		expand := func(text string) (string, *expander) {
			x := newExpander("config.yaml", secretSet{})
			x.references = deferReferences
			expanded, complete := x.expand(text)
			require.True(t, complete || x.problem() != nil, "what is missing is named")
			return expanded, x
		}
		expanded, x := expand(text)
		require.True(t, x.deferred || !hasPlaceholder(expanded), "no placeholder reaches a launch")
		require.True(t, !x.deferred || len(References(text)) > 0, "References misses none")
		for _, written := range References(text) {
			require.Contains(t, text, written)
		}

		expanded, _ = expand(Literal(text))
		require.Equal(t, text, expanded)
		require.Empty(t, References(Literal(text)))

		for _, kind := range []secrets.Kind{secrets.File, secrets.Command} {
			if written, ok := Reference(kind, text); ok && strings.TrimSpace(text) != "" {
				require.Equal(t, []string{written}, References("a"+written+"}"), "the text cannot leave its reference")
			}
		}
	})
}
