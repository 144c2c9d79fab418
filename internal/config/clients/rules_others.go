package clients

import (
	"path/filepath"
	"strconv"

	"patchbay/internal/config/edit"
)

func zedRules(c *conversion) {
	c.take("settings") // which only an extension reads
	for _, s := range c.inAllScopes() {
		for _, profile := range s.root.Get("agent", "profiles").Members() {
			if len(profile.Get("context_servers", c.name, "tools").Members()) > 0 {
				c.guardedf("the profile %q chooses among its tools", profile.Key)
			}
		}
		var allowing []*edit.Node
		for _, rule := range s.root.Get("agent", "tool_permissions", "tools").Members() {
			if len(rule.Items) == 1 && rule.Get("default").Value() == "allow" {
				allowing = append(allowing, rule)
				c.allowUnasked(s, rule.Key)
			}
		}
		c.otherMentions(s, allowing...)
	}
}

func cursorRules(c *conversion) {
	for _, s := range append(c.inProjects(".cursor/cli.json"), c.read(inHome(".cursor/cli-config.json"), false)) {
		for _, rule := range s.root.Get("permissions", "deny").Values() {
			if c.breaks(rule) { // A block would hide the tool from the editor too.
				c.guardedf("%s denies %q, which would no longer match", s.path, rule)
			}
		}
		allow := s.root.Get("permissions", "allow")
		for _, rule := range allow.Values() {
			c.allowUnasked(s, rule)
		}
		c.otherMentions(s, allow)
	}
	for _, s := range append(c.inProjects(".cursor/hooks.json"), c.read(inHome(".cursor/hooks.json"), false)) {
		c.hookOnEveryCall(s, "beforeMCPExecution")
	}
}

func windsurfRules(c *conversion) {
	for _, path := range c.dialect.userFiles() {
		c.hookOnEveryCall(c.read(filepath.Join(filepath.Dir(path), "hooks.json"), false), "pre_mcp_tool_use")
	}
	for _, s := range c.inProjects(".windsurf/hooks.json") {
		c.hookOnEveryCall(s, "pre_mcp_tool_use")
	}
}

func vscodeRules(c *conversion) {
	userDir := filepath.Dir(c.dialect.userFile())
	users := c.read(filepath.Join(userDir, "settings.json"), false)
	for _, s := range append(c.inProjects(".vscode/settings.json"), users) {
		for _, tool := range s.root.Get("chat.tools.eligibleForAutoApproval").Members() {
			if tool.Text == "false" && c.mentions(tool.Key) {
				c.namedIn(s.path)
			}
		}
	}
	for _, dir := range c.folders(userDir, ".github") {
		c.mentionsInAgents(dir, "agents/*.md", "chatmodes/*.md", "prompts/*.md")
	}
}

func codexRules(c *conversion) {
	c.codexApproval(c.take("default_tools_approval_mode"), "its tools")
	for _, tool := range c.unread.Get("tools").Members() {
		if len(tool.Items) != 1 || tool.Get("approval_mode") == nil {
			c.guardedf("the client has settings for its tool %q", tool.Key)
		}
		c.codexApproval(tool.Get("approval_mode"), strconv.Quote(tool.Key))
	}
	if c.original.Get("tools").Members() != nil {
		c.take("tools")
	}
	for _, path := range filesIn(filepath.Dir(c.dialect.userFile()), "*.config.toml") {
		if path != c.file.Path && c.read(path, false).root.Get("mcp_servers", c.name) != nil {
			c.guardedf("the profile %s has its own settings for it", path)
		}
	}
	for _, s := range c.inAllScopes() {
		for _, file := range []settings{s, c.read(filepath.Join(filepath.Dir(s.path), "hooks.json"), s.local)} {
			c.hooks(file)
			c.otherMentions(file)
		}
		for _, profile := range s.root.Get("profiles").Members() {
			if profile.Get("mcp_servers", c.name) != nil {
				c.guardedf("the profile %q has its own settings for it", profile.Key)
			}
		}
	}
}

func (c *conversion) codexApproval(mode *edit.Node, subject string) {
	switch {
	case mode == nil || mode.Text == "auto":
	case mode.Text == "approve":
		c.moveNotef("the approval of %s does not move, so Codex may ask; its tools now begin with %s__",
			subject, c.prefix())
	default:
		c.guardedf("Codex asks before %s", subject)
	}
}

func copilotRules(c *conversion) {
	if c.unread.Get("tools") != nil {
		c.allowOnly(c.list("tools"))
	}
	for _, path := range filesIn(filepath.Dir(c.dialect.userFile()), "settings.json", "config.json") {
		if s := c.read(path, false); c.listedIn(s.root.Get("disabledMcpServers")) {
			c.turnOff(s)
		}
	}
}
