//go:build interop

// Package interop tests the built binary against servers and clients that
// others wrote. To run it:
//
//	bash interop/install.sh
//	go test -count=1 -tags interop ./interop
package interop

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"patchbay/internal/mcptest"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

// The revisions that stand for the two eras.
const (
	legacy = "2025-11-25"
	modern = "2026-07-28"
)

// Absolute paths, set before any test runs.
var here, patchbay, node, nginx, fixture string

func TestMain(m *testing.M) {
	mcptest.RunChild()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if here, err = os.Getwd(); err != nil {
		return err
	}
	if err := findInstalled(); err != nil {
		return fmt.Errorf("%w; run `bash interop/install.sh` first", err)
	}
	dir, err := os.MkdirTemp("", "patchbay-interop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if output, err := exec.Command("go", "build", "-o", dir, "..").CombinedOutput(); err != nil {
		return fmt.Errorf("building patchbay: %w\n%s", err, output)
	}
	patchbay = filepath.Join(dir, "patchbay")
	defer closeBrowser()
	m.Run()
	return nil
}

func findInstalled() error {
	var noNode, noNginx, noFixture error
	if node, noNode = exec.LookPath(cached("node/bin/node")); noNode != nil {
		node, noNode = exec.LookPath("node")
	}
	if nginx, noNginx = exec.LookPath(cached("nginx/usr/sbin/nginx")); noNginx != nil {
		nginx, noNginx = exec.LookPath("nginx")
	}
	fixture, noFixture = exec.LookPath(cached("bin/everything-server"))
	_, noPackages := os.Stat(script("conformance"))
	return errors.Join(noNode, noNginx, noFixture, noPackages)
}

func cached(path string) string { return filepath.Join(here, "..", ".cache", path) }

func packageFile(name, path string) string {
	return cached(filepath.Join("npm/node_modules/@modelcontextprotocol", name, path))
}

// script returns the entry point of an npm package.
func script(name string) string { return packageFile(name, "dist/index.js") }

// preload returns the flag that makes Node run a module of testdata first.
func preload(name string) string { return "--require=" + filepath.Join(here, "testdata", name) }
