package history

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"patchbay/internal/state"
	"patchbay/internal/wire"
)

// formatVersion is in every line, since the processes of two releases may append to one file.
const formatVersion = 1

// The history on disk is a series of files. Calls are appended to the newest until it is full or a day old.
// The oldest files are removed.
const (
	maxFiles     = 20
	maxFileCalls = 250
	maxFileBytes = 2 << 20
	maxFileSpan  = 24 * time.Hour
	maxDiskAge   = 7 * 24 * time.Hour

	// A file is named after the time when it was begun.
	fileName = "20060102-150405.000000.jsonl"
)

var errNoFolder = errors.New("there is no state directory")

// A line is a Record in a file.
type line struct {
	Version int `json:"version"`
	Record
}

// Files is the history on disk of one config. All its processes share it without a lock: each appends
// whole lines in one write, and if two begin a file at once, the only cost is one more short file.
type Files struct {
	folder string

	mu      sync.Mutex
	checked map[string]checkedFile // by name, so that Damage reads a file only when it has changed
}

// FilesOf returns the Files of a config. Without a state directory, there are none and nothing can be written.
func FilesOf(stateDir, configPath string) *Files {
	if stateDir == "" {
		return &Files{}
	}
	return &Files{folder: state.FolderFor(filepath.Join(stateDir, "history"), configPath)}
}

// list returns the files, oldest first.
func (f *Files) list() (files []fs.FileInfo) {
	entries, _ := os.ReadDir(f.folder) // there is no folder until the first call is written
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !begun(info).IsZero() {
			files = append(files, info)
		}
	}
	return files
}

// begun returns the time in a file's name, or the zero time if the file does not belong to the history.
func begun(file fs.FileInfo) time.Time {
	t, _ := time.Parse(fileName, file.Name())
	return t
}

func (f *Files) path(name string) string { return filepath.Join(f.folder, name) }

// Append writes records, and returns how many of them it has written.
func (f *Files) Append(records []Record) (saved int, err error) {
	if len(records) == 0 {
		return 0, nil
	}
	if f.folder == "" {
		return 0, errNoFolder
	}
	if err := state.MakeFolder(f.folder); err != nil {
		return 0, err
	}
	for saved < len(records) && err == nil {
		var n int
		n, err = f.fillNewest(records[saved:])
		saved += n
	}
	return saved, err
}

// fillNewest writes as many records as fit in one file.
func (f *Files) fillNewest(records []Record) (saved int, _ error) {
	name, content := f.fileWithRoom()
	var batch []byte
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) { // an earlier write was cut short
		batch = append(batch, '\n')
	}
	start := len(batch)
	room := maxFileCalls - countLines(content)
	for _, record := range records[:min(len(records), room)] {
		batch = append(batch, wire.Encode(line{formatVersion, record})...)
		batch = append(batch, '\n')
		if len(content)+len(batch) >= maxFileBytes {
			break
		}
	}
	file, err := state.OpenAppend(f.path(name))
	if err != nil {
		return 0, err
	}
	written, err := file.Write(batch)
	return countLines(batch[min(start, written):written]), errors.Join(err, file.Close())
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// fileWithRoom returns the newest file and what it holds, or the name for a new one.
func (f *Files) fileWithRoom() (name string, content []byte) {
	next := time.Now()
	if files := f.list(); len(files) > 0 {
		last := files[len(files)-1]
		if last.Size() < maxFileBytes && time.Since(begun(last)) < maxFileSpan {
			content, err := state.ReadFile(f.path(last.Name()))
			if err == nil && countLines(content) < maxFileCalls {
				return last.Name(), content
			}
		}
		// The new file must sort last, even if the clock has been set back.
		if earliest := begun(last).Add(time.Microsecond); next.Before(earliest) {
			next = earliest
		}
	}
	return next.UTC().Format(fileName), nil
}

// Prune removes the files that are too many or too old.
func (f *Files) Prune() {
	files := f.list()
	for i, file := range files {
		if i < len(files)-maxFiles || time.Since(file.ModTime()) > maxDiskAge {
			_ = os.Remove(f.path(file.Name())) // another process may have been quicker
		}
	}
}
