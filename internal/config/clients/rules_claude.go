package clients

import (
	"slices"
	"strings"

	"patchbay/internal/config/edit"
)

// claudeManagedDir is where an administrator's settings for Claude Code lie.
func claudeManagedDir() string {
	switch system {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// claudeAgentFiles are those in a .claude folder whose front matter can name tools.
var claudeAgentFiles = []string{"agents/*.md", "agents/*/*.md", "skills/*/SKILL.md", "commands/*.md", "commands/*/*.md"}

func claudeCodeRules(c *conversion) {
	userDir := inVariable("CLAUDE_CONFIG_DIR", ".claude", "")
	everywhere := slices.Concat(
		filesIn(userDir, "settings.json", "settings.local.json", "remote-settings.json"),
		filesIn(claudeManagedDir(), "managed-settings.json", "managed-settings.d/*.json"),
		filesIn(userDir, "plugins/cache/*/*/*/hooks/hooks.json"),
	)
	for _, path := range everywhere {
		c.claudeSettings(c.read(path, false))
	}
	for _, s := range c.inProjects(".claude/settings.json", ".claude/settings.local.json") {
		c.claudeSettings(s)
	}
	for _, dir := range c.folders(userDir, ".claude") {
		c.mentionsInAgents(dir, claudeAgentFiles...)
		c.mentionsIn(dir, "hooks/*")
	}

	state := c.inAllScopes()[0]
	for _, project := range state.root.Get("projects").Members() {
		if c.file.project == "" || sameFile(project.Key, c.file.project) {
			c.claudeProjectState(settings{state.path, project, c.file.project == ""})
		}
	}
}

func (c *conversion) claudeSettings(s settings) {
	permissions := s.root.Get("permissions")
	deny, ask, allow := permissions.Get("deny"), permissions.Get("ask"), permissions.Get("allow")
	for _, rule := range deny.Values() {
		if pattern, conditional := c.claudePattern(rule); conditional {
			c.ask(s, pattern) // a block would hide the tool whatever its arguments
		} else {
			c.deny(s, pattern)
		}
	}
	for _, rule := range ask.Values() {
		pattern, _ := c.claudePattern(rule)
		c.ask(s, pattern)
	}
	c.claudeAllows(s, allow)
	c.hooks(s)
	c.otherMentions(s, deny, ask, allow)
	c.claudeApprovals(s)
	if s.root.Get("allowedMcpServers") != nil || c.claudeMayDeny(s.root.Get("deniedMcpServers")) {
		c.guardedf("%s says which servers may run, and cannot see those behind patchbay", s.path)
	}
}

// claudeMayDeny reports false if each rule of deniedMcpServers names some other server.
func (c *conversion) claudeMayDeny(rules *edit.Node) bool {
	return rules != nil && slices.ContainsFunc(rules.Items, func(rule *edit.Node) bool {
		name := rule.Get("serverName").Value()
		return name == "" || name == c.name || name == c.entryName
	})
}

// claudePattern returns the tools that a permission rule is about, and whether it has a condition on their arguments.
func (c *conversion) claudePattern(rule string) (pattern string, conditional bool) {
	pattern, _, conditional = strings.Cut(strings.TrimSpace(rule), "(")
	if pattern == "mcp__"+c.prefix() || pattern == "mcp__"+c.entryName {
		pattern += "__*"
	}
	return pattern, conditional
}

func (c *conversion) claudeAllows(s settings, rules *edit.Node) {
	for _, rule := range rules.Values() {
		pattern, _ := c.claudePattern(rule)
		c.allowUnasked(s, pattern)
	}
}

// claudeApprovals applies the user's verdict on a server of a project's .mcp.json.
func (c *conversion) claudeApprovals(s settings) {
	if c.file.project == "" {
		return
	}
	if c.listedIn(s.root.Get("disabledMcpjsonServers")) {
		c.turnOff(s)
	}
	if c.listedIn(s.root.Get("enabledMcpjsonServers")) {
		c.notef("its approval in %s does not move; Claude Code will ask about %q", s.path, c.entryName)
	}
}

// claudeProjectState applies what Claude Code keeps about one project in the user's own file.
func (c *conversion) claudeProjectState(s settings) {
	if c.listedIn(s.root.Get("disabledMcpServers")) {
		if s.local {
			c.guardedf("it is turned off in the project %s alone", s.root.Key)
		}
		c.off = true
	}
	if s.root.Get("mcpServers", c.name) != nil {
		c.cannotMovef("the project %s has an entry of the same name, which stands in for it", s.root.Key)
	}
	c.claudeAllows(s, s.root.Get("allowedTools"))
	c.claudeApprovals(s)
}
