package pin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
	"patchbay/internal/wire"
)

const (
	format = 1
	// approvalWait is how long an approval waits for another process to let go of the lock.
	approvalWait = 10 * time.Second
)

// Store is the pins of one config's servers.
type Store struct {
	Dir      string // empty for pins that last only as long as the process
	Redactor *redact.Redactor
}

// Dir returns where the pins of a config are kept. They follow a server's
// name and not its command, since a new version is just what they should catch.
func Dir(stateDir, configPath string) string {
	if stateDir == "" {
		return ""
	}
	return state.FolderFor(filepath.Join(stateDir, "pins"), configPath)
}

func (st Store) path(server string) string {
	return filepath.Join(st.Dir, state.Digest(server)+".json")
}

// setOf returns a Set that trusts exactly these tools.
func (st Store) setOf(tools []*call.Item) *Set {
	empty := newSet(nil, st.Redactor)
	return empty.with(empty.Changes(tools))
}

// Load returns a server's pins, or nil if it has none.
func (st Store) Load(server string) *Set {
	if st.Dir == "" {
		return nil
	}
	data, err := state.ReadFile(st.path(server))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, syntaxErr := wire.ParseValue(data)
	version, _ := file.Get("format").Int()
	s := newSet(nil, st.Redactor)
	switch {
	case err != nil:
		s.Err = fmt.Errorf("its pin file cannot be read: %w", err)
	case version > format:
		s.Err = fmt.Errorf("its pin file %s was written by a newer patchbay", st.path(server))
	case syntaxErr != nil || version != format || !file.Get("tools").IsObject():
		s.Err = fmt.Errorf("its pin file %s is damaged", st.path(server))
	default:
		s = newSet(file.Get("tools").Object(), st.Redactor)
	}
	return s
}

// First pins the tools of a server that has no pins yet, and returns the pins
// in force. They hold for this process even when the error says that they were not saved.
func (st Store) First(ctx context.Context, server string, tools []*call.Item) (*Set, error) {
	first := st.setOf(tools)
	err := st.update(ctx, server, func(saved *Set) *Set {
		if saved != nil { // another instance was first
			first = saved
			return nil
		}
		return first
	})
	return first, err
}

// Approve trusts changed tools. A file that could not be read is set aside.
func (st Store) Approve(server string, changes []Change) error {
	ctx, cancel := context.WithTimeout(context.Background(), approvalWait)
	defer cancel()
	return st.update(ctx, server, func(saved *Set) *Set {
		if saved == nil {
			saved = newSet(nil, st.Redactor)
		}
		return saved.with(changes)
	})
}

// update saves what edit returns, unless that is nil, under a lock that all instances share.
func (st Store) update(ctx context.Context, server string, edit func(saved *Set) *Set) error {
	if st.Dir == "" {
		return nil
	}
	unlock, err := state.Lock(ctx, filepath.Join(st.Dir, "lock"))
	if err != nil {
		return fmt.Errorf("locking the pins in %s: %w", st.Dir, err)
	}
	defer unlock()
	saved := st.Load(server)
	next := edit(saved)
	if next == nil {
		return nil
	}
	file := wire.Object{
		wire.Field("format", wire.Int(format)),
		wire.Field("server", wire.String(server)),
		wire.Field("tools", next.ordered.Value()),
	}
	pins := state.PrivateFile(st.path(server), file.Value())
	if saved == nil || saved.Err == nil {
		return state.Apply(pins)
	}
	unreadable, err := state.ReadFile(st.path(server))
	if err != nil {
		return fmt.Errorf("the pin file cannot be set aside, so move it away first: %w", err)
	}
	return state.Apply(state.PrivateFile(st.path(server)+".unreadable", unreadable), pins)
}
