package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"patchbay/internal/state"
)

// enclosing returns the deepest of the folders that a path is within, or "".
func enclosing(path string, folders ...[]string) (deepest string) {
	for _, folder := range slices.Concat(folders...) {
		if state.IsWithin(path, folder) && len(folder) > len(deepest) {
			deepest = folder
		}
	}
	return deepest
}

// existing returns the real paths of those that exist.
func existing(paths ...string) (found []string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(found, target) {
			found = append(found, target)
		}
	}
	return found
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
