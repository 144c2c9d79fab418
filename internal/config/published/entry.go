// Package published finds servers in an MCP registry, and converts a server.json into an entry of the config.
//
// A stranger wrote each entry. Its text reaches the server as text, and has no say in how the launcher runs.
package published

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"patchbay/internal/config/textfile"
)

const maxFileSize = 1 << 20

// An Entry is one version of a server, as its server.json describes it. Its texts are not yet fit for a terminal.
type Entry struct {
	Name, Title, Description, Version string
	Status, StatusMessage             string

	packages []packaged
	remotes  []remote
	latest   bool
}

// Deprecated reports whether the publisher advises against the entry.
func (e *Entry) Deprecated() bool { return strings.EqualFold(e.Status, "deprecated") }

func (e *Entry) deleted() bool { return strings.EqualFold(e.Status, "deleted") }

// A document is a server.json, or the registry's wrapper around one.
type document struct {
	Server *document
	Meta   struct {
		Official struct {
			Status, StatusMessage string
			IsLatest              bool
		} `json:"io.modelcontextprotocol.registry/official"`
	}

	Name, Title, Description string
	Version                  scalar
	Packages                 []packaged
	Remotes                  []remote

	// Early schemas had these.
	Status        string
	VersionDetail struct{ Version scalar }
}

type packaged struct {
	RegistryType, RegistryBaseURL, Identifier string
	Version                                   scalar
	RuntimeHint                               string
	Transport                                 struct{ Type string }

	RuntimeArguments, PackageArguments, EnvironmentVariables []input

	RegistryName, Name string // early names of RegistryType and Identifier
}

type remote struct {
	Type, URL string
	Headers   []input
	Variables map[string]input

	TransportType string // the early name of Type
}

// An input is an argument, an environment variable, a header, or a {variable} in one of those.
type input struct {
	Type, Name, ValueHint, Description, Format string
	Value, Default                             scalar
	Choices                                    []scalar
	IsRequired, IsSecret, IsRepeated           bool
	Variables                                  map[string]input
}

// A scalar is a string that people also write as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"{[n`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// ReadFile reads a server.json.
func ReadFile(path string) (*Entry, error) {
	data, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, &textfile.Error{Path: path, Err: err}
	}
	entry, fault := parse(data)
	if fault != nil {
		fault.Path = path
		return nil, fault
	}
	return entry, nil
}

func parse(data []byte) (*Entry, *textfile.Error) {
	text, fault := textfile.Decode(data)
	if fault != nil {
		return nil, fault
	}
	tree, fault := textfile.ParseJSON(text)
	if fault != nil {
		return nil, fault
	}
	if tree.Value.Kind() != '{' {
		return nil, textfile.Errorf(0, "a server.json holds one JSON object")
	}
	tree.Standardize()
	dropUnderscores(tree, false)

	var doc document
	err := json.Unmarshal(tree.Pack(), &doc)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return nil, &textfile.Error{Err: err}
	}
	entry := doc.entry()
	if entry.Name == "" && len(entry.packages)+len(entry.remotes) == 0 {
		return nil, textfile.Errorf(0, "this is no server.json: it has no name, packages or remotes")
	}
	return entry, nil
}

// dropUnderscores lets the snake_case keys of early schemas match, since encoding/json ignores case.
// The keys of "variables" are the publisher's own names, and stay.
func dropUnderscores(value hujson.Value, ownNames bool) {
	switch value := value.Value.(type) {
	case *hujson.Array:
		for _, element := range value.Elements {
			dropUnderscores(element, false)
		}
	case *hujson.Object:
		for i, member := range value.Members {
			key := member.Name.Value.(hujson.Literal).String()
			if !ownNames {
				value.Members[i].Name.Value = hujson.String(strings.ReplaceAll(key, "_", ""))
			}
			dropUnderscores(member.Value, !ownNames && key == "variables")
		}
	}
}

func (d *document) entry() *Entry {
	official := d.Meta.Official
	server := cmp.Or(d.Server, d)
	return &Entry{
		Name:          server.Name,
		Title:         server.Title,
		Description:   server.Description,
		Version:       string(cmp.Or(server.Version, server.VersionDetail.Version)),
		Status:        cmp.Or(official.Status, server.Status),
		StatusMessage: official.StatusMessage,
		packages:      server.Packages,
		remotes:       server.Remotes,
		latest:        official.IsLatest,
	}
}

func (p packaged) kind() string {
	kind := keyword(cmp.Or(p.RegistryType, p.RegistryName))
	if kind == "docker" {
		return "oci"
	}
	return kind
}

func (p packaged) identifier() string { return cmp.Or(p.Identifier, p.Name) }

func (r remote) kind() string { return keyword(cmp.Or(r.Type, r.TransportType)) }

// keyword returns one of the schema's fixed words as the schema spells it.
func keyword(written string) string { return strings.ToLower(strings.TrimSpace(written)) }
