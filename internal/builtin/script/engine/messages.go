package engine

import "patchbay/internal/wire"

// Job is the first line that the engine reads.
type Job struct {
	Code   string
	Memory int
}

// Encode returns the job as the engine reads it.
func (j Job) Encode() wire.Value {
	return wire.Object{wire.Field("code", wire.String(j.Code)), wire.Field("memory", wire.Int(int64(j.Memory)))}.Value()
}

func parseJob(line []byte) (Job, error) {
	job, err := wire.ParseValue(line)
	memory, _ := job.Get("memory").Int()
	return Job{Code: job.Get("code").Text(), Memory: int(memory)}, err
}

// Kind is what a Report tells of.
type Kind string

// The kinds of report. The first three are requests, each of which gets an Answer.
const (
	Call     Kind = "call"     // of the tool in Text, with the arguments in Value
	Search   Kind = "search"   // with the arguments of patchbay__search in Value
	Describe Kind = "describe" // the tool in Text
	Log      Kind = "log"      // the line in Text
	Wait     Kind = "wait"     // the script can go on only with an Answer
	Return   Kind = "return"   // the script has ended with Value
	Throw    Kind = "throw"    // the script has ended with the error in Text, at Line if that is not 0
)

// Report is a line that the engine writes. A script can shape it, so no part of it is to be trusted.
type Report struct {
	Kind  Kind
	ID    int64 // of a request
	Text  string
	Line  int64
	Value wire.Value
}

// ParseReport reads a report, and takes ownership of the line.
func ParseReport(line []byte) (Report, error) {
	value, err := wire.ParseValue(line)
	members := value.Narrow()
	r := Report{Kind: Kind(members.Get("kind").Text()), Text: members.Get("text").Text(), Value: members.Get("value")}
	r.ID, _ = members.Get("id").Int()
	r.Line, _ = members.Get("line").Int()
	return r, err
}

// Answer settles the promise of a request: with Value, or else with an error that has Message and Outcome.
type Answer struct {
	ID               int64
	Value            wire.Value
	Message, Outcome string
}

// Encode returns the answer as the engine reads it.
func (a Answer) Encode() wire.Value {
	id := wire.Field("id", wire.Int(a.ID))
	if a.Value != nil {
		return wire.Object{id, wire.Field("value", a.Value)}.Value()
	}
	return wire.Object{
		id, wire.Field("message", wire.String(a.Message)), wire.Field("outcome", wire.String(a.Outcome)),
	}.Value()
}
