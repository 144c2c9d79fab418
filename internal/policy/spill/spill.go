// Package spill saves results that are too large for a model, and lets it page through them.
package spill

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
	"patchbay/internal/era"
	"patchbay/internal/identity"
	"patchbay/internal/state"
	"patchbay/internal/wire"
)

// ReadTool is the name of the tool that pages through a saved result.
const ReadTool = "patchbay__read"

const (
	previewSize = 4 << 10
	// keptSize is the most of a result's structured content or _meta that stays in its stand-in.
	keptSize   = 16 << 10
	maxAge     = 24 * time.Hour
	maxTotal   = 1 << 30
	maxHandles = 10_000 // of each identity
)

// ErrUnknown is the error for a handle that this caller was not given, or whose file has been removed.
var ErrUnknown = errors.New("there is no saved result with this handle; it may have expired")

// Store is a directory of saved results.
type Store struct {
	dir    string
	log    hclog.Logger
	owners *identity.Cache[string, call.Owner]
}

// NewStore returns a Store in dir. With no dir it saves nothing, and results pass whole.
func NewStore(dir string, log hclog.Logger) *Store {
	return &Store{dir, log, identity.NewCache[string, call.Owner](maxHandles)}
}

func (s *Store) path(handle string) string { return filepath.Join(s.dir, handle+".json") }

// Bound returns a tool's result or, if it is over the limit, saves it and returns a stand-in. The tool may be nil.
func (s *Store) Bound(caller *call.Caller, tool *call.Item, result wire.Object, limit int) wire.Object {
	size := result.Size()
	if size <= limit || result == nil || s.dir == "" || era.NeedsInput(result) || era.IsTask(result) {
		return result
	}
	handle := strings.ToLower(rand.Text())
	if err := s.save(handle, result); err != nil {
		s.log.Warn("a large result cannot be saved, and is passed on whole", "error", err)
		return result
	}
	s.owners.Add(caller.Identity, handle, caller.Owner())

	standIn := slices.DeleteFunc(slices.Clone(result), func(m wire.Member) bool { return !stays(m, limit) })
	notice := fmt.Sprintf("The result is %d bytes, over the limit of %d, so patchbay saved it whole, as JSON, in %s. "+
		"Read it there, or page through it with %s and the handle %q.", size, limit, s.path(handle), ReadTool, handle)
	// A client refuses a success without the structured content that the tool promised, but checks no error.
	promised := tool != nil && tool.Definition.Get("outputSchema") != nil
	if promised && standIn.Get("structuredContent") == nil && !result.Get("isError").IsTrue() {
		standIn = standIn.With("isError", wire.True)
		notice += " The call itself succeeded, so do not repeat it: " +
			"this is marked as an error only because the structured result is left out."
	}
	saved := wire.Object{
		wire.Field("handle", wire.String(handle)),
		wire.Field("path", wire.String(s.path(handle))),
		wire.Field("size", wire.Int(int64(size))),
	}
	notice += " It begins:\n\n" + preview(result, min(previewSize, limit/2))
	return standIn.
		With("content", wire.Array(call.TextBlock(notice).Value())).
		WithMeta(standIn.Meta().With("patchbay/saved", saved.Value()))
}

// stays reports whether a member of a result goes into its stand-in.
func stays(m wire.Member, limit int) bool {
	switch m.Name {
	case "isError", "resultType":
		return len(m.Value) <= keptSize
	case "structuredContent", "_meta":
		return len(m.Value) <= min(keptSize, limit/4)
	}
	return false
}

func preview(result wire.Object, size int) string {
	var text string
	for first := range result.Get("content").Each {
		text = first.Get("text").Text()
		break
	}
	if text == "" {
		text = string(result.Value())
	}
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

func (s *Store) save(handle string, result wire.Object) error {
	s.Prune(int64(result.Size()))
	content := func(w io.Writer) error { return wire.Write(w, result) }
	return state.Apply(state.PrivateStream(s.path(handle), content))
}

// Page is a part of a saved result.
type Page struct {
	Text       string
	Start, End int64
	Size       int64
}

// Read returns about length bytes from offset, cut between characters.
func (s *Store) Read(caller *call.Caller, handle string, offset, length int64) (Page, error) {
	if owner, ok := s.owners.Get(handle); !ok || owner != caller.Owner() {
		return Page{}, ErrUnknown
	}
	file, err := os.Open(s.path(handle))
	if err != nil {
		return Page{}, ErrUnknown
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || offset > size {
		return Page{}, errors.Join(err, fmt.Errorf("the result has only %d bytes", size))
	}
	data, err := io.ReadAll(io.NewSectionReader(file, offset, length+2*utf8.UTFMax))
	start, end := nextRuneStart(data, 0), nextRuneStart(data, int(length))
	return Page{string(data[start:end]), offset + int64(start), offset + int64(end), size}, err
}

// nextRuneStart moves a position forward until it splits no character. It stays within data.
func nextRuneStart(data []byte, at int) int {
	limit := min(at+utf8.UTFMax, len(data))
	for at < limit && !utf8.RuneStart(data[at]) {
		at++
	}
	return min(at, len(data))
}

// Prune removes the results that are too old, and then the oldest until there is room for more bytes.
func (s *Store) Prune(more int64) {
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	total := more
	for _, file := range files {
		total += file.Size()
		if total > maxTotal || time.Since(file.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(s.dir, file.Name())) // another instance may have been first
		}
	}
}
