package control

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"patchbay/internal/state"
)

// maxAddress is the longest socket path that every system takes.
const maxAddress = 100

const socketSuffix = ".sock"

const (
	// bindLock is the file that is locked while a socket is made, since until it listens it looks like a dead one.
	// Making it under another name would be simpler, but Windows does not promise that a renamed socket works.
	bindLock = "bind.lock"
	// bindLockWait bounds the wait for a holder of that lock who is frozen.
	bindLockWait = time.Second
)

// Home is the directory with the sockets of all running instances of one config.
type Home string

// HomeOf returns the Home of a config file.
func HomeOf(stateDir, configPath string) Home {
	name := state.Digest(state.Spelling(configPath))[:12] // short, for maxAddress
	return Home(filepath.Join(stateDir, "run", name))
}

// Create makes the directory, for its owner only. That is what guards the sockets.
func (h Home) Create() error {
	if err := state.MakeFolder(string(h)); err != nil {
		return err
	}
	return state.Restrict(string(h))
}

// Path returns the path of a file in the directory.
func (h Home) Path(name string) string { return filepath.Join(string(h), name) }

// DialAll connects to every running instance, and clears the sockets of those that died.
func (h Home) DialAll(ctx context.Context) (conns []*Conn) {
	entries, _ := os.ReadDir(string(h))
	for _, entry := range entries {
		instance, isSocket := strings.CutSuffix(entry.Name(), socketSuffix)
		if !isSocket {
			continue
		}
		if conn, err := h.Dial(ctx, instance); err == nil {
			conns = append(conns, conn)
		} else if refused(err) {
			h.clearIfDead(ctx, instance)
		}
	}
	return conns
}

// clearIfDead removes a socket that still refuses once no process is between binding and listening.
func (h Home) clearIfDead(ctx context.Context, instance string) {
	unlock, err := h.lockBinding(ctx)
	if err != nil {
		return // a later command clears it
	}
	defer unlock()
	if conn, err := h.Dial(ctx, instance); err == nil {
		conn.Close()
	} else if refused(err) {
		_ = os.Remove(h.Path(instance + socketSuffix))
	}
}

func (h Home) lockBinding(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, bindLockWait)
	defer cancel()
	return state.Lock(ctx, h.Path(bindLock))
}

// Dial connects to one instance.
func (h Home) Dial(ctx context.Context, instance string) (*Conn, error) {
	var socket net.Conn
	err := h.withAddress(instance+socketSuffix, func(address string) (err error) {
		socket, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	conn := newConn(socket)
	conn.Instance = instance
	return conn, nil
}

// Frozen reports whether an instance takes a connection and then says nothing for the given time.
func (h Home) Frozen(ctx context.Context, instance string, timeout time.Duration) bool {
	conn, err := h.Dial(ctx, instance)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	_, err = conn.Ask(Request{Op: OpPing}) // an earlier release answers with an error, which will do
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func refused(err error) bool {
	const windowsRefused = syscall.Errno(10061) // WSAECONNREFUSED
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsRefused)
}

// withAddress calls use with an address for a socket, by way of a short link if its own path is too long.
func (h Home) withAddress(name string, use func(address string) error) error {
	if len(h.Path(name)) <= maxAddress {
		return use(h.Path(name))
	}
	temp := "/tmp" // $TMPDIR can be long too
	if runtime.GOOS == "windows" {
		temp = ""
	}
	dir, err := os.MkdirTemp(temp, "patchbay")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "run")
	if err := os.Symlink(string(h), link); err != nil {
		return err
	}
	return use(filepath.Join(link, name))
}
