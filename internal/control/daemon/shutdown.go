package daemon

import (
	"sync"

	"patchbay/internal/control"
)

// awaitingExit holds the connections of the commands that have asked for a shutdown. Only the end of the process
// closes them, which tells those commands that it is gone. The garbage collector would close one that nothing held.
var awaitingExit sync.Map

// Shutdown ends the daemon now. Its windows start another, as they do when it dies.
func (d *Daemon) Shutdown(conn *control.Conn) {
	awaitingExit.Store(conn, nil)
	_ = conn.Answer(control.Reply{Windows: d.stopAdmitting()}) // it ends even if the command has gone
	d.target.Log().Info("shutting down, as patchbay shutdown has asked")
	d.quit()
}

// stopAdmitting returns how many windows there are, without the commands in shells.
func (d *Daemon) stopAdmitting() (windows int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ending = true
	for w := range d.windows {
		if !w.dismissed && !w.shell {
			windows++
		}
	}
	return windows
}
