package config

import (
	"errors"
	"io"
	"sort"
	"strings"

	"github.com/tailscale/hujson"
	"gopkg.in/yaml.v3"

	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
)

var (
	yamlFault = lazy.Regexp(`^yaml: (line \d+: )?`)

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// decodeText returns a file as UTF-8 with every line ended by a line feed.
func decodeText(data []byte) (string, *textfile.Error) {
	if len(data) > maxFileSize {
		return "", &textfile.Error{Err: textfile.TooLarge(maxFileSize)}
	}
	text, fault := textfile.Decode(data)
	return strings.TrimSuffix(newlines.Replace(text), "\n") + "\n", fault
}

// parseDocument returns the root of a YAML or JSON file. Both become YAML
// nodes, so that nothing else has to know which it was.
func parseDocument(data []byte) (*yaml.Node, *textfile.Error) {
	text, fault := decodeText(data)
	if fault != nil {
		return nil, fault
	}
	if !textfile.IsJSON(text) {
		return parseYAML(text)
	}
	value, fault := textfile.ParseJSON(text)
	if fault != nil {
		return nil, fault
	}
	return jsonNode(value, lineEnds(text)), nil
}

func parseYAML(text string) (*yaml.Node, *textfile.Error) {
	roots, err := yamlDocuments(text)
	switch {
	case err != nil:
		return nil, textfile.Errorf(yamlFaultLine(text, err), "invalid YAML: %s", yamlCause(text, err))
	case len(roots) == 0:
		return nil, textfile.Errorf(1, "the file is empty; list your servers under mcpServers")
	case len(roots) > 1:
		return nil, textfile.Errorf(roots[1].Line, "a second YAML document starts here; remove the --- above it")
	}
	return roots[0], nil
}

// yamlDocuments returns the root of each document that holds something.
func yamlDocuments(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
}

// yamlFaultLine finds the line at which text starts to fail with err. The line
// in the library's message is often that of the enclosing block, or is absent.
func yamlFaultLine(text string, err error) int {
	ends := lineEnds(text)
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, early := yamlDocuments(text[:ends[i]+1])
		return early != nil && early.Error() == err.Error()
	})
}

// yamlCause adds the likely remedy to the library's message.
func yamlCause(text string, err error) string {
	cause := yamlFault().ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(cause, "unknown anchor"), strings.Contains(cause, "alphabetic or numeric"):
		// The library would quote the name, which may be a password.
		return "unknown anchor; put a value that starts with * or & in quotes"
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		return "remove the ``` lines around the config"
	case strings.Contains(text, "\u00a0"):
		return cause + "; replace the file's no-break spaces, which come from web pages, with plain ones"
	case strings.Contains(cause, "cannot start any token"):
		return cause + "; indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"
	case strings.Contains(cause, "expected ',' or"):
		return cause + "; close the bracket, and put a value that holds ${...} in quotes"
	}
	return cause
}

func jsonNode(value hujson.Value, ends []int) *yaml.Node {
	n := &yaml.Node{Line: 1 + sort.SearchInts(ends, value.StartOffset)}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, member := range v.Members {
			n.Content = append(n.Content, jsonNode(member.Name, ends), jsonNode(member.Value, ends))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, jsonNode(element, ends))
		}
	case hujson.Literal:
		n.Kind, n.Value = yaml.ScalarNode, v.String()
		if v.Kind() == '"' {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	return n
}

// lineEnds returns the offset of each line feed.
func lineEnds(text string) []int {
	var ends []int
	for offset, r := range text {
		if r == '\n' {
			ends = append(ends, offset)
		}
	}
	return ends
}
