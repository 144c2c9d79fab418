package logs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"patchbay/internal/lazy"
)

const (
	maxServerFiles = 8
	// These bound the logs of all configs together.
	maxAge        = 14 * 24 * time.Hour
	maxTotalBytes = 32 << 20
	maxTotalFiles = 2048
)

// ownName matches a log, and what a killed process leaves of a rewrite. Any other file is somebody else's.
var ownName = lazy.Regexp(`^(?:[0-9a-f]{24}-[a-z2-7]+\.log|\.patchbay-\w+\.tmp)$`)

type listedFile struct {
	fs.FileInfo
	path string
}

// listFiles returns those of patchbay's files in a folder whose names have a prefix.
func listFiles(dir, prefix string) (files []listedFile) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		isOurs := strings.HasPrefix(entry.Name(), prefix) && ownName().MatchString(entry.Name())
		if !isOurs || !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, listedFile{info, filepath.Join(dir, entry.Name())})
		}
	}
	return files
}

func newestFirst(files []listedFile) []listedFile {
	slices.SortFunc(files, func(a, b listedFile) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}

// pruneServer removes all but the newest files of a server. It ignores errors, since other processes prune too.
// A file that is still in use is written again with its next line.
func pruneServer(dir, server string) {
	for i, file := range newestFirst(listFiles(dir, filePrefix(server))) {
		if i >= maxServerFiles {
			_ = os.Remove(file.path)
		}
	}
}

// pruneAll applies the bounds on all logs together. That also clears the logs of servers and configs that are gone.
func pruneAll(root string) {
	var files []listedFile
	folders, _ := os.ReadDir(root)
	for _, folder := range folders {
		info, err := folder.Info()
		if err != nil || !info.IsDir() {
			continue
		}
		dir := filepath.Join(root, folder.Name())
		own := listFiles(dir, "")
		files = append(files, own...)
		if len(own) > 0 && time.Since(info.ModTime()) > maxAge {
			defer os.Remove(dir) // which succeeds only if it is empty by then
		}
	}
	var total int64
	for i, file := range newestFirst(files) {
		total += file.Size()
		if i >= maxTotalFiles || total > maxTotalBytes || time.Since(file.ModTime()) > maxAge {
			_ = os.Remove(file.path)
		}
	}
}
