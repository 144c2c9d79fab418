package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"patchbay/internal/state"
)

const lockSuffix = ".lock"

// folders are a server's private ones. The home lasts, and each process has a new temporary folder.
type folders struct {
	parent, home, temp string
	inUse              *flock.Flock // held while temp is in use, so an unlocked one was left by a killed patchbay
}

func makeFolders(parent string) (*folders, error) {
	if parent == "" {
		return nil, errors.New("there is no state directory")
	}
	if err := state.MakeFolder(filepath.Join(parent, "home")); err != nil {
		return nil, err
	}
	parent, err := filepath.EvalSymlinks(parent)
	if err != nil {
		return nil, err
	}
	removeAbandoned(parent)

	lock, err := os.CreateTemp(parent, "t*"+lockSuffix) // short, since programs make sockets in there
	if err != nil {
		return nil, err
	}
	_ = lock.Close()
	f := tempOf(lock.Name())
	f.parent, f.home = parent, filepath.Join(parent, "home")
	if err := errors.Join(f.inUse.Lock(), os.Mkdir(f.temp, 0o700)); err != nil {
		f.removeTemp()
		return nil, err
	}
	return f, nil
}

// tempOf returns the temporary folder that a lock file belongs to.
func tempOf(lock string) *folders {
	return &folders{temp: strings.TrimSuffix(lock, lockSuffix), inUse: flock.New(lock)}
}

func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == "home" {
			continue
		}
		f := tempOf(filepath.Join(parent, entry.Name()+lockSuffix))
		if abandoned, _ := f.inUse.TryLock(); abandoned {
			f.removeTemp()
		}
	}
}

// removeTemp leaves whatever it cannot remove to a later start.
func (f *folders) removeTemp() {
	if root, err := os.OpenRoot(f.temp); err == nil {
		// A read-only folder cannot be emptied. The Root keeps a link from leading this elsewhere.
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	_ = os.RemoveAll(f.temp)
	_ = os.Remove(f.inUse.Path())
	_ = f.inUse.Close()
}
