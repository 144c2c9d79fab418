package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzExpand(f *testing.F) {
	const value = "~/${SET}$${" // which must not be expanded again
	f.Setenv("SET", value)
	f.Setenv("EMPTY", "")
	for _, seed := range []string{
		"${SET}-${env:SET}", "${EMPTY:-${SET}}/x", "${EMPTY:-~/x}", "${EMPTY:-${EMPTY:-${SET}}}",
		"$$${SET}", "$SET $$ ${1} ${",
		"${EMPTY}", "${input:key}", "${workspaceFolder}", "${userHome}${/}", "${EMPTY:-\xff\n}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		expand := func(text string) (string, bool) {
			x := newExpander("config.yaml", secretSet{})
			expanded, complete := x.expand(text)
			if !complete {
				require.Error(t, x.problem(), "what is missing is named")
			}
			return expanded, complete
		}
		expanded, complete := expand(text)
		if !strings.Contains(text, "${") {
			require.Equal(t, text, expanded)
		}

		escaped, ok := expand(strings.ReplaceAll(text, "${", "$${"))
		require.True(t, ok)
		require.Equal(t, text, escaped, "any text can be escaped")

		prefixed, ok := expand("${SET}" + text)
		require.Equal(t, complete, ok)
		require.Equal(t, value+expanded, prefixed, "a value is inserted as it is, and changes nothing after it")
	})
}
