package logs

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"patchbay/internal/await"
	"patchbay/internal/state"
)

const (
	// A line is written at once, in case patchbay is killed. After saveBurst writes, they come an interval apart.
	saveBurst    = 20
	saveInterval = 100 * time.Millisecond
	// closeWait is how long a slow disk can hold up patchbay's exit.
	closeWait = 500 * time.Millisecond
)

// A Store saves the Tails of one config's servers, so that they outlive the process.
//
// Each Tail has a file of its own. Processes therefore share no file and take no lock,
// and one that is killed can spoil nothing but its own last line.
type Store struct {
	dir string
	log hclog.Logger

	saving   sync.WaitGroup
	pruneAll sync.Once
	warn     sync.Once
}

// NewStore returns the Store of a config file. Without both paths it returns nil, which saves nothing.
func NewStore(stateDir, configPath string, log hclog.Logger) *Store {
	if stateDir == "" || configPath == "" {
		return nil
	}
	return &Store{dir: folderOf(stateDir, configPath), log: log}
}

func folderOf(stateDir, configPath string) string {
	return state.FolderFor(filepath.Join(stateDir, "logs"), configPath)
}

// Save copies a server's Tail to a file in the background, until ended is closed.
// The Tail is the only buffer, so a slow disk skips lines and holds up no writer.
func (s *Store) Save(server string, tail *Tail, ended <-chan struct{}) {
	if s == nil {
		return
	}
	f := s.fileFor(server, tail)
	s.saving.Go(func() {
		defer s.update(f)
		pace := rate.NewLimiter(rate.Every(saveInterval), saveBurst)
		for {
			_, _, more := tail.Since(f.seen)
			s.update(f)
			select {
			case <-more:
			case <-ended:
				return
			}
			select {
			case <-time.After(pace.Reserve().Delay()):
			case <-ended:
				return
			}
		}
	})
}

func (s *Store) fileFor(server string, tail *Tail) *file {
	return &file{path: filepath.Join(s.dir, filePrefix(server)+tail.ID()+fileSuffix), server: server, tail: tail}
}

func (s *Store) update(f *file) {
	created, err := f.update()
	if err != nil {
		s.warn.Do(func() { s.log.Warn("cannot save a server's log", "server", f.server, "error", err) })
	}
	if created {
		pruneServer(s.dir, f.server)
		s.pruneAll.Do(func() { pruneAll(filepath.Dir(s.dir)) })
	}
}

// Close waits briefly for the last lines to be written. Every Save must have been ended.
func (s *Store) Close() {
	if s == nil {
		return
	}
	await.AtMost(closeWait, s.saving.Wait)
}
