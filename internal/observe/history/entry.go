package history

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// maxQuote is how many characters of a payload a cause or a name repeats.
const maxQuote = 300

// An entry is a call as the Store holds it. Making a Record of it is left until one is needed.
type entry struct {
	number   uint64 // of the call in this process; 0 once a later round has replaced it
	time     time.Time
	duration time.Duration
	outcome  call.Outcome

	client, identity, method, server, name, cause string

	arguments, answer payload
	isError           bool   // the answer is a JSON-RPC error
	dropped           Reason // why there is nothing of the payloads
	unsaved           bool   // it has yet to be written to disk

	// masked is the entry's Record, without the secrets that were known when upkeep made it.
	// Once it is set, it holds the only copy of the payloads.
	masked *Record
}

// payloadBytes returns the memory that the entry's payloads take.
func (e *entry) payloadBytes() int {
	if r := e.masked; r != nil {
		return cap(r.Arguments) + cap(r.Result) + cap(r.Error)
	}
	return cap(e.arguments.head) + cap(e.answer.head)
}

func (e *entry) dropPayloads(why Reason) {
	e.arguments.head, e.answer.head = nil, nil
	e.dropped = cmp.Or(e.dropped, why)
	if e.masked != nil {
		bare := *e.masked // a copy, since a reader may hold the old one
		bare.Arguments, bare.Result, bare.Error = nil, nil, nil
		bare.Cut = e.cuts(0, 0)
		e.masked = &bare
	}
}

// heading returns the part of the Record by which a Query selects.
func (e *entry) heading(run string) Record {
	r := Record{
		ID: run + "-" + strconv.FormatUint(e.number, 10), Time: e.time.UTC(), DurationMs: milliseconds(e.duration),
		Client: e.client, Identity: e.identity, Method: e.method, Server: e.server, Outcome: e.outcome, Cause: e.cause,
	}
	switch e.method {
	case call.PromptsGet:
		r.Prompt = e.name
	case call.ResourcesRead:
		r.Resource = e.name
	default:
		r.Tool = e.name
	}
	return r
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// record returns the entry without any secret that is known now, or was when it was masked.
func (e *entry) record(run string, redactor *redact.Redactor) Record {
	if e.masked != nil {
		return e.masked.Masked(redactor)
	}
	r := e.heading(run)
	arguments, argumentsKept := e.arguments.shown(redactor)
	answer, answerKept := e.answer.shown(redactor)
	r.Arguments, r.Cut = arguments, e.cuts(argumentsKept, answerKept)
	if e.isError {
		r.Error = answer
	} else {
		r.Result = answer
	}
	if quote := r.errorText(); r.Outcome == call.Errored && quote != "" {
		r.Cause = quote
	}
	// An event names a resource only if it is listed, since any other URI may hold private data.
	// Such a URI is taken from the arguments, so it is shown only if they were kept.
	if r.Method == call.ResourcesRead && r.Resource == "" {
		r.Resource = shortened(r.Arguments.Get("uri").Text())
	}
	r.maskTexts(redactor)
	return r
}

// Masked returns a copy without the secrets that have become known since the record was made.
func (r *Record) Masked(redactor *redact.Redactor) Record {
	masked := *r
	for _, value := range []*wire.Value{&masked.Arguments, &masked.Result, &masked.Error} {
		if redactor.HasKnown(string(*value)) {
			*value, _ = payload{*value, len(*value)}.shown(redactor)
		}
	}
	masked.maskTexts(redactor)
	return masked
}

func (r *Record) maskTexts(redactor *redact.Redactor) {
	for _, text := range []*string{&r.Client, &r.Tool, &r.Prompt, &r.Resource, &r.Cause} {
		*text = redactor.HideKnown(*text)
	}
}

func (e *entry) cuts(argumentsKept, answerKept int) (cuts []Cut) {
	answerField, reason := "result", cmp.Or(e.dropped, TooLarge)
	if e.isError {
		answerField = "error"
	}
	if argumentsKept < e.arguments.size {
		cuts = append(cuts, Cut{"arguments", e.arguments.size, argumentsKept, reason})
	}
	if answerKept < e.answer.size {
		cuts = append(cuts, Cut{answerField, e.answer.size, answerKept, reason})
	}
	return cuts
}

// errorText returns the beginning of what a failed call's answer says.
func (r *Record) errorText() string {
	text := r.Error.Get("message").Text()
	for block := range r.Result.Get("content").Each {
		if text = block.Get("text").Text(); text != "" {
			break
		}
	}
	return shortened(text)
}

func shortened(text string) string {
	if runes := []rune(text); len(runes) > maxQuote {
		return string(runes[:maxQuote]) + "…"
	}
	return strings.TrimSpace(text)
}
