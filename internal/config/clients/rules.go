package clients

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// A client's rules go by the names that it gives tools, and a move changes those. This file has what the rules
// of all clients share. A rule that hides a tool is carried over. Any other guard keeps its server in the client.

// allowKeys hold the only tools of an entry that a client shows.
var allowKeys = []string{"includeTools", "enabled_tools", "enabledTools", "allowedTools"}

func isTurnedOff(entry *edit.Node) bool {
	disabled, enabled := entry.Get("disabled").Value(), entry.Get("enabled").Value()
	return strings.EqualFold(disabled, "true") || strings.EqualFold(enabled, "false")
}

// convertFilters carries over all that hides a server or its tools.
func (c *conversion) convertFilters() {
	c.off = isTurnedOff(c.unread)
	c.take("disabled", "enabled")
	if c.dialect.rules != nil {
		c.dialect.rules(c)
	}
	for _, key := range allowKeys {
		if names := c.list(key); names != nil {
			c.allowOnly(names)
		}
	}
	for _, key := range []string{"excludeTools", "disabled_tools", "disabledTools", "blockedTools"} {
		for _, name := range c.list(key) {
			c.block = append(c.block, glob.QuoteMeta(name))
		}
	}
	if c.allow != nil {
		c.server = c.server.With("allow", edit.Strings(c.allow...))
	}
	c.set("block", edit.Strings(c.block...))
	if c.off {
		c.set("disabled", edit.Bare("true"))
	}
}

func (c *conversion) allowOnly(names []string) {
	if c.allow != nil {
		c.guardedf("it has two lists of allowed tools")
	}
	c.allow = []string{}
	for _, name := range names {
		name, _, _ = strings.Cut(name, "(") // Gemini CLI allows tool(arguments)
		c.allow = append(c.allow, glob.QuoteMeta(name))
	}
}

var unsafeInName = lazy.Regexp(`[^\w-]`)

// prefix returns the server's name as clients put it before the names of its tools.
func (c *conversion) prefix() string { return unsafeInName().ReplaceAllString(c.name, "_") }

// oldPrefix and newPrefix are what the client's names for the server's tools begin with, before and after the move.
func (c *conversion) oldPrefix() string { return fmt.Sprintf(c.dialect.toolPrefix, c.prefix()) }

func (c *conversion) newPrefix() string {
	return fmt.Sprintf(c.dialect.toolPrefix, c.entryName) + c.prefix() + "__"
}

func (c *conversion) listedIn(names *edit.Node) bool { return slices.Contains(names.Values(), c.name) }

// breaks reports whether the move could free one of the server's tools from a pattern with * and ?.
func (c *conversion) breaks(pattern string) bool {
	return stopsMatching(expressionOf(pattern), c.oldPrefix(), c.newPrefix())
}

// deny carries over a rule that hides tools. One that holds in a single project cannot become a block for all.
func (c *conversion) deny(s settings, pattern string) {
	if !s.local {
		c.block = append(c.block, stripPrefix(c.oldPrefix(), pattern)...)
	} else if c.breaks(pattern) {
		c.guardedf("%s denies %q in its project alone", s.path, pattern)
	}
}

// ask handles a rule that asks before a tool runs. If the rule would stop matching, the server stays in the client.
func (c *conversion) ask(s settings, pattern string) {
	if c.breaks(pattern) {
		c.guardedf("%s asks before %q, which would no longer match; its tools would begin with %s",
			s.path, pattern, c.newPrefix())
	}
}

// allowUnasked reports a rule that no longer spares the user a question, or that begins to.
func (c *conversion) allowUnasked(s settings, pattern string) {
	if stopsMatching(expressionOf(pattern), c.newPrefix(), c.oldPrefix()) {
		c.moveNotef("the allow rule %q in %s begins to match, so its tools may run unasked", pattern, s.path)
	}
	if !c.breaks(pattern) {
		return
	}
	for _, tools := range stripPrefix(c.oldPrefix(), pattern) {
		c.moveNotef("the allow rule %q in %s stops matching; it is now %q", pattern, s.path, c.newPrefix()+tools)
	}
}

// turnOff carries over that a server is turned off.
func (c *conversion) turnOff(s settings) {
	if s.local {
		c.guardedf("%s turns it off in its project alone", s.path)
	} else {
		c.off = true
	}
}
