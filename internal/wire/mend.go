package wire

import (
	"bytes"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/lazy"
)

// This file mends what sloppy peers send, where it has only one possible meaning.

// ParseFromServer is Parse that also turns each byte that is not UTF-8 into U+FFFD, since one
// such byte ends the stream of many a client. A client's own bytes are left for its server to judge.
func ParseFromServer(frame []byte) (Message, *Fault) {
	m, isUTF8, fault := parse(frame)
	if fault != nil || isUTF8 {
		return m, fault
	}
	return Parse(ToUTF8(frame))
}

// ToUTF8 returns a copy of text with U+FFFD in place of each byte that is not UTF-8.
func ToUTF8(text []byte) []byte { return bytes.Map(func(r rune) rune { return r }, text) }

// maxJunkBraces bounds the places in a line at which a message is looked for.
const maxJunkBraces = 16

var (
	colourCodes  = lazy.Regexp(`^(?:\x1b\[[0-?]*[ -/]*[@-~]|\s)*$`)
	messageStart = lazy.Regexp(`\{\s*"`)
)

// ParseAfterJunk finds a server's message at the end of a line that begins with something else. After anything but
// colour codes it must be an answer, since a server that logs to its stdout may be quoting a request.
func ParseAfterJunk(line []byte) (Message, bool) {
	end := bytes.LastIndexByte(line, '}') + 1
	if !colourCodes().Match(line[end:]) {
		return Message{}, false
	}
	for start, tries := 0, 0; tries < maxJunkBraces; start, tries = start+1, tries+1 {
		found := messageStart().FindIndex(line[start:end])
		if found == nil {
			break
		}
		start += found[0]
		if m, fault := ParseFromServer(line[start:end]); fault == nil {
			return m, m.IsResponse() || colourCodes().Match(line[:start])
		}
	}
	return Message{}, false
}

// IsEmptyArray reports whether v is [], which is also how PHP writes an empty object.
func (v Value) IsEmptyArray() bool { return string(v) == "[]" }

// objects names the members of an object that MCP defines as objects, and those within them.
// The name * stands for any member, and a name that ends in [] for an array of objects.
type objects map[string]objects

var (
	anyMember    = objects{"*": nil}
	capabilities = objects{
		"tools": nil, "prompts": nil, "resources": nil, "logging": nil, "completions": nil, "roots": nil,
		"sampling": anyMember, "elicitation": anyMember, "tasks": anyMember,
		"experimental": anyMember, "extensions": anyMember,
	}
	block = objects{"_meta": nil, "annotations": nil}
	form  = objects{"properties": nil}

	paramsObjects = objects{
		"_meta":           {mcp.MetaKeyClientCapabilities: capabilities},
		"arguments":       nil,
		"capabilities":    capabilities,
		"context":         {"arguments": nil},
		"inputResponses":  {"*": {"_meta": nil}},
		"notifications":   nil,
		"requestedSchema": form,
	}
	resultObjects = objects{
		"_meta":         nil,
		"capabilities":  capabilities,
		"content[]":     block,
		"contents[]":    block,
		"inputRequests": {"*": {"params": {"requestedSchema": form}}},
	}
	// The content of an answer to an elicitation is an object, where any other content is a list.
	elicitedObjects = objects{"_meta": nil, "content": nil}
)

// mendEmptyArrays puts {} in place of [] wherever only an object can be meant.
func (m *Message) mendEmptyArrays() {
	known, payload := paramsObjects, m.Params
	if m.IsResponse() {
		known, payload = resultObjects, m.Result
		if m.Result.Get("action").IsString() {
			known = elicitedObjects
		}
	}
	for i, member := range payload {
		if mended := known.mendMember(member.Name, member.Value); mended != nil {
			payload[i].Value = mended
		}
	}
}

// mendMember and mend return nil for a value that stays as it is.
func (known objects) mendMember(name string, v Value) Value {
	if within, ok := known[name]; ok {
		return within.mend(v)
	}
	if within, ok := known["*"]; ok {
		return within.mend(v)
	}
	if within, ok := known[name+"[]"]; ok && v.Kind() == '[' {
		return v.Map(func(_, element Value) Value { return within.mend(element) })
	}
	return nil
}

func (known objects) mend(v Value) Value {
	if v.IsEmptyArray() {
		return EmptyObject
	}
	if known == nil || !v.IsObject() {
		return nil
	}
	return v.Map(func(name, value Value) Value { return known.mendMember(name.Text(), value) })
}
