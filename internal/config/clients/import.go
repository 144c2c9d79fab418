package clients

import (
	"errors"
	"fmt"
)

// Outcome is what became of a server.
type Outcome string

// The outcomes.
const (
	Imported Outcome = "imported"
	Present  Outcome = "already there"
	Left     Outcome = "left"
	Restored Outcome = "restored"
)

// A Result is one line of a report. Its notes quote no values.
type Result struct {
	Name    string
	Outcome Outcome
	Notes   []string
}

// Import adds the servers of a client's file, and reports on each.
func (c *Config) Import(f *File) []Result {
	results, _ := c.importAll(f, f.convertAll(f.entryName("")))
	return results
}

func (f *File) convertAll(entryName string) (all []*conversion) {
	for _, entry := range f.entries() {
		if !isPatchbay(entry) {
			all = append(all, f.convert(entry, entryName))
		}
	}
	return all
}

// importAll imports the converted servers. It also returns those of them that the config now serves.
func (c *Config) importAll(f *File, servers []*conversion) (results []Result, served []*conversion) {
	for _, server := range servers {
		result := c.importOne(server)
		results = append(results, result)
		if result.Outcome != Left {
			served = append(served, server)
		}
	}
	for _, project := range f.Root.Get("projects").Members() { // Claude Code
		for _, entry := range project.Get("mcpServers").Members() {
			note := fmt.Sprintf("it belongs to the project %s alone", project.Key)
			results = append(results, Result{entry.Key, Left, []string{note}})
		}
	}
	return results, served
}

func (c *Config) importOne(converted *conversion) Result {
	name := converted.name
	result := Result{name, Imported, converted.notes}
	var err error
	switch {
	case name == ownName:
		err = errors.New("it is named like patchbay itself")
	case converted.obstacle != "":
		err = errors.New(converted.obstacle)
	case c.has(name):
		result.Outcome, result.Notes = Present, nil
		err = c.checkCovers(name, converted.server)
		wantsAll := converted.server.Get("inheritEnv").Value() == "true"
		if have := c.parsed.Server(name); wantsAll && have != nil && !have.Launch.InheritAll {
			result.Notes = []string{"it gets fewer variables than in " + converted.dialect.name + "; see inheritEnv"}
		}
	default:
		err = c.Add(name, converted.server)
	}
	if err != nil {
		return Result{name, Left, []string{err.Error()}}
	}
	return result
}
