package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"patchbay/internal/config"
	"patchbay/internal/lazy"
)

// clientValue matches what only a client or its plugins can fill in, such as ${input:key} and ${CLAUDE_PLUGIN_ROOT}.
var clientValue = lazy.Regexp(`\$\{(?:(?:input|command|config|file|secrets?|user_config)[:.][^}-][^}]*|` +
	`(?:\w+_)?PLUGIN_(?:ROOT|DATA)|CLAUDE_PROJECT_DIR|extensionPath|workspace(?:Folder|Root|Path)\w*|__dirname)` +
	`(?::-[^}]*)?\}`)

// text rewrites the client's references as patchbay's, and keeps all else literal.
func (c *conversion) text(text string) string {
	return c.rewrite(text, c.dialect.variable, c.dialect.keepsUnset)
}

// literal is for the text between the references that the client's dialect has.
func (c *conversion) literal(text string) string {
	if value := clientValue().FindString(text); value != "" {
		c.onlyClientFills(value)
	}
	return config.Literal(text)
}

func (c *conversion) onlyClientFills(reference string) {
	c.cannotMovef("only %s can fill in %s", c.dialect.name, reference)
}

func (c *conversion) rewrite(text string, variable func() *regexp.Regexp, keepUnset bool) string {
	if variable == nil {
		return c.literal(text)
	}
	pattern, out, done := variable(), "", 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		group := func(name string) string { return string(pattern.ExpandString(nil, "$"+name, text, match)) }
		whole := text[match[0]:match[1]]
		out += c.literal(text[done:match[0]])
		if strings.HasSuffix(out, "$") {
			c.cannotMovef("it has a $ before a variable, which patchbay would read as an escape")
		}
		switch {
		case group("special") != "":
			out += c.special(group("special"), whole)
		case clientValue().MatchString(whole):
			c.onlyClientFills(whole)
		case group("fallback") != "":
			out += whole
		case keepUnset:
			out += c.reference(group("name"), config.Literal(whole))
		default:
			out += c.reference(group("name"), "")
		}
		done = match[1]
	}
	return out + c.literal(text[done:])
}

// secret rewrites the value of a variable or a header. In pi, one that starts with ! is the output of a command.
func (c *conversion) secret(text string, inEnv bool) string {
	if rest, ok := strings.CutPrefix(text, "!"); ok && c.dialect.name == "pi" {
		text = rest
		if !strings.HasPrefix(rest, "!") {
			return c.commandReference(rest)
		}
	}
	if inEnv && system == "windows" && c.dialect.windowsVariable != nil {
		return c.rewrite(text, c.dialect.windowsVariable, false)
	}
	return c.rewrite(text, c.dialect.variable, false)
}

// reference returns patchbay's reference to an environment variable. Clients start a server even if the variable is
// unset, but patchbay does so only if the reference has a fallback. So one that is unset now gets the fallback.
func (c *conversion) reference(name, fallback string) string {
	if os.Getenv(name) != "" {
		return "${" + name + "}"
	}
	if name == strings.ToUpper(name) { // anything else may be the end of a password with a $ in it
		c.notef("%s is not set here, and was made optional", name)
	}
	return "${" + name + ":-" + fallback + "}"
}

func (c *conversion) special(name, whole string) string {
	switch {
	case name == "userHome" || name == "pathSeparator" || name == "/":
		return whole
	case c.dialect.readsFiles && strings.HasPrefix(name, "file:"):
		return c.fileReference(strings.TrimPrefix(name, "file:"), whole)
	case c.file.project != "" && (name == "workspaceFolder" || name == "workspaceRoot"):
		return config.Literal(c.file.project)
	case c.file.project != "" && name == "workspaceFolderBasename":
		return config.Literal(filepath.Base(c.file.project))
	}
	c.onlyClientFills(whole)
	return whole
}
