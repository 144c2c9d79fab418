package history

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"patchbay/internal/await"
	"patchbay/internal/config"
)

const (
	// maskDelay is how long a payload may stay as it came. It must be masked while the redactor still knows
	// a secret that has since been replaced. Under heavy traffic, most calls are forgotten before that costs anything.
	maskDelay = 30 * time.Second
	// saveDelay is how long a call waits for others to be written with it.
	saveDelay = 50 * time.Millisecond
	// ageCheck is how often an idle Store looks for what is too old.
	ageCheck = time.Hour
	// closeWait is how long Close waits for a disk.
	closeWait = time.Second
)

// saveState counts the calls that did not reach the disk, and keeps the last reason.
type saveState struct {
	lost    atomic.Int64
	failure atomic.Pointer[error]
}

var errTooSlow = errors.New("they came faster than the disk took them")

func (s *saveState) lose(calls int, why error) {
	s.lost.Add(int64(calls))
	s.failure.Store(&why)
}

// scheduleLocked sets the timer for a new entry, unless it is set soon enough.
func (s *Store) scheduleLocked(unsaved bool) {
	delay := maskDelay
	if unsaved {
		delay = saveDelay
	}
	if s.due == 0 || delay < s.due {
		s.due = delay
		s.timer.Reset(delay)
	}
}

// runUpkeep masks the new entries, saves those that are meant for the disk, and forgets what is too old.
func (s *Store) runUpkeep() {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	s.mu.Lock()
	s.expireLocked()
	first := s.firstRaw
	raw := s.copyLocked(first)
	s.firstRaw = s.next
	s.due = 0
	s.timer.Reset(ageCheck)
	s.mu.Unlock()

	var unsaved []Record
	for i := range raw {
		if e := &raw[i]; e.number != 0 {
			record := e.record(s.run, s.redactor)
			s.keepMasked(first+i, record)
			if e.unsaved {
				unsaved = append(unsaved, record)
			}
		}
	}
	if saved, err := s.files.Append(unsaved); err != nil {
		s.saving.lose(len(unsaved)-saved, err)
	}
	s.files.Prune()
}

// keepMasked replaces an entry's payloads by their masked form, if it is still there.
func (s *Store) keepMasked(position int, record Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if position < s.oldest || s.at(position).number == 0 {
		return
	}
	e := s.at(position)
	s.bytes -= e.payloadBytes()
	e.masked = &record
	e.arguments.head, e.answer.head = nil, nil
	if e.dropped != "" {
		e.dropPayloads(e.dropped)
	}
	s.bytes += e.payloadBytes()
	s.shedPayloadsLocked()
}

func (s *Store) expireLocked() {
	for s.oldest < s.next && time.Since(s.at(s.oldest).time) > maxAge {
		s.forgetOldestLocked()
	}
}

// Problem says what has been lost of the history on disk, or returns "".
func (s *Store) Problem() string {
	if failure := s.saving.failure.Load(); failure != nil {
		return fmt.Sprintf("The history could not write %d of its calls to disk: %v", s.saving.lost.Load(), *failure)
	}
	return s.files.Damage()
}

// UsesDisk reports whether calls are written to disk, or have been.
func (s *Store) UsesDisk() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usesDisk
}

// Close writes the calls that are meant for the disk. It gives up on a disk that does not take them.
func (s *Store) Close() {
	if s.UsesDisk() {
		await.AtMost(closeWait, s.runUpkeep)
	}
	s.Configure(config.HistoryOff)
	s.timer.Stop()
}
