package control

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
)

// Conn is a connection to or from an instance.
type Conn struct {
	net.Conn
	// Instance tells apart the instances that were dialled.
	Instance string
	buffered *bufio.Reader
}

func newConn(conn net.Conn) *Conn { return &Conn{Conn: conn, buffered: bufio.NewReader(conn)} }

// unlessAbandoned is an accepted connection that drops what a peer sent before it hung up.
// An instance that was frozen would otherwise run, when it thaws, the calls and commands that were given up long ago.
type unlessAbandoned struct{ net.Conn }

func (c unlessAbandoned) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && peerHasClosed(c.Conn) {
		return 0, io.EOF
	}
	return n, err
}

// Read returns the bytes that follow the last request or reply, including any that are already buffered.
func (c *Conn) Read(p []byte) (int, error) { return c.buffered.Read(p) }

// Ask sends a request and returns its first reply.
func (c *Conn) Ask(request Request) (Reply, error) {
	if err := json.NewEncoder(c).Encode(request); err != nil {
		return Reply{}, err
	}
	reply, err := c.Next()
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("patchbay ended before it answered: %w", err)
	}
	return reply, err
}

// Next returns a further reply. One that reports an error is returned as that error.
func (c *Conn) Next() (Reply, error) {
	reply, err := receive[Reply](c)
	switch {
	case err != nil || reply.Error == "":
		return reply, err
	case reply.Unknown:
		return reply, &NotFoundError{reply.Error}
	}
	return reply, errors.New(reply.Error)
}

// Answer sends a reply.
func (c *Conn) Answer(reply Reply) error {
	encoder := json.NewEncoder(c)
	encoder.SetEscapeHTML(false) // so that a payload reads as it was sent
	return encoder.Encode(reply)
}

func receive[T Request | Reply](c *Conn) (message T, err error) {
	line, err := c.buffered.ReadBytes('\n')
	if err != nil {
		return message, err
	}
	err = json.Unmarshal(line, &message)
	return message, err
}
