package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
	"patchbay/internal/state"
)

// Choices are what a person can choose about an install.
type Choices struct {
	// Name is the name for patchbay's entry, or "" for the usual one.
	Name string
	// Shared makes the client's windows share their servers.
	Shared bool
}

// Install imports the file's servers, and puts one entry for patchbay in place of
// those that the config now serves. It saves nothing.
func (r *Record) Install(f *File, c *Config, choices Choices) ([]Result, error) {
	name := f.entryName(choices.Name)
	if err := f.checkRoomFor(name, c); err != nil {
		return nil, err
	}
	servers := f.convertAll(name)
	for _, server := range servers {
		server.checkOwnEntry()
	}
	if err := r.checkGuardsHold(f, c, servers); err != nil {
		return nil, err
	}
	results, moved := c.importAll(f, servers)
	for i, server := range servers {
		if results[i].Outcome != Left {
			results[i].Notes = append(results[i].Notes, server.moveNotes...)
		}
	}
	entry, err := f.entry(c, moved, choices.Shared)
	if err != nil {
		return nil, err
	}
	// Servers that moved earlier are left as the user has them, unless sharing is asked for now.
	var toScope []string
	if choices.Shared {
		toScope = r.moved()
	}
	for _, server := range moved {
		toScope = append(toScope, server.name)
	}
	if err := r.replace(f, name, entry, moved); err != nil {
		return nil, err
	}
	if slices.Contains(commandLine(entry), "--shared") {
		err = c.scopeToProjects(f, toScope)
	}
	return results, err
}

func (f *File) checkRoomFor(name string, c *Config) error {
	if taken := f.Root.Get(f.table...).Get(name); taken != nil && taken != f.ownEntry() {
		return fmt.Errorf("%s has an entry named %q that is not patchbay serve; "+
			"rename it, or choose another name for patchbay with --name", f.Path, name)
	}
	if allowed := f.Root.Get("mcp", "allowed").Values(); allowed != nil && !slices.Contains(allowed, name) {
		return fmt.Errorf("%s would not start patchbay; add %q to mcp.allowed first", f.Path, name)
	}
	if sameFile(f.Path, c.Path) {
		return fmt.Errorf("%s is patchbay's own config; name another with --config", f.Path)
	}
	return nil
}

// checkGuardsHold refuses to give the client a second way to a server that it guards, as when the config has that
// server from another client. An entry with a profile is taken to be the user's answer to that.
func (r *Record) checkGuardsHold(f *File, c *Config, servers []*conversion) error {
	isProfile := func(word string) bool { return strings.HasPrefix(word, "--profile") }
	if slices.ContainsFunc(commandLine(f.ownEntry()), isProfile) {
		return nil
	}
	for _, server := range servers {
		for _, name := range c.bypasses(server) {
			// The client has that way already if it had or has a second entry for the server.
			isSecondEntry := name != server.name && f.Root.Get(f.table...).Get(name) != nil
			if !isSecondEntry && !slices.Contains(r.moved(), name) {
				return fmt.Errorf("%s.\nBut %s has it too, as %q, which would be a way round that. "+
					"Remove it there, or give this client a config of its own with --config",
					server.describeGuard(), c.Path, name)
			}
		}
	}
	return nil
}

func (c *conversion) describeGuard() string {
	switch {
	case c.guarded:
		return fmt.Sprintf("%q must stay in the client: %s", c.name, c.obstacle)
	case c.off:
		return fmt.Sprintf("%q is turned off in the client", c.name)
	}
	return fmt.Sprintf("the client hides tools of %q", c.name)
}

// checkOwnEntry compares the server with an entry for patchbay that is there already, whose settings it would get.
func (c *conversion) checkOwnEntry() {
	entry := c.file.ownEntry()
	listsTools := slices.ContainsFunc(allowKeys, func(key string) bool { return entry.Get(key) != nil })
	if tools := entry.Get("tools").Values(); tools != nil && !slices.Contains(tools, "*") {
		listsTools = true
	}
	switch {
	case c.off:
	case isTurnedOff(entry):
		c.cannotMovef("the entry %q is turned off, so its tools would be gone", entry.Key)
	case listsTools:
		c.cannotMovef("the entry %q lists the tools to show, so its tools would be gone", entry.Key)
	case entry.Get("trust").Value() == "true" || entry.Get("default_tools_approval_mode").Value() == "approve":
		c.moveNotef("the entry %q approves all tools, so its tools will run unasked", entry.Key)
	}
}

// moved returns the names of the entries that the installs have taken out of the file.
func (r *Record) moved() (names []string) {
	for _, s := range r.Steps {
		names = append(names, s.Moved...)
	}
	return names
}

// replace puts patchbay's entry in place of the moved ones, and records that step if it changes anything.
func (r *Record) replace(f *File, name string, entry *edit.Node, moved []*conversion) error {
	present := f.ownEntry()
	keepsEntry := entry.Equal(flatten(present)) && present.Key == name
	if keepsEntry && len(moved) == 0 {
		return nil
	}
	s := step{Backup: state.Digest(f.Original())[:8] + "-" + filepath.Base(f.Path), Entry: name}
	if !slices.Equal(f.table, edit.Table{f.dialect.table}) {
		s.Table = &f.table
	}
	if present != nil {
		s.Moved = []string{present.Key}
	}
	var failures []error
	if !keepsEntry {
		if present != nil {
			failures = append(failures, f.Remove(f.table, present.Key))
		}
		failures = append(failures, f.Add(f.table, name, entry))
	}
	for _, server := range moved {
		s.Moved = append(s.Moved, server.name)
		failures = append(failures, f.Remove(f.table, server.name))
	}
	s.Patch = f.Patch()
	r.Steps = append(r.Steps, s)
	return cmp.Or(failures...)
}

// scopeToProjects gives one instance for each project to the named servers that ran in the client's directory.
// Such an instance is told its directory as a root, which a server may take in place of its arguments. So that
// stays off for the servers of a client that gave them no roots.
func (c *Config) scopeToProjects(f *File, names []string) error {
	for _, name := range names {
		server := c.entry(name)
		dir := server.Get("cwd").Value()
		inClientsDirectory := dir == "" || f.project != "" && dir == config.Literal(f.project)
		if server.Get("command") == nil || server.Get("scope") != nil || !inClientsDirectory {
			continue
		}
		if err := c.setKey(name, "scope", edit.String("project")); err != nil {
			return err
		}
		if !f.dialect.givesRoots && server.Get("roots") == nil {
			if err := c.setKey(name, "roots", edit.Bare("false")); err != nil {
				return err
			}
		}
	}
	return nil
}
