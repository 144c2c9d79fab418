package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const maxLinks = 40 // as in Linux

// A trail is where a path leads, and how.
type trail struct {
	real  string   // without links
	links []string // where each link on the way is. Whoever can replace one decides where the path leads.
}

// follow is filepath.EvalSymlinks for an absolute path, and also notes the links.
func follow(path string) (trail, error) {
	t := trail{real: "/"}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(t.real, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return t, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			t.real = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return t, err
		}
		if t.links = append(t.links, next); len(t.links) > maxLinks {
			return t, syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			t.real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return t, nil
}

// isWithin reports whether a path is a folder or lies under it. Both are clean.
func isWithin(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

// enclosing returns the deepest of the folders that a path is within, or "".
func enclosing(path string, folders ...[]string) (deepest string) {
	for _, folder := range slices.Concat(folders...) {
		if isWithin(path, folder) && len(folder) > len(deepest) {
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
