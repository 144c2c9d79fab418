// Package history keeps the latest calls with what was sent and what came back: in memory, and on request on disk.
package history

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// InputRequired is the outcome of a call whose client has been asked a question, and has not come back yet.
const InputRequired call.Outcome = "input_required"

// Record is one call, as history --json prints it and as a file holds it.
type Record struct {
	ID         string       `json:"id"`
	Time       time.Time    `json:"time"` // when it ended
	Client     string       `json:"client"`
	Identity   string       `json:"identity,omitempty"`
	Method     string       `json:"method"`
	Server     string       `json:"server"`
	Tool       string       `json:"tool"`
	Prompt     string       `json:"prompt,omitempty"`
	Resource   string       `json:"resource,omitempty"`
	Outcome    call.Outcome `json:"outcome"`
	DurationMs float64      `json:"durationMs"`
	Cause      string       `json:"cause"`

	Arguments wire.Value `json:"arguments,omitempty"`
	Result    wire.Value `json:"result,omitempty"`
	Error     wire.Value `json:"error,omitempty"`
	Cut       []Cut      `json:"cut,omitempty"`
}

// Cut says that a Record does not have all of a payload.
type Cut struct {
	Field     string `json:"field"` // arguments, result or error
	Bytes     int    `json:"bytes"` // of the whole payload
	KeptBytes int    `json:"keptBytes"`
	Reason    Reason `json:"reason"`
}

// Reason is why a payload is cut.
type Reason string

// The reasons.
const (
	TooLarge      Reason = "too_large"
	Displaced     Reason = "displaced"
	Authenticated Reason = "authenticated"
)

// Explain words the reason for a person.
func (r Reason) Explain() string {
	switch r {
	case TooLarge:
		return "the rest is too large to keep"
	case Displaced:
		return "later calls have taken the room"
	case Authenticated:
		return "its client authenticates, and the config does not set history"
	}
	return string(r)
}

// Name returns the tool, prompt or resource that was called.
func (r *Record) Name() string { return cmp.Or(r.Tool, r.Prompt, r.Resource) }

// Duration returns how long the call took, over all its rounds.
func (r *Record) Duration() time.Duration {
	return time.Duration(r.DurationMs * float64(time.Millisecond))
}

// Failed reports whether the call has ended in anything but success.
func (r *Record) Failed() bool { return r.Outcome != call.OK && r.Outcome != InputRequired }

// runLength is how many random characters name a process.
const runLength = 6

// IsID reports whether text has the form of a call's id: the name of a process, a dash and a number.
func IsID(text string) bool {
	run, number, _ := strings.Cut(text, "-")
	_, err := strconv.ParseUint(number, 10, 64)
	return len(run) == runLength && err == nil
}

// runOf returns the part of an id that names the process which made it.
func runOf(id string) string {
	run, _, _ := strings.Cut(id, "-")
	return run
}

// Query selects records. The zero value selects all.
type Query struct {
	ID      string       `json:"id,omitempty"`
	Server  string       `json:"server,omitempty"`
	Tool    string       `json:"tool,omitempty"` // a prompt or a resource too
	Outcome call.Outcome `json:"outcome,omitempty"`
	Failed  bool         `json:"failed,omitempty"`
	// Since leaves out the calls that ended before a follower began, and After those that it has seen.
	Since time.Time `json:"since,omitzero"`
	After Position  `json:"after,omitempty"`
	// Limit keeps only that many of the newest calls. Zero keeps all.
	Limit int `json:"limit,omitempty"`
	// Brief leaves out the payloads.
	Brief bool `json:"brief,omitempty"`
}

func (q *Query) matches(r *Record) bool {
	return (q.ID == "" || strings.EqualFold(q.ID, r.ID)) &&
		(q.Server == "" || q.Server == r.Server) &&
		(q.Tool == "" || q.Tool == r.Name()) &&
		(q.Outcome == "" || q.Outcome == r.Outcome) &&
		(!q.Failed || r.Failed()) &&
		r.Time.After(q.Since) && r.Time.After(q.After[runOf(r.ID)])
}

// newest applies the limit to a list that has the oldest first.
func newest[T any](list []T, limit int) []T {
	if limit > 0 && len(list) > limit {
		return list[len(list)-limit:]
	}
	return list
}

func (q *Query) trim(r Record) Record {
	if q.Brief {
		r.Arguments, r.Result, r.Error = nil, nil, nil
	}
	return r
}

// Position is the time of the last record that has been seen of each process.
// That is exact, since no process gives two records one time.
type Position map[string]time.Time

// Pass moves the position past a record.
func (p Position) Pass(r *Record) {
	if run := runOf(r.ID); r.Time.After(p[run]) {
		p[run] = r.Time
	}
}

// Merge returns the newest records up to a limit, oldest first and each call once.
// A later round replaces an earlier one, and of two copies of one round the first counts.
func Merge(records []Record, limit int) []Record {
	places := make(map[string]int, len(records))
	var merged []Record
	for _, r := range records {
		if i, seen := places[r.ID]; !seen {
			places[r.ID] = len(merged)
			merged = append(merged, r)
		} else if r.Time.After(merged[i].Time) {
			merged[i] = r
		}
	}
	slices.SortStableFunc(merged, func(a, b Record) int { return a.Time.Compare(b.Time) })
	return newest(merged, limit)
}
