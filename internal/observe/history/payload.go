package history

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

const (
	// maxPayload is about as much as a client lets a model read of one result.
	maxPayload = 128 << 10
	// maxDepth keeps a record within the nesting that JSON readers take.
	maxDepth = 100
)

// A payload is the beginning of a JSON value, or all of it. It is a copy, so that it holds no frame in memory.
type payload struct {
	head []byte
	size int // of the whole value; 0 if there was none
}

func valuePayload(v wire.Value) payload {
	return payload{bytes.Clone(v[:min(len(v), maxPayload)]), len(v)}
}

func objectPayload(o wire.Object) payload {
	if o == nil {
		return payload{}
	}
	return payload{o.Head(maxPayload), o.Size()}
}

// shown returns the payload as valid JSON without secrets, and how many of its bytes that stands for.
// Where it has been cut, the open string ends in an ellipsis, and the open arrays and objects are closed.
//
// Secrets are looked for in each decoded string, since JSON has many ways to escape one.
func (p payload) shown(redactor *redact.Redactor) (_ wire.Value, kept int) {
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	var out bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewBuffer(p.head), lenient...)
	encoder := jsontext.NewEncoder(&out, lenient...)
	for decoder.StackDepth() < maxDepth {
		token, err := decoder.ReadToken()
		if err != nil {
			if text, found := openString(p.head[kept:]); found {
				_ = encoder.WriteToken(jsontext.String(redactor.HideKnownCut(text) + "…"))
			}
			kept = len(p.head)
			break
		}
		end := int(decoder.InputOffset())
		if token.Kind() == '0' && end == len(p.head) && end < p.size {
			break // the number may have had more digits
		}
		_ = encoder.WriteToken(masked(token, redactor)) // it takes whatever the decoder gives
		kept = end
	}
	closeAll(encoder)
	if out.Len() == 0 {
		return nil, 0
	}
	return bytes.Clone(bytes.TrimSpace(out.Bytes())), kept // without the spare room of the buffer
}

func masked(token jsontext.Token, redactor *redact.Redactor) jsontext.Token {
	if kind := token.Kind(); kind == '"' || kind == '0' {
		text := token.String()
		if hidden := redactor.HideKnown(text); hidden != text {
			return jsontext.String(hidden)
		}
	}
	return token
}

// openString returns what there is of the string in which a cut has fallen, if it has fallen in one.
func openString(rest []byte) (text string, found bool) {
	rest = bytes.TrimLeft(rest, ",: \t\r\n")
	if !bytes.HasPrefix(rest, []byte(`"`)) {
		return "", false
	}
	decoded, _ := jsontext.AppendUnquote(nil, rest) // it fails at the cut, and returns what came before
	return strings.TrimRight(string(decoded), "\uFFFD"), true
}

func closeAll(encoder *jsontext.Encoder) {
	for depth := encoder.StackDepth(); depth > 0; depth-- {
		kind, tokens := encoder.StackIndex(depth)
		if kind == '[' {
			_ = encoder.WriteToken(jsontext.EndArray)
			continue
		}
		if tokens%2 == 1 { // a name has no value yet
			_ = encoder.WriteToken(jsontext.String("…"))
		}
		_ = encoder.WriteToken(jsontext.EndObject)
	}
}
