package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A Trail is where a path leads, and how.
type Trail struct {
	Real  string   // without links
	Links []string // where each link on the way is. Whoever can replace one decides where the path leads.
}

// Follow is filepath.EvalSymlinks for an absolute path, and also notes the links.
func Follow(path string) (Trail, error) {
	if path == "" { // which must not be taken for the root
		return Trail{}, fs.ErrNotExist
	}
	t := Trail{Real: "/"}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(t.Real, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return t, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			t.Real = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return t, err
		}
		t.Links = append(t.Links, next)
		if len(t.Links) > maxLinks {
			return t, syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			t.Real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return t, nil
}

// IsWithin reports whether a path is a folder or lies under it. Both are clean.
func IsWithin(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}
