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

	// masked is set once the fields above have given way to it. It holds no secret that was known then.
	masked *Record
}

// weight returns the memory that the entry's payloads take.
func (e *entry) weight() int {
	if r := e.masked; r != nil {
		return cap(r.Arguments) + cap(r.Result) + cap(r.Error)
	}
	return cap(e.arguments.head) + cap(e.answer.head)
}

func (e *entry) dropPayloads(why Reason) {
	e.arguments.head, e.answer.head, e.dropped = nil, nil, cmp.Or(e.dropped, why)
	if e.masked != nil {
		bare := *e.masked
		bare.Arguments, bare.Result, bare.Error, bare.Cut = nil, nil, nil, e.cuts(0, 0)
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
	if quote := r.complaint(); r.Outcome == call.Errored && quote != "" {
		r.Cause = quote
	}
	// An event names only a listed resource, since any other URI is a payload. It is kept on a payload's terms.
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

// complaint returns the beginning of what a failed call's answer says.
func (r *Record) complaint() string {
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
