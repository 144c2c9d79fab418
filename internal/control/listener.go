package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"patchbay/internal/tick"
)

// socketCheck is how often a listener checks that its socket can still be found.
const socketCheck = time.Second

// A listener is this process's socket. It makes the socket anew if somebody removes it, or a directory above it.
type listener struct {
	home Home
	name string

	mu     sync.Mutex
	socket *net.UnixListener
	file   fs.FileInfo
	closed bool
}

// Listen opens this process's socket. Closing the listener removes it.
func (h Home) Listen() (net.Listener, error) {
	// Processes in different containers can have one pid.
	l := &listener{home: h, name: fmt.Sprintf("%d-%.6s", os.Getpid(), rand.Text())}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.bindLocked(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *listener) path() string { return l.home.Path(l.name + socketSuffix) }

// bindLocked makes a socket, which replaces the former one if all goes well.
func (l *listener) bindLocked() error {
	if err := l.home.Create(); err != nil {
		return err
	}
	// Without the lock, at worst a command clears the new socket, and the next check makes it again.
	if unlock, err := l.home.lockBinding(context.Background()); err == nil {
		defer unlock()
	}
	_ = os.Remove(l.path()) // whatever has taken the former socket's place
	var socket *net.UnixListener
	err := l.home.withAddress(l.name+socketSuffix, func(address string) (err error) {
		socket, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	if err != nil {
		return err
	}
	socket.SetUnlinkOnClose(false) // its successor has the same path
	if err := os.Chmod(l.path(), 0o600); err != nil {
		_ = os.Remove(l.path())
		return errors.Join(err, socket.Close())
	}
	if l.socket != nil {
		l.socket.Close()
	}
	l.socket = socket
	l.file, _ = os.Lstat(l.path()) // if it has gone already, the next check sees that
	return nil
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		socket := l.current()
		_ = socket.SetDeadline(tick.Next(socketCheck))
		conn, err := socket.Accept()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return conn, err
		}
		l.restore()
	}
}

func (l *listener) restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	file, err := os.Lstat(l.path())
	if inPlace := err == nil && os.SameFile(file, l.file); !inPlace && !l.closed {
		_ = l.bindLocked() // the next check tries again
	}
}

func (l *listener) current() *net.UnixListener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.socket
}

func (l *listener) Addr() net.Addr { return l.current().Addr() }

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	_ = os.Remove(l.path()) // at worst the next command clears it
	return l.socket.Close()
}
