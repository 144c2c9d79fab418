package control

import (
	"errors"
	"io"

	"patchbay/internal/observe/history"
)

// history sends an empty Reply, and then one for each call, so that all of them are never encoded at once.
func (s Server) history(conn *Conn, query history.Query) error {
	err := conn.Answer(Reply{})
	for record := range s.Target.History().Select(query) {
		if err = conn.Answer(Reply{Call: &record}); err != nil {
			break
		}
	}
	return err
}

// History returns the calls that the instance holds in memory.
func (c *Conn) History(query history.Query) (records []history.Record, _ error) {
	reply, err := c.Ask(Request{Op: OpHistory, History: query})
	for ; err == nil; reply, err = c.Next() {
		if reply.Call != nil {
			records = append(records, *reply.Call)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records, err
}
