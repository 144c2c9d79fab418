//go:build linux

package bench

import (
	"testing"

	"patchbay/internal/mcptest"
)

// BenchmarkOverrides gives what a small call on stdio pays for a fixed argument of another tool, and of its own.
//
//	go test ./bench -run '^$' -bench Overrides -benchtime 40x
func BenchmarkOverrides(b *testing.B) {
	binary, fixed := build(b), mcptest.Object{"fixed": mcptest.Object{"owner": "acme"}}
	overrides := []mcptest.Object{{}, {"search_records_1": fixed}, {"search_records_0": fixed}}
	compareSmallCalls(b, []string{"none", "other", "own"}, func(variant int) (*program, *client) {
		server := fastEntry("-tools", "2").With(mcptest.Object{"overrides": overrides[variant]})
		return newHome(b, binary, mcptest.Object{"a": server}).serveStdio(mcptest.Legacy)
	})
}
