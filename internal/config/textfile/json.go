package textfile

import (
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"patchbay/internal/lazy"
)

// maxDepth keeps hujson, which recurses without a limit, within the stack.
const maxDepth = 10_000

var (
	jsonStart = lazy.Regexp(`^\s*(//|/\*|\{\s*["/}])`)
	jsonFault = lazy.Regexp(`(?s)^hujson: line (\d+), column \d+: (.*)`)
)

// IsJSON tells JSON from YAML, whose flow style also opens with a brace.
func IsJSON(text string) bool { return jsonStart().MatchString(text) }

// ParseJSON parses JSON with comments and trailing commas. Its error quotes none of the text, which may be secret.
func ParseJSON(text string) (hujson.Value, *Error) {
	if offset := tooDeep(text); offset >= 0 {
		return hujson.Value{}, Errorf(LineAt(text, offset), "more than %d brackets are open", maxDepth)
	}
	value, err := hujson.Parse([]byte(text + "\n"))
	if err == nil {
		return value, nil
	}
	line, cause := 0, "syntax error"
	if m := jsonFault().FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
		cause = m[2]
	}
	if strings.HasPrefix(cause, "invalid literal") {
		cause = `text needs double quotes on one line, with each \ written as \\`
	}
	return value, Errorf(min(line, LineAt(text, len(strings.TrimSuffix(text, "\n")))), "invalid JSON: %s", cause)
}

// tooDeep returns the offset at which the nesting passes maxDepth, or -1.
func tooDeep(text string) int {
	closer := "" // what ends the string or comment that is open
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case closer == `"` && c == '\\':
			i++
		case closer != "":
			if strings.HasPrefix(text[i:], closer) {
				i, closer = i+len(closer)-1, ""
			}
		case c == '"':
			closer = `"`
		case strings.HasPrefix(text[i:], "//"):
			closer = "\n"
		case strings.HasPrefix(text[i:], "/*"):
			i, closer = i+1, "*/"
		case c == ']' || c == '}':
			depth--
		case c == '[' || c == '{':
			depth++
			if depth > maxDepth {
				return i
			}
		}
	}
	return -1
}
