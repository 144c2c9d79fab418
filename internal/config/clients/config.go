package clients

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
	"patchbay/internal/config/suggest"
	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
)

// A config holds its servers under either of these keys, or under both.
const (
	usualTable = "mcpServers"
	otherTable = "servers"
)

// A Config is patchbay's config file, open for editing. An edit that would make it invalid is refused.
type Config struct {
	*edit.Document
	parsed *config.Config
}

// OpenConfig reads the config at path, which may be missing or empty.
func OpenConfig(path string) (*Config, error) {
	doc, err := edit.Open(path, nil)
	if err != nil {
		return nil, err
	}
	return newConfig(doc)
}

func newConfig(doc *edit.Document) (*Config, error) {
	if len(doc.Root.Items) == 0 {
		return &Config{doc, new(config.Config)}, nil
	}
	parsed, err := config.Parse(doc.Path, doc.Bytes())
	return &Config{doc, parsed}, err
}

// names returns the names of the servers, the disabled ones included.
func (c *Config) names() (names []string) {
	for _, table := range []string{usualTable, otherTable} {
		for _, entry := range c.Root.Get(table).Members() {
			names = append(names, entry.Key)
		}
	}
	return names
}

// table returns the table that holds name, or else the one for new servers.
func (c *Config) table(name string) edit.Table {
	usual, other := c.Root.Get(usualTable), c.Root.Get(otherTable)
	if other.Get(name) != nil || usual == nil && other != nil {
		return edit.Table{otherTable}
	}
	return edit.Table{usualTable}
}

// settingsOf returns the table that holds a server's own keys.
func (c *Config) settingsOf(name string) edit.Table { return append(c.table(name), name) }

func (c *Config) entry(name string) *edit.Node { return c.Root.Get(c.table(name)...).Get(name) }

// has reports whether a name is taken. It also asks the parsed config, where YAML's merge keys are resolved.
func (c *Config) has(name string) bool {
	return slices.Contains(c.names(), name) || c.parsed.Server(name) != nil
}

// Add adds a server, unless its name is taken or its settings are invalid.
func (c *Config) Add(name string, server *edit.Node) error {
	if c.has(name) {
		return fmt.Errorf("%s has a server named %q already", c.Path, name)
	}
	if runsPatchbay(server) {
		return errors.New("patchbay cannot be one of its own servers")
	}
	doc := *c.Document
	if err := doc.Add(c.table(name), name, server); err != nil {
		return err
	}
	err := c.adopt(&doc)
	if fault, ok := errors.AsType[*textfile.Error](err); ok {
		return fault.Err // The line number would point into a text that is never saved.
	}
	return err
}

// adopt makes an edited copy of the document the current one, unless it is not a valid config.
func (c *Config) adopt(doc *edit.Document) error {
	next, err := newConfig(doc)
	if err != nil {
		return err
	}
	*c = *next
	return nil
}

// Remove removes a server.
func (c *Config) Remove(name string) error {
	if !slices.Contains(c.names(), name) {
		return errors.New(suggest.Unknown("server", name, c.names()))
	}
	doc := *c.Document
	if err := doc.Remove(c.table(name), name); err != nil {
		return err
	}
	return c.adopt(&doc)
}

// setKey gives a server a key that it does not have yet.
func (c *Config) setKey(name, key string, value *edit.Node) error {
	doc := *c.Document
	if err := doc.Add(c.settingsOf(name), key, value); err != nil {
		return err
	}
	return c.adopt(&doc)
}

var configVariable = lazy.Regexp(`\$?\$\{(?:env:)?([A-Za-z_]\w*)(?:\}|:-)`)

// variables returns the names of the environment variables that the servers need.
func (c *Config) variables() (names []string) {
	c.Root.Walk(func(n *edit.Node) {
		for _, match := range configVariable().FindAllStringSubmatch(n.Text, -1) {
			if !strings.HasPrefix(match[0], "$$") && !editorVariable().MatchString("${"+match[1]+"}") {
				names = append(names, match[1])
			}
		}
	})
	for _, server := range c.parsed.Servers {
		names = append(names, server.Launch.Inherit...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
