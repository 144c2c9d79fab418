package clients

import (
	"path/filepath"
	"slices"
	"strings"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
	"patchbay/internal/config/secrets"
	"patchbay/internal/lazy"
)

// relativeWord matches a word of a command that starts with ./ or ../.
var relativeWord = lazy.Regexp(`(^|[\s"'=<(;|&])\.\.?[/\\]`)

// fileReference carries over a client's reference to the text of a file.
func (c *conversion) fileReference(path, whole string) string {
	switch {
	case filepath.IsAbs(path) || strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~/"):
	case c.dialect.name == "opencode":
		dir, _ := filepath.Abs(filepath.Dir(c.file.Path))
		path = filepath.Join(dir, path)
	default:
		c.cannotMovef("%s is relative to wherever the client runs", whole)
	}
	written, ok := c.secretReference(secrets.File, path)
	if !ok || strings.Contains(whole, "{env:") {
		c.onlyClientFills(whole)
	}
	return written
}

// commandReference carries over a command that the client gives to a shell, in the directory that it works in.
func (c *conversion) commandReference(command string) string {
	switch {
	case strings.TrimSpace(command) == "":
		c.cannotMovef("one of its values is an empty command")
	case c.file.project != "" && system == "windows":
		command = `cd /d "` + c.file.project + `" && ` + command
	case c.file.project != "":
		command = "cd '" + strings.ReplaceAll(c.file.project, "'", `'\''`) + "' && " + command
	case relativeWord().MatchString(command):
		c.cannotMovef("the command for one of its values is relative to wherever the client runs")
	}
	written, ok := c.secretReference(secrets.Command, command)
	if !ok {
		c.cannotMovef("%s runs a command for one of its values that ${cmd:...} cannot hold", c.dialect.name)
	}
	c.notef("a command gives one of its values, and runs at each launch")
	return written
}

func (c *conversion) secretReference(kind secrets.Kind, argument string) (written string, ok bool) {
	written, ok = config.Reference(kind, argument)
	c.references = append(c.references, written)
	return written, ok
}

// checkReferences keeps an entry from moving if text that means no secret to the client would mean one to patchbay.
func (c *conversion) checkReferences() {
	c.server.Walk(func(n *edit.Node) {
		for _, written := range config.References(n.Text) {
			if !slices.Contains(c.references, written) {
				c.cannotMovef("it has text that patchbay would take for a reference to a secret")
			}
		}
	})
}
