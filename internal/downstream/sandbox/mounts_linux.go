package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"patchbay/internal/state"
)

const (
	sharedMemory = "/dev/shm"
	systemTemp   = "/tmp"
)

// Programs look for these files in every folder above their own, and fail at one that they cannot read.
var (
	soughtUpwards = []string{".env", ".python-version"} // passed over if they are no regular files
	openedUpwards = []string{"pyproject.toml", "uv.toml"}
)

// A mount is something to put at a path, in the server's own view of the file system.
type mount struct {
	path  string
	place func() error
}

// arrangeMounts closes what Landlock leaves open. It makes everything read-only but the writable grants, so that
// no mode or time can be changed outside them, and it covers the holes.
func arrangeMounts(p *plan) error {
	var mounts []mount
	above := p.foldersAbove()
	for _, hole := range slices.Concat(p.Holes, rootOnlyFiles(p), p.unreadableIn(above, soughtUpwards)) {
		mounts = append(mounts, mount{hole, func() error { return cover(hole) }})
	}
	for _, file := range p.unreadableIn(above, openedUpwards) {
		mounts = append(mounts, mount{file, func() error { return blank(file) }})
	}
	if isFolder(sharedMemory) && !p.needs(sharedMemory) {
		p.Write = append(p.Write, sharedMemory)
		mounts = append(mounts, mount{sharedMemory, func() error { return mountEmpty(sharedMemory, "mode=1777") }})
	}
	// The copies are taken first, while the originals are still writable and in view.
	for _, path := range p.toMountAgain() {
		m, err := copyOf(path, path, p.canReplace(path) || path == p.Private)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		mounts = append(mounts, m)
	}
	// Some programs ignore TMPDIR, or need a shorter path for a socket.
	// TMPDIR keeps the long one, which also leads to the files from outside.
	if slices.Contains(existing(systemTemp), systemTemp) && !p.needs(systemTemp) {
		m, err := copyOf(p.Temp, systemTemp, true)
		if err != nil {
			return fmt.Errorf("%s: %w", p.Temp, err)
		}
		mounts = append(mounts, m)
	}
	if !slices.Contains(p.Write, "/") {
		if err := setAttribute(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY); err != nil {
			return fmt.Errorf("making the rest read-only: %w", err)
		}
	}
	slices.SortFunc(mounts, func(a, b mount) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, m := range mounts {
		if err := m.place(); err != nil {
			return fmt.Errorf("%s: %w", m.path, err)
		}
	}
	for _, hole := range p.Holes {
		if err := setAttribute(unix.AT_FDCWD, hole, 0, unix.MOUNT_ATTR_RDONLY); err != nil {
			return fmt.Errorf("%s: %w", hole, err)
		}
	}
	return nil
}

// needs reports whether covering a folder would take anything from the server.
func (p *plan) needs(folder string) bool {
	inside := func(path string) bool { return state.IsWithin(path, folder) }
	return p.grantAround(folder) != "" || slices.ContainsFunc(slices.Concat(p.Read, p.Write, p.Passed), inside)
}

// foldersAbove returns the working directory and the grants, with every folder above them but the root.
func (p *plan) foldersAbove() (folders []string) {
	for _, start := range slices.Concat(existing(p.Dir), p.Read, p.Write) {
		for dir := start; dir != "/" && !slices.Contains(folders, dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	return folders
}

// unreadableIn returns the files of these names in these folders that are not granted.
func (p *plan) unreadableIn(folders, names []string) []string {
	var sought []string
	for _, dir := range folders {
		for _, name := range names {
			sought = append(sought, filepath.Join(dir, name))
		}
	}
	return slices.DeleteFunc(existing(sought...), func(path string) bool {
		return !isFile(path) || p.grantAround(path) != ""
	})
}

// toMountAgain returns what must be writable, what must show through a cover, and what must not be renamed.
// It returns as few as it can, since a file cannot be renamed from one mount to another.
func (p *plan) toMountAgain() []string {
	paths := append(p.aboveHoles(), p.Private) // a mount point cannot be renamed
	for _, path := range p.Write {
		if !p.canReplace(filepath.Dir(path)) && !state.IsWithin(path, p.Private) && path != sharedMemory {
			paths = append(paths, path)
		}
	}
	for _, path := range p.Read {
		if above := filepath.Dir(path); len(enclosing(above, p.Holes)) > len(p.grantAround(above)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// rootOnlyFiles returns what only root may read in /etc, such as /etc/shadow, if patchbay runs as root.
func rootOnlyFiles(p *plan) (secrets []string) {
	if os.Geteuid() != 0 {
		return nil
	}
	_ = filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return nil
		}
		isHole := slices.Contains(p.Holes, path)
		info, err := entry.Info()
		isSecret := err == nil && info.Mode()&0o004 == 0 && !isHole && p.grantAround(path) == "/etc" &&
			!slices.ContainsFunc(slices.Concat(p.Read, p.Write), func(grant string) bool {
				return state.IsWithin(grant, path)
			})
		if isSecret {
			secrets = append(secrets, path)
		}
		isDeep := path != "/etc" && filepath.Dir(path) != "/etc"
		if entry.IsDir() && (isSecret || isHole || isDeep) {
			return fs.SkipDir
		}
		return nil
	})
	return secrets
}

// cover hides a folder under an empty one that cannot be listed, or a file under a device that cannot be opened.
func cover(path string) error {
	if err := makeMountPoint(path, true); err != nil { // it may lie in another hole
		return err
	}
	if isFolder(path) {
		return mountEmpty(path, "mode=0111")
	}
	if err := blank(path); err != nil {
		return err
	}
	return setAttribute(unix.AT_FDCWD, path, 0, unix.MOUNT_ATTR_NODEV)
}

// blank makes a file read as empty.
func blank(path string) error {
	if err := makeMountPoint(path, false); err != nil { // it may lie under another mount
		return err
	}
	return unix.Mount("/dev/null", path, "", unix.MS_BIND, "")
}

func mountEmpty(path, options string) error {
	return unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// copyOf clones the tree at a path now, and returns the mount that puts the clone at target.
func copyOf(path, target string, writable bool) (mount, error) {
	// A running copy of the server may have put a link there since the path was checked.
	original, err := openWithoutLinks(path)
	if err != nil {
		return mount{}, err
	}
	defer unix.Close(original)
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_EMPTY_PATH
	tree, err := unix.OpenTree(original, "", flags)
	if err == nil && !writable {
		err = setAttribute(tree, "", unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, unix.MOUNT_ATTR_RDONLY)
	}
	folder := isFolder(path)
	return mount{target, func() error {
		if err := makeMountPoint(target, folder); err != nil {
			return err
		}
		return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}}, err
}

func openWithoutLinks(path string) (fd int, err error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

// makeMountPoint creates a path that is missing, which happens only inside a covered folder.
func makeMountPoint(path string, folder bool) error {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	if folder {
		return os.MkdirAll(path, 0o111)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o111); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0)
}

func setAttribute(dirFD int, path string, flags uint, attribute uint64) error {
	return unix.MountSetattr(dirFD, path, flags, &unix.MountAttr{Attr_set: attribute})
}
