package state

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Change gives one file new content, or removes it. A symlink is followed, and missing folders are made.
// A new file or folder is for its owner only.
type Change struct {
	path    string
	content func(io.Writer) error // nil for a removal
	private bool
	reserve string // a file to overwrite and rename, in place of a new temporary one
}

// UserFile changes a file that is the user's, such as a config. Its mode, owner and group stay.
// The change is refused if they cannot, or if the file is read-only.
func UserFile(path string, data []byte) Change {
	return Change{path: path, content: writing(data)}
}

// PrivateFile changes a file in the state directory. It is for its owner only.
// It keeps its owner and group where it can.
func PrivateFile(path string, data []byte) Change { return PrivateStream(path, writing(data)) }

// PrivateStream is PrivateFile for content that is too large to copy in memory.
func PrivateStream(path string, content func(io.Writer) error) Change {
	return Change{path: path, content: content, private: true}
}

// Removal removes a file in the state directory.
func Removal(path string) Change { return Change{path: path, private: true} }

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Write replaces one file in the state directory.
func Write(path string, data []byte) error { return Apply(PrivateFile(path, data)) }

// Apply makes all the changes or none.
func Apply(changes ...Change) error {
	prepared, err := Prepare(changes...)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return prepared.Commit()
}

// Prepared is changes whose content is on the disk, but not yet in place.
type Prepared struct {
	drafts []*draft
	undos  []*draft // the old content of each file. The last needs none, since nothing can fail after it.
}

// Prepare does all of the work that needs room on the disk, and changes none of the files. Close must follow.
func Prepare(changes ...Change) (*Prepared, error) {
	p := new(Prepared)
	for i, change := range changes {
		if err := p.add(change, i < len(changes)-1); err != nil {
			p.Close()
			return nil, fmt.Errorf("cannot write %s: %w", change.path, err)
		}
	}
	return p, nil
}

func (p *Prepared) add(change Change, needsUndo bool) error {
	next := &draft{Change: change}
	p.drafts = append(p.drafts, next)
	if err := next.write(); err != nil || !needsUndo {
		return err
	}
	undo := &draft{Change: next.reverse()}
	p.undos = append(p.undos, undo)
	return undo.write()
}

// Commit puts the files in place, in order. If one fails, it puts the earlier ones back.
// A crash leaves each file either old or new.
func (p *Prepared) Commit() error {
	for i, next := range p.drafts {
		if err := next.commit(); err != nil {
			return errors.Join(fmt.Errorf("cannot write %s: %w", next.path, err), p.undoFirst(i))
		}
	}
	for _, done := range p.drafts {
		done.newFolders = nil
	}
	return nil
}

func (p *Prepared) undoFirst(count int) error {
	for _, undo := range slices.Backward(p.undos[:count]) {
		if err := undo.commit(); err != nil {
			// Going on would skip a step of the order that the caller chose as safe.
			return fmt.Errorf("cannot put %s back as it was: %w", undo.path, err)
		}
	}
	return nil
}

// Close removes the temporary files and, unless Commit has succeeded, the folders that were made for them.
func (p *Prepared) Close() {
	for _, d := range slices.Backward(slices.Concat(p.drafts, p.undos)) {
		d.discard()
	}
}
