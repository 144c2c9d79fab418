package clients

import (
	"errors"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"strings"

	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// hooks keeps a server in the client if a hook would stop running for its tools, or stop recognizing them.
// Claude Code, Codex and Gemini CLI all write hooks as events, each with a list of matchers.
func (c *conversion) hooks(s settings) {
	for _, event := range s.root.Get("hooks").Members() {
		for _, group := range event.Items {
			if matcher := group.Get("matcher").Value(); c.breaksMatcher(event.Key, matcher) {
				c.guardedf("%s has a %s hook for %q, which would no longer match; its tools would begin with %s",
					s.path, event.Key, matcher, c.newPrefix())
			}
		}
		seesTools := strings.Contains(event.Key, "Tool") || strings.Contains(event.Key, "Permission")
		event.Walk(func(n *edit.Node) {
			if n.Key == "server" && n.Text == c.name {
				c.guardedf("a hook in %s calls it", s.path)
			}
			if seesTools && (n.Key == "command" || n.Key == "args") {
				c.mentionsInScripts(s.path, strings.Join(n.Values(), " "))
			}
		})
	}
}

func (c *conversion) breaksMatcher(event, matcher string) bool {
	if matcher == "" {
		return false
	}
	expression, err := regexp.Compile(matcher)
	if fault, ok := errors.AsType[*syntax.Error](err); ok && fault.Code == syntax.ErrMissingRepeatArgument {
		return false // A lone * matches all. One such as *.ts is no expression to the client either.
	}
	if strings.HasPrefix(event, "Elicitation") { // which matches the server's name
		return err != nil || expression.MatchString(c.name)
	}
	return stopsMatching(matcher, c.oldPrefix(), c.newPrefix())
}

var (
	shellWord = lazy.Regexp("[^\\s\"'`;|&<>(){}=]+")
	// redirection is where a command writes, as a hook does that logs the names of tools.
	redirection = lazy.Regexp(`>+\s*[^\s;|&]+`)
	// pathStart is what stands for a folder at the start of a path.
	pathStart = lazy.Regexp(`^(~|\$\w+|%\w+%)`)
)

// mentionsInScripts searches the files that a hook's command names, since a script may compare tools' names itself.
// No shell is run to find them. Each word is tried in each folder that a variable before it usually stands for.
func (c *conversion) mentionsInScripts(hookFile, command string) {
	pluginRoot := filepath.Dir(filepath.Dir(hookFile))
	folders := append([]string{inHome(""), filepath.Dir(hookFile), pluginRoot}, c.file.projects()...)
	for _, word := range shellWord().FindAllString(redirection().ReplaceAllString(command, ""), -1) {
		if filepath.IsAbs(word) {
			c.mentionsInFile(word)
		}
		if rest := pathStart().ReplaceAllString(word, ""); strings.ContainsAny(rest, `./\`) {
			for _, folder := range folders {
				c.mentionsInFile(filepath.Join(folder, rest))
			}
		}
	}
}

// hookOnEveryCall keeps a server in the client if a hook is asked about each MCP call. Cursor and Windsurf tell
// such a hook the tool's own name, so nothing shows which servers it cares about.
func (c *conversion) hookOnEveryCall(s settings, event string) {
	if hooks := s.root.Get("hooks", event); hooks != nil && len(hooks.Items) > 0 {
		c.guardedf("%s has a %s hook, which would be told other names for it and its tools", s.path, event)
	}
}
