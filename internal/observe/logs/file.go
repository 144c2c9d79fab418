package logs

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"patchbay/internal/state"
)

const (
	format     = 1
	fileSuffix = ".log"
	// maxFileBytes is the size at which a file is begun again, with the newest lines that fill half of it.
	maxFileBytes = 128 << 10
)

// A header is the first line of a file, as JSON. The server's lines follow as plain text.
type header struct {
	Format   int    `json:"format"`
	Server   string `json:"server"`
	Identity string `json:"identity,omitempty"`
	ProxyPID int    `json:"proxyPid"`
}

// filePrefix begins the names of a server's files. The ID of a Tail follows it.
func filePrefix(server string) string { return state.Digest(server) + "-" }

// A file is the saved copy of one Tail.
type file struct {
	path   string
	server string
	tail   *Tail
	seen   uint64 // how many of the Tail's lines have been written
	size   int    // after the last write that succeeded
}

// update writes the Tail's new lines. It reports whether it had to create the file.
func (f *file) update() (created bool, err error) {
	lines, next, _ := f.tail.Since(f.seen)
	if len(lines) == 0 {
		return false, nil
	}
	text := joinLines(lines)
	info, err := os.Stat(f.path)
	exists := err == nil
	switch {
	case !exists && f.size == 0 && len(text) <= maxFileBytes/2:
		err = f.append(f.header() + text)
		if err != nil {
			_ = os.Remove(f.path) // an empty file would take the place of a useful one
		}
	case exists && info.Size() == int64(f.size) && f.size+len(text) <= maxFileBytes:
		err = f.append(text)
	default: // it is full, is gone, or ends in a part of a line
		lines, next, _ = f.tail.Since(0)
		err = f.rewrite(lines)
	}
	if err != nil {
		return false, err
	}
	f.seen = next
	return !exists, nil
}

func (f *file) append(text string) error {
	if err := state.MakeFolder(filepath.Dir(f.path)); err != nil {
		return err
	}
	out, err := state.OpenAppend(f.path)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	if err = errors.Join(err, out.Close()); err == nil {
		f.size += len(text)
	}
	return err
}

func (f *file) rewrite(lines []string) error {
	text := joinLines(lines)
	for len(text) > maxFileBytes/2 {
		_, text, _ = strings.Cut(text, "\n")
	}
	text = f.header() + text
	err := state.Write(f.path, []byte(text))
	if err == nil {
		f.size = len(text)
	}
	return err
}

func (f *file) header() string {
	first := header{Format: format, Server: f.server, Identity: f.tail.Identity, ProxyPID: os.Getpid()}
	line, _ := json.Marshal(first) // it always encodes
	return string(line) + "\n"
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") + "\n" }
