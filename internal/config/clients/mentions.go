package clients

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// Where patchbay does not know the meaning of a client's file, it looks for the old names of a server's tools.

var separator = lazy.Regexp(`[^A-Za-z0-9]`)

// nameExpression matches the server's name. Clients differ in whether they keep a - or a dot, or make it a _.
func (c *conversion) nameExpression() string {
	return separator().ReplaceAllLiteralString(c.name, separator().String())
}

// mentions reports whether a text has the old name of one of the server's tools, or a pattern for all of them.
func (c *conversion) mentions(text string) bool {
	if c.mention == nil {
		before, after, _ := strings.Cut(c.dialect.toolPrefix, "%s")
		wholeServer := `[^\w-]|$`
		if before == "" {
			wholeServer = `\*` // the bare name may be any word
		}
		c.mention = regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(before) + c.nameExpression() +
			"(" + regexp.QuoteMeta(after) + "|" + wholeServer + ")")
	}
	return c.mention.MatchString(text)
}

func (c *conversion) namedIn(path string) {
	c.guardedf("%s names its tools, which would begin with %s", path, c.newPrefix())
}

// otherMentions keeps a server in the client if its tools are named in a setting other than the known ones.
func (c *conversion) otherMentions(s settings, known ...*edit.Node) {
	entries := s.root.Get(c.dialect.table) // where a package's name may look like a tool's
	var look func(n *edit.Node)
	look = func(n *edit.Node) {
		if n == nil || n == entries || slices.Contains(known, n) {
			return
		}
		if c.mentions(n.Key) || c.mentions(n.Text) {
			c.namedIn(s.path)
		}
		for _, item := range n.Items {
			look(item)
		}
	}
	look(s.root)
}

// mentionsIn keeps a server in the client if a program names its tools, as a plugin or the script of a hook may.
func (c *conversion) mentionsIn(dir string, patterns ...string) {
	for _, path := range filesIn(dir, patterns...) {
		c.mentionsInFile(path)
	}
}

func (c *conversion) mentionsInFile(path string) {
	isLog := filepath.Ext(path) == ".log" || filepath.Ext(path) == ".jsonl"
	if !isLog && c.mentions(c.file.others.text(path)) {
		c.namedIn(path)
	}
}

// mentionsInAgents is mentionsIn for the Markdown of agents and skills. Only their front matter holds rules.
func (c *conversion) mentionsInAgents(dir string, patterns ...string) {
	byName := regexp.MustCompile(`(^|[^\w/-])` + c.nameExpression() + `([^\w/-]|$)`)
	for _, path := range filesIn(dir, patterns...) {
		for _, field := range frontMatter(c.file.others.text(path)) {
			key, value, _ := strings.Cut(field, ":")
			listsServers := key == "mcpServers" || key == "tools" && c.dialect.name == "vscode"
			switch {
			case key == "name" || key == "description":
			case key == "allowed-tools" && c.mentions(value):
				c.moveNotef("allowed-tools in %s stops matching; its tools now begin with %s", path, c.newPrefix())
			case c.mentions(value) || listsServers && byName.MatchString(value):
				c.namedIn(path)
			case key == "hooks":
				c.mentionsInScripts(path, value)
			}
		}
	}
}

var fieldStart = lazy.Regexp(`^[\w-]+:`)

// frontMatter returns the text of each field. It is not parsed as YAML, since clients accept much that is not valid.
func frontMatter(markdown string) (fields []string) {
	rest, found := strings.CutPrefix(strings.TrimSpace(markdown), "---")
	if !found {
		return nil
	}
	rest, _, _ = strings.Cut(rest, "\n---")
	for line := range strings.Lines(rest) {
		if fields == nil || fieldStart().MatchString(line) {
			fields = append(fields, "")
		}
		fields[len(fields)-1] += line
	}
	return fields
}
