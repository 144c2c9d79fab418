package clients

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
	"patchbay/internal/config/suggest"
	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
)

// tables are the keys of a config that hold servers.
var tables = []string{"mcpServers", "servers"}

// A Config is patchbay's config file, open for editing. It stays valid.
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
	for _, table := range tables {
		for _, entry := range c.Root.Get(table).Members() {
			names = append(names, entry.Key)
		}
	}
	return names
}

// table returns the table that holds name, or else the one for new servers.
func (c *Config) table(name string) edit.Table {
	if c.Root.Get(tables[1], name) != nil || c.Root.Get(tables[0]) == nil && c.Root.Get(tables[1]) != nil {
		return tables[1:]
	}
	return tables[:1]
}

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
	next, err := newConfig(&doc)
	if fault, ok := errors.AsType[*textfile.Error](err); ok {
		return fault.Err // The line number would point into a text that is never saved.
	} else if err != nil {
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
	next, err := newConfig(&doc)
	if err == nil {
		*c = *next
	}
	return err
}

// setKey gives a server a key that it does not have yet.
func (c *Config) setKey(name, key string, value *edit.Node) error {
	doc := *c.Document
	if err := doc.Add(append(slices.Clip(c.table(name)), name), key, value); err != nil {
		return err
	}
	next, err := newConfig(&doc)
	if err == nil {
		*c = *next
	}
	return err
}

// waysRound returns the names of the servers that start or reach the same one
// as the client's, and through which the client could do more than it can now.
func (c *Config) waysRound(server *conversion) (names []string) {
	const trialName = "(imported)"
	trial := *c
	if trial.Add(trialName, server.server.With("disabled", nil)) != nil {
		return nil
	}
	want := trial.parsed.Server(trialName)
	for _, have := range c.parsed.Servers {
		if want == nil || !launchesSame(have.Launch, want.Launch) {
			continue
		}
		if server.guarded || server.off || showsMore(have.Filter, want.Filter) {
			names = append(names, have.Name)
		}
	}
	return names
}

// covers reports why the server of that name cannot stand in for wanted. Settings
// that a user may have tuned since an import, such as timeouts, do not count.
func (c *Config) covers(name string, wanted *edit.Node) error {
	if c.entry(name).Equal(wanted) {
		return nil
	}
	// Added to a copy of the config, the wanted server gets the same defaults and variables as the real one.
	trial, trialName := *c, name+" (imported)"
	if err := trial.Add(trialName, wanted); err != nil {
		return err
	}
	have, want := trial.parsed.Server(name), trial.parsed.Server(trialName)
	if have == nil || want == nil {
		return errors.New("name clash: the config has a server of this name, and one of the two is turned off")
	}
	switch {
	case !launchCovers(have.Launch, want.Launch):
		return errors.New("name clash: the config has a different server of this name")
	case showsMore(have.Filter, want.Filter):
		return errors.New("name clash: the config has this server, but shows tools that are hidden here")
	}
	return nil
}

func launchesSame(a, b config.Launch) bool {
	sameProcess := a.Command == b.Command && slices.Equal(a.Args, b.Args) && a.Dir == b.Dir && maps.Equal(a.Env, b.Env)
	return sameProcess && a.EnvFile == b.EnvFile && a.URL == b.URL && maps.Equal(a.Headers, b.Headers)
}

// launchCovers reports whether have starts the same server as want, with at least the same variables.
func launchCovers(have, want config.Launch) bool {
	return launchesSame(have, want) && (have.InheritAll || subset(want.Inherit, have.Inherit))
}

// showsMore reports whether have might show a tool that want hides.
func showsMore(have, want config.Filter) bool {
	if !subset(patterns(want.Block), patterns(have.Block)) {
		return true
	}
	return want.Allow != nil && (have.Allow == nil || !subset(patterns(have.Allow), patterns(want.Allow)))
}

func patterns(globs config.Globs) []string { return globs.Unmatched(nil) }

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(s string) bool { return !slices.Contains(whole, s) })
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
