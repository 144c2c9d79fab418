package wire

import (
	"bytes"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxBatch = 1000
	// maxMembers bounds the objects that are taken apart in every message.
	// A member in memory can be ten times its text.
	maxMembers = 10_000
)

var envelopeKeys = []string{"jsonrpc", "id", "method", "params", "result", "error"}

// byteOrderMark is what the text writers of .NET and PowerShell put before their first frame.
const byteOrderMark = "\ufeff"

func withoutMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte(byteOrderMark)) }

// Fault is why a frame is no usable message, with what could be read of it.
type Fault struct {
	Cause *Error
	// ID is the id of the request to refuse, or of the request that a faulty response was meant for.
	ID       Value
	Response bool
	Request  bool // it is meant as one, and its sender waits for an answer
	// HasMethod is set for an oversized frame that shows a method or params, and so is no response.
	HasMethod bool
}

func (f *Fault) Error() string { return f.Cause.Message }

// IsBatch reports whether a frame is an array of messages.
func IsBatch(frame []byte) bool { return Value(withoutMark(frame)).Kind() == '[' }

// ParseBatch cuts a batch into its frames, and takes ownership of it.
func ParseBatch(frame []byte) ([]Value, *Fault) {
	value, err := ParseValue(withoutMark(frame))
	if err != nil {
		return nil, notJSON(err)
	}
	var frames []Value
	for frame := range value.Each {
		frames = append(frames, frame)
		if len(frames) > maxBatch {
			return nil, &Fault{Cause: Errorf(mcp.INVALID_REQUEST, "a batch can hold at most %d messages", maxBatch)}
		}
	}
	if len(frames) == 0 {
		return nil, &Fault{Cause: Errorf(mcp.INVALID_REQUEST, "the batch is empty")}
	}
	return frames, nil
}

// Parse scans one message, and takes ownership of the frame.
func Parse(frame []byte) (Message, *Fault) {
	m, _, fault := parse(frame)
	return m, fault
}

func parse(frame []byte) (m Message, isUTF8 bool, fault *Fault) {
	frame = bytes.TrimRight(withoutMark(frame), "\r\n")
	if !Value(frame).IsObject() {
		if _, err := ParseValue(frame); err != nil {
			return Message{}, false, notJSON(err)
		}
		return Message{}, false, &Fault{Cause: Errorf(mcp.INVALID_REQUEST, "a message must be a JSON object")}
	}
	var room [6]Member
	s := scanner{data: frame}
	envelope, payload := s.envelope(room[:0])
	if err := s.end(); err != nil {
		return Message{}, false, invalidFrame(frame, err)
	}
	m, fault = assemble(envelope, payload)
	if s.sawEmptyArray {
		m.mendEmptyArrays()
	}
	return m, !s.sawNonUTF8, fault
}

// envelope returns the members of a frame and, from the same pass, those
// of its params or result. In the envelope an empty object stands for the latter.
func (s *scanner) envelope(envelope Object) (_, payload Object) {
	for more := s.enter('}'); more; more = s.next('}') {
		m := Field(nameOf(s.name()), EmptyObject)
		isPayload := (m.Name == "params" || m.Name == "result") && payload == nil
		if isPayload && s.peek() == '{' {
			payload = s.object(maxMembers + 1)
		} else if value := s.value(); isPayload && value.IsEmptyArray() {
			payload = Object{}
		} else {
			m.Value = value
		}
		if len(envelope) <= maxMembers {
			envelope = append(envelope, m)
		}
	}
	return envelope, payload
}

func assemble(envelope, payload Object) (Message, *Fault) {
	id, method, params := envelope.Get("id"), envelope.Get("method"), envelope.Get("params")
	result, failure := envelope.Get("result"), envelope.Get("error")
	versioned := isVersioned(envelope)
	name := nameOf(method)
	usableID := id.IsString() || id.Kind() == '0'
	// A line of a JSON log can have an id too, so a response must look like one in full.
	response := versioned && method == nil && (result != nil || failure.IsSet())

	refuse := func(code int, format string, args ...any) (Message, *Fault) {
		fault := &Fault{Cause: Errorf(code, format, args...), Response: response}
		if usableID {
			fault.ID = id
			fault.Request = versioned && method != nil
		}
		return Message{}, fault
	}
	if err := envelope.CheckKeys(envelopeKeys...); err != nil {
		return refuse(mcp.INVALID_REQUEST, "%v", err)
	}
	switch {
	case !versioned:
		return refuse(mcp.INVALID_REQUEST, `"jsonrpc" must be "2.0"`)
	case len(envelope) > maxMembers || len(payload) > maxMembers || tooWide(failure) || tooWide(payload.Get("_meta")):
		return refuse(mcp.INVALID_REQUEST,
			"a message, its params, result or error, or their _meta has more than %d members", maxMembers)
	case response && failure.IsSet():
		return Message{ID: id, Error: failure}, nil
	case response && (params != nil || result.IsSet() && !result.IsObject()):
		return refuse(mcp.INVALID_REQUEST, `"result" must be an object, with no "params" beside it`)
	case response:
		return Message{ID: id, Result: payload}, nil
	case name == "" || result != nil:
		return refuse(mcp.INVALID_REQUEST, `a message needs one of "method", "result" and "error"`)
	case id != nil && !usableID:
		return refuse(mcp.INVALID_REQUEST, `"id" must be a string or a number`)
	case params.IsSet() && !params.IsObject():
		return refuse(mcp.INVALID_PARAMS, `"params" must be an object`)
	}
	return Message{ID: id, Method: name, Params: payload}, nil
}

func tooWide(v Value) bool {
	return len(v) > maxMembers && v.IsObject() && len((&scanner{data: v}).object(maxMembers+1)) > maxMembers
}

func isVersioned(envelope Object) bool { return nameOf(envelope.Get("jsonrpc")) == "2.0" }

func notJSON(err error) *Fault {
	// The decoder's message holds the path to the fault, which deep nesting makes endless.
	return &Fault{Cause: Errorf(mcp.PARSE_ERROR, "invalid JSON: %.200v", err)}
}

// invalidFrame returns the fault of a frame that is not JSON. It may still be a whole response, such as one with
// Python's NaN in it. The fault then names the request, so that the request does not wait for ever.
func invalidFrame(frame []byte, err error) *Fault {
	fault := notJSON(err)
	// A line of a log may have been appended to the frame, with an id of its own.
	if first := (&scanner{data: frame}).value(); first != nil {
		frame = first
	}
	if seen := endsOf(frame).fault(fault.Cause); seen.Response && bytes.HasSuffix(frame, []byte("}")) {
		return seen
	}
	return fault
}
