package wire

import (
	"io"

	"github.com/dustin/go-humanize"
	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/lazy"
)

const endLength = 1 << 10

// closingMembers matches the scalar members that end an object, and so belong to the envelope.
var closingMembers = lazy.Regexp(`(?:,\s*"\w+"\s*:\s*(?:[-+.\w]+|"(?:[^"\\]|\\.)*")\s*)+}\s*$`)

// TooLarge is the error for a frame past the limit.
func TooLarge(limit int) *Error {
	return Errorf(mcp.INVALID_REQUEST, "the message is larger than maxMessageSize (%s)", humanize.IBytes(uint64(limit)))
}

// An OversizeFunc is called as soon as a frame passes the limit, with what the head of the frame tells.
// If it returns nil, the rest of the frame is skipped, which takes for ever if the frame never ends.
// If it returns an error, the read fails with that error, and the stream is of no further use.
type OversizeFunc func(head *Fault) error

// report tells f, which may be nil, of an oversized frame that begins with head.
func (f OversizeFunc) report(head []byte, limit int) error {
	if f == nil {
		return nil
	}
	onlyHead := ends{head: head[:min(len(head), endLength)]}
	return f(onlyHead.fault(TooLarge(limit)))
}

// ReadAll reads a frame that fills a whole body. One past the limit goes to onOversize, which may be nil.
// Unless that ends the read, the frame is skipped and reported as a *Fault.
func ReadAll(r io.Reader, limit int, onOversize OversizeFunc) ([]byte, error) {
	frame, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil || len(frame) <= limit {
		return frame, err
	}
	if err := onOversize.report(frame, limit); err != nil {
		return nil, err
	}
	ends := endsOf(frame)
	if _, err := io.Copy(ends, r); err != nil {
		return nil, err
	}
	return nil, ends.fault(TooLarge(limit))
}

// ends is the beginning and the end of a frame that cannot be kept or read whole.
// Its id is at one or the other, since the payload is a single member.
type ends struct{ head, tail []byte }

func endsOf(pieces ...[]byte) *ends {
	e := new(ends)
	for _, piece := range pieces {
		e.add(piece)
	}
	return e
}

func (e *ends) add(piece []byte) {
	e.head = append(e.head, piece[:min(len(piece), endLength-len(e.head))]...)
	e.tail = append(e.tail, piece[max(0, len(piece)-endLength):]...)
	e.tail = e.tail[max(0, len(e.tail)-endLength):]
}

func (e *ends) Write(piece []byte) (int, error) {
	e.add(piece)
	return len(piece), nil
}

func (e *ends) fault(cause *Error) *Fault {
	envelope := leadingMembers(withoutMark(e.head))
	if closing := closingMembers().Find(e.tail); closing != nil {
		closing[0] = '{'
		envelope = append(leadingMembers(closing), envelope...) // so that an id at the head wins
	}
	answers := envelope.index("result") >= 0 || envelope.index("error") >= 0
	fault := &Fault{Cause: cause, Response: answers && isVersioned(envelope)}
	fault.HasMethod = !answers && (envelope.index("method") >= 0 || envelope.index("params") >= 0)
	if id := envelope.Get("id"); id.IsString() || id.Kind() == '0' {
		fault.ID = id
		fault.Request = !answers && isVersioned(envelope) && envelope.index("method") >= 0
	}
	return fault
}

// leadingMembers returns the members of an object that is cut off, the last one without its value.
func leadingMembers(data []byte) (members Object) {
	if !Value(data).IsObject() {
		return nil
	}
	s := scanner{data: data}
	for more := s.enter('}'); more; more = s.next('}') {
		name, value := s.name(), s.value()
		if s.peek() == 0 { // the cut may have fallen inside a number
			value = nil
		}
		members = append(members, Field(name.Text(), value))
	}
	return members
}
