package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkAliases parses 5,000 aliases of one server that has 100 variables.
func BenchmarkAliases(b *testing.B) {
	var text strings.Builder
	text.WriteString("x-server: &server\n  command: server\n  env:\n")
	for i := range 100 {
		fmt.Fprintf(&text, "    SETTING_%d: value number %d\n", i, i)
	}
	text.WriteString("mcpServers:\n")
	for i := range 5000 {
		fmt.Fprintf(&text, "  s%d: *server\n", i)
	}
	for b.Loop() {
		c, err := Parse("", []byte(text.String()))
		require.NoError(b, err)
		require.Len(b, c.Servers, 5000)
	}
}
