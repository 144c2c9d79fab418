package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"patchbay/internal/config/textfile"
)

const (
	// maxReadBytes is far more than patchbay puts in one file.
	maxReadBytes = 8 * maxFileBytes
	// writeTime is how long a reader gives another process to finish its line.
	writeTime = 20 * time.Millisecond
)

// Select returns the records on disk that a query asks for, oldest first.
// It reads only the files that have changed since the given time.
func (f *Files) Select(q Query, changedSince time.Time) []Record {
	var chosen []Record
	later := map[string]bool{} // the calls of which a later round has been read
	for _, file := range slices.Backward(f.list()) {
		if q.Limit > 0 && len(chosen) >= q.Limit {
			break
		}
		if file.ModTime().Before(changedSince) {
			continue
		}
		records, _ := f.read(file) // Damage reports the rest
		for _, r := range slices.Backward(records) {
			if !later[r.ID] && q.matches(&r) && time.Since(r.Time) <= maxDiskAge {
				chosen = append(chosen, q.trim(r))
			}
			later[r.ID] = true
		}
	}
	return Merge(chosen, q.Limit)
}

// read returns the records of a file that can be read, and an error if there are others.
func (f *Files) read(file fs.FileInfo) (records []Record, fault error) {
	content, err := textfile.Read(f.path(file.Name()), maxReadBytes)
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		time.Sleep(writeTime)
		content, err = textfile.Read(f.path(file.Name()), maxReadBytes)
	}
	if errors.Is(err, fs.ErrNotExist) { // it has been pruned meanwhile
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	for text := range bytes.Lines(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		if record, err := parseLine(text); err != nil {
			fault = err
		} else {
			records = append(records, record)
		}
	}
	return records, fault
}

var (
	errDamaged = errors.New("is damaged")
	errNewer   = errors.New("has lines from a newer patchbay")
)

func parseLine(text []byte) (Record, error) {
	var l line
	err := json.Unmarshal(text, &l)
	switch {
	case l.Version > formatVersion:
		return Record{}, errNewer
	case err != nil || l.Version != formatVersion || l.ID == "":
		return Record{}, errDamaged
	}
	return l.Record, nil
}

// A checkedFile is what was wrong with a file, if anything, when it was last read.
type checkedFile struct {
	info  fs.FileInfo
	fault error
}

// Damage names a file of which some calls cannot be read, or returns "".
func (f *Files) Damage() (problem string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	checked := map[string]checkedFile{}
	for _, file := range f.list() {
		known, ok := f.checked[file.Name()]
		if !ok || known.info.Size() != file.Size() || !known.info.ModTime().Equal(file.ModTime()) {
			_, fault := f.read(file)
			known = checkedFile{file, fault}
		}
		checked[file.Name()] = known
		if known.fault != nil {
			problem = fmt.Sprintf("Calls are missing from the history, because %s %v", f.path(file.Name()), known.fault)
		}
	}
	f.checked = checked
	return problem
}
