package cli

import (
	"slices"
	"strings"
	"unicode/utf8"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/wire"
)

var booleans = map[string]string{
	"true": "true", "yes": "true", "on": "true", "1": "true",
	"false": "false", "no": "false", "off": "false", "0": "false",
}

// arguments returns the input as one object, with each value typed by the tool's schema.
func (in callInput) arguments(inputSchema wire.Value) (wire.Value, error) {
	arguments, err := parseArguments(in.words, inputSchema)
	if err != nil {
		return nil, err
	}
	for _, file := range in.files {
		if arguments.Get(file.key) != nil {
			return nil, usagef("%s is given twice", file.key)
		}
		// A file is text wherever text is allowed, even if it reads like JSON.
		value := wire.String(file.text)
		if types := schema.Root(inputSchema).Property(file.key).Types(); !allowsText(types) {
			if value = parseTyped(trimJSON(file.text), types); value == nil {
				return nil, usagef("%s must be of type %s, and what %s holds is not",
					file.key, strings.Join(types, " or "), file.path)
			}
		}
		arguments = arguments.Object().With(file.key, value).Value()
	}
	return arguments, nil
}

// parseArguments reads any number of key=value words, which may follow one JSON object.
func parseArguments(words []string, inputSchema wire.Value) (wire.Value, error) {
	arguments := wire.Object{}
	if len(words) > 0 && wire.Value(words[0]).IsObject() {
		object, err := wire.ParseValue([]byte(words[0]))
		if err != nil {
			return nil, usagef("the arguments are not valid JSON: %v", err)
		}
		if len(words) == 1 {
			return object, nil
		}
		arguments, words = object.Object(), words[1:]
	}
	for _, word := range words {
		if !utf8.ValidString(word) {
			return nil, usagef("%q is not UTF-8 text, which is all that JSON can carry", word)
		}
		key, text, ok := strings.Cut(word, "=")
		if !ok || key == "" {
			return nil, usagef("%q is not key=value; arguments are such words, or one JSON object", word)
		}
		if arguments.Get(key) != nil {
			return nil, usagef("%s is given twice; write a list as JSON, as in %s='[1, 2]'", key, key)
		}
		types := schema.Root(inputSchema).Property(key).Types()
		value := parseTyped(text, types)
		if value == nil {
			return nil, usagef("%s must be of type %s, and %q is not", key, strings.Join(types, " or "), text)
		}
		arguments = arguments.With(key, value)
	}
	return arguments.Value(), nil
}

// parseTyped returns text as a value of one of the types, or nil. With no types, what is JSON is taken as JSON.
func parseTyped(text string, types []string) wire.Value {
	value, err := wire.ParseValue([]byte(text))
	if err == nil && !value.IsString() && (len(types) == 0 || schema.Fits(value, types)) {
		return value
	}
	if allowsText(types) {
		return wire.String(text)
	}
	if spelled, ok := booleans[strings.ToLower(text)]; ok && slices.Contains(types, "boolean") {
		return wire.Value(spelled)
	}
	return nil
}

func allowsText(types []string) bool { return len(types) == 0 || slices.Contains(types, "string") }
