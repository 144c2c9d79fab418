package history

import (
	"crypto/rand"
	"iter"
	"strings"
	"sync"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// The bounds on what one process holds in memory.
const (
	maxCalls = 1000
	maxBytes = 4 << 20 // of payloads
	maxAge   = 24 * time.Hour
)

// Store holds the latest calls of one process. Adding one copies its payloads and does nothing else:
// masking and writing happen later, on another goroutine.
type Store struct {
	redactor *redact.Redactor
	files    *Files
	run      string // names this process in ids
	timer    *time.Timer

	mu       sync.Mutex
	setting  config.History
	usesDisk bool   // the setting is disk, or has been
	calls    uint64 // how many have had a number
	// The entries are a ring. Positions count up for ever, and those from oldest up to next are in use.
	entries      []entry
	oldest, next int
	firstWhole   int // the entries before this position have lost their payloads
	firstRaw     int // the entries before this position have been masked, and saved if need be
	bytes        int // of all payloads
	lastTime     time.Time
	due          time.Duration // the delay with which the timer was set for raw entries; 0 if none is waiting

	upkeep sync.Mutex // held for a whole turn of upkeep
	saving saveState
}

// NewStore returns a Store that keeps nothing until it is configured.
func NewStore(files *Files, redactor *redact.Redactor) *Store {
	run := strings.ToLower(rand.Text()[:runLength])
	s := &Store{redactor: redactor, files: files, run: run, setting: config.HistoryOff}
	s.timer = time.AfterFunc(maxAge, s.runUpkeep)
	return s
}

// Configure says what is kept from now on. Turning the history off also forgets what is in memory.
func (s *Store) Configure(setting config.History) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setting = setting
	s.usesDisk = s.usesDisk || setting == config.HistoryDisk
	if setting == config.HistoryOff {
		for s.oldest < s.next {
			s.forgetOldestLocked()
		}
	}
}

// Trail ties the rounds of a call to one record. The zero value is a call that has none yet.
type Trail struct {
	number uint64
	began  time.Time
}

// Exchange is what was sent in one round of a call, and what came back.
type Exchange struct {
	Params wire.Object
	Reply  call.Reply
}

// arguments returns what the params ask for. For a resource that is its URI.
func (x Exchange) arguments(method string) wire.Value {
	if method == call.ResourcesRead {
		return wire.Object{}.With("uri", x.Params.Get("uri")).Value()
	}
	return x.Params.Get("arguments")
}

// Add keeps a round that has ended, in place of the call's earlier round.
func (s *Store) Add(event *call.Event, exchange Exchange, trail *Trail) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.setting == config.HistoryOff {
		return
	}
	if trail.number == 0 {
		s.calls++
		*trail = Trail{s.calls, event.Time.Add(-event.Duration)}
	} else {
		s.forgetRoundLocked(trail.number)
	}
	e := s.appendLocked()
	*e = entry{
		number: trail.number, time: s.distinctTimeLocked(event.Time), duration: event.Time.Sub(trail.began),
		outcome: event.Outcome, client: event.Client, identity: event.Identity, method: event.Method,
		server: event.Server, name: event.Name + event.Requested, cause: event.Cause,
		arguments: valuePayload(exchange.arguments(event.Method)), unsaved: s.setting == config.HistoryDisk,
	}
	if exchange.Reply.Error != nil {
		e.isError = true
		e.answer = valuePayload(exchange.Reply.Error)
	} else {
		e.answer = objectPayload(exchange.Reply.Result)
	}
	if event.Kind == call.EventRound {
		e.outcome = InputRequired
	}
	if s.setting == config.HistoryUnset && event.Identity != "" {
		e.dropPayloads(Authenticated)
	}
	s.bytes += e.payloadBytes()
	s.shedPayloadsLocked()
	s.scheduleLocked(e.unsaved)
}

func (s *Store) at(position int) *entry { return &s.entries[position%maxCalls] }

func (s *Store) appendLocked() *entry {
	if s.next-s.oldest == maxCalls {
		if s.firstRaw == s.oldest && s.at(s.oldest).unsaved {
			s.saving.lose(1, errTooSlow)
		}
		s.forgetOldestLocked()
	}
	if len(s.entries) < maxCalls {
		s.entries = append(s.entries, entry{})
	}
	s.next++
	return s.at(s.next - 1)
}

// distinctTimeLocked gives each record a later time than the last, even if the clock has been set back.
func (s *Store) distinctTimeLocked(t time.Time) time.Time {
	t = time.UnixMicro(max(t.UnixMicro(), s.lastTime.UnixMicro()+1))
	s.lastTime = t
	return t
}

func (s *Store) forgetLocked(e *entry) {
	s.bytes -= e.payloadBytes()
	*e = entry{}
}

func (s *Store) forgetOldestLocked() {
	s.forgetLocked(s.at(s.oldest))
	s.oldest++
	s.firstWhole = max(s.firstWhole, s.oldest)
	s.firstRaw = max(s.firstRaw, s.oldest)
}

func (s *Store) forgetRoundLocked(number uint64) {
	for position := s.next - 1; position >= s.oldest; position-- {
		if e := s.at(position); e.number == number {
			s.forgetLocked(e)
			return
		}
	}
}

// shedPayloadsLocked drops the oldest payloads that do not fit. Their calls stay in the list.
func (s *Store) shedPayloadsLocked() {
	for ; s.bytes > maxBytes; s.firstWhole++ {
		e := s.at(s.firstWhole)
		s.bytes -= e.payloadBytes()
		e.dropPayloads(Displaced)
	}
}

// Select yields the records in memory that a query asks for, oldest first.
func (s *Store) Select(q Query) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		s.mu.Lock()
		s.expireLocked()
		entries := s.copyLocked(s.oldest)
		s.mu.Unlock()

		var chosen []*entry
		for i := range entries {
			e := &entries[i]
			if e.number != 0 && q.matches(new(e.heading(s.run))) {
				chosen = append(chosen, e)
			}
		}
		for _, e := range newest(chosen, q.Limit) {
			if !yield(q.trim(e.record(s.run, s.redactor))) {
				return
			}
		}
	}
}

// copyLocked returns the entries from a position on. Their payloads are never written to, so they can be shared.
func (s *Store) copyLocked(from int) []entry {
	entries := make([]entry, 0, s.next-from)
	for position := from; position < s.next; position++ {
		entries = append(entries, *s.at(position))
	}
	return entries
}
