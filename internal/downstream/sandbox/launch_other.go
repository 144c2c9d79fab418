//go:build !linux && !darwin

package sandbox

import (
	"context"
	"io"
	"runtime"

	"patchbay/internal/downstream/process"
)

var systemPaths []string

func checkSystem() error {
	system := runtime.GOOS
	if system == "windows" {
		system = "Windows"
	}
	return unenforceable("patchbay cannot confine a server on "+system, "run patchbay on Linux, such as in WSL 2")
}

func launch(context.Context, *plan, io.Writer, limits) (*process.Child, []egressListener, error) {
	return nil, nil, checkSystem()
}

// Seal does nothing on this system.
func Seal() error { return nil }
