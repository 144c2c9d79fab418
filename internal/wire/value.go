// Package wire reads and writes JSON-RPC frames without decoding their payloads.
//
// A frame is scanned once and cut into the members of its envelope and of its
// params or result. Everything deeper stays a slice of the bytes that arrived,
// so an edit replaces a few of those slices and the rest goes out as it came.
package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is valid JSON on one line. A nil Value is an absent one.
// Values share the memory of their frame and are never written to.
type Value []byte

// Literal values.
var (
	True        = Value("true")
	Null        = Value("null")
	EmptyObject = Value("{}")
)

// String returns s as a JSON string.
func String(s string) Value {
	// The only error reports invalid UTF-8, which has been replaced by then.
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+2), s)
	return quoted
}

// Int returns n as a JSON number.
func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }

// Array returns the array of the given elements.
func Array(elements ...Value) Value {
	size := 2
	for _, element := range elements {
		size += len(element) + 1
	}
	array := append(make(Value, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, element...)
	}
	return append(array, ']')
}

// Encode marshals one of patchbay's own values. It panics on a type that JSON cannot hold.
func Encode[T any](v T) Value {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Sprintf("wire: %v", err))
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

// Kind returns the kind of v, which is invalid when v is absent.
func (v Value) Kind() jsontext.Kind { return jsontext.Value(v).Kind() }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.Kind() == '"' }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.Kind() == '{' }

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return v.Kind() == 't' }

// IsSet reports whether v is present and not null.
func (v Value) IsSet() bool { return v != nil && v.Kind() != 'n' }

// Text returns the string that v holds, or "" when it is no string.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, v) // as in String
	return string(text)
}

// Int returns the integer that v holds.
func (v Value) Int() (int64, bool) {
	if v == nil {
		return 0, false // sparing the error that ParseInt would build
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Object returns the members of v, or nil when it is no object.
func (v Value) Object() Object {
	if !v.IsObject() {
		return nil
	}
	return (&scanner{data: v}).object(math.MaxInt)
}

// Each yields the elements of v, if it is an array. It holds one at a time, however many there are.
func (v Value) Each(yield func(Value) bool) {
	if v.Kind() != '[' {
		return
	}
	s := scanner{data: v}
	for more := s.enter(']'); more && yield(s.value()); {
		more = s.next(']')
	}
}

// Members yields the quoted names and the values of v, if it is an object. Like Each, it holds one at a time.
func (v Value) Members(yield func(name, value Value) bool) {
	if !v.IsObject() {
		return
	}
	s := scanner{data: v}
	for more := s.enter('}'); more && yield(s.name(), s.value()); {
		more = s.next('}')
	}
}

// Elements returns the elements of v, or nil when it is no array.
func (v Value) Elements() []Value {
	if v.Kind() != '[' {
		return nil
	}
	return slices.AppendSeq([]Value{}, v.Each)
}

// Strings returns the strings in the array v.
func (v Value) Strings() (texts []string) {
	for element := range v.Each {
		if element.IsString() {
			texts = append(texts, element.Text())
		}
	}
	return texts
}

// Get follows a path of member names down from v. Of two members with one name the last counts.
func (v Value) Get(path ...string) Value {
	for _, wanted := range path {
		if !v.IsObject() {
			return nil
		}
		s := scanner{data: v}
		v = nil
		for more := s.enter('}'); more; more = s.next('}') {
			if name, value := s.name(), s.value(); name.spells(wanted) {
				v = value
			}
		}
	}
	return v
}

// spells is v.Text() == text without the allocation.
func (v Value) spells(text string) bool {
	if v.IsString() && bytes.IndexByte(v, '\\') < 0 {
		return string(v[1:len(v)-1]) == text
	}
	return v.Text() == text
}

// MarshalJSON lets a Value stand in a struct given to Encode.
func (v Value) MarshalJSON() ([]byte, error) { return json.RawMessage(v).MarshalJSON() }

// UnmarshalJSON lets a Value stand in a struct that encoding/json fills.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = ParseValue(bytes.Clone(data))
	return err
}

// Size implements Frame.
func (v Value) Size() int { return len(v) }

func (v Value) encode(e *encoder) { e.bytes(v) }

// Key is equal for ids that are, however a string among them is escaped.
func (v Value) Key() string {
	if v.IsString() {
		return `"` + v.Text()
	}
	return string(v)
}

// Compact returns v without spacing, and otherwise as it is.
func (v Value) Compact() Value {
	compact := jsontext.Value(slices.Clone(v))
	if err := compact.Compact(); err != nil {
		return v
	}
	return Value(compact)
}

// Canonical returns v without spacing and with its members sorted, for comparing.
// Numbers keep their spelling, since a canonical one would be rounded. A value
// that repeats a name stays as it is, since there the order decides what is read.
func (v Value) Canonical() Value {
	canonical, err := jsontext.AppendFormat(nil, v, jsontext.AllowInvalidUTF8(true), jsontext.ReorderRawObjects(true))
	if err != nil {
		return v
	}
	return canonical
}
