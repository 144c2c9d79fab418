package published

import (
	"strings"

	"patchbay/internal/config/edit"
)

// A Plan is a converted entry. What is shown and what is saved both come from it.
type Plan struct {
	Variables []Variable // that the user has to set
	Optional  []string   // names of the inputs that were left unset
	Warnings  []string

	command   string
	args      []Value
	url       Value
	transport string
	settings  settings // the environment of a command, or the headers for a URL
}

// A Variable is an environment variable that stands in for a required value.
type Variable struct {
	Name, Description string
	Choices           []string
}

// Command returns the launcher, or "" for a remote server.
func (p *Plan) Command() string { return p.command }

// Server returns the entry for the config.
func (p *Plan) Server() *edit.Node {
	var table *edit.Node
	for _, s := range p.settings {
		table = table.With(s.Name, edit.String(s.Value.source()))
	}
	if p.command == "" {
		server := edit.Object().With("url", edit.String(p.url.source()))
		return server.With("type", edit.String(p.transport)).With("headers", table)
	}
	var args []string
	for _, arg := range p.args {
		args = append(args, arg.source())
	}
	server := edit.Object().With("command", edit.String(p.command))
	return server.With("args", edit.Strings(args...)).With("env", table)
}

// Lines returns all that will run or be sent, fit for a terminal.
func (p *Plan) Lines() (lines []string) {
	if p.command == "" {
		lines = append(lines, "url      "+p.url.String(), "type     "+p.transport)
		for _, header := range p.settings {
			lines = append(lines, "header   "+header.Name+": "+header.Value.String())
		}
		return lines
	}
	words := []string{p.command}
	for _, arg := range p.args {
		words = append(words, arg.String())
	}
	lines = append(lines, "command  "+strings.Join(words, " "))
	for _, variable := range p.settings {
		lines = append(lines, "env      "+variable.Name+"="+variable.Value.String())
	}
	return lines
}
