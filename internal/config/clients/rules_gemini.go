package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// geminiSystemDir is where an administrator's settings for Gemini CLI lie.
func geminiSystemDir() string {
	switch system {
	case "darwin":
		return "/Library/Application Support/GeminiCli"
	case "windows":
		return `C:\ProgramData\gemini-cli`
	}
	return "/etc/gemini-cli"
}

func geminiRules(c *conversion) {
	if c.take("trust").Value() == "true" {
		c.moveNotef("its trust does not move, so Gemini CLI will ask before its tools, "+
			"and leave them out where it cannot ask; they now begin with %s", c.newPrefix())
	}
	toggles := c.read(filepath.Join(filepath.Dir(c.dialect.userFile()), "mcp-server-enablement.json"), false)
	if toggles.root.Get(strings.ToLower(c.name), "enabled").Value() == "false" {
		c.turnOff(toggles)
	}
	systemFile := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
		filepath.Join(geminiSystemDir(), "settings.json"))
	defaultsFile := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
		filepath.Join(filepath.Dir(systemFile), "system-defaults.json"))
	for _, s := range append(c.inAllScopes(), c.read(systemFile, false), c.read(defaultsFile, false)) {
		c.geminiSettings(s)
		for _, path := range geminiPolicyFiles(s) {
			c.geminiPolicy(c.read(path, false))
		}
		c.mentionsInAgents(filepath.Dir(s.path), "agents/*.md")
	}
}

func (c *conversion) geminiSettings(s settings) {
	allowed, refused := s.root.Get("mcp", "allowed"), s.root.Get("mcp", "excluded")
	if allowed.Values() != nil && !c.listedIn(allowed) || c.listedIn(refused) {
		c.turnOff(s)
	} else if allowed.Values() != nil && !slices.Contains(allowed.Values(), c.entryName) {
		c.cannotMovef("mcp.allowed in %s has it, and lacks %q", s.path, c.entryName)
	}
	if slices.Contains(refused.Values(), c.entryName) {
		c.cannotMovef("mcp.excluded in %s has %q", s.path, c.entryName)
	}
	excluded, formerlyExcluded := s.root.Get("tools", "exclude"), s.root.Get("excludeTools")
	for _, name := range slices.Concat(excluded.Values(), formerlyExcluded.Values()) {
		c.geminiExcludes(s, name)
	}
	unasked := s.root.Get("tools", "allowed")
	for _, name := range unasked.Values() {
		c.allowUnasked(s, name)
	}
	c.hooks(s)
	c.otherMentions(s, excluded, formerlyExcluded, unasked)
}

// geminiOwnTool matches the names of Gemini CLI's own tools, old and new. It leaves out those that servers use too,
// such as write_file, since excluding one hides the server's as well.
var geminiOwnTool = lazy.Regexp(
	`^((Shell|Edit|Glob|Grep|LS|Memory|ReadFile|ReadManyFiles|WriteFile|WebFetch|WebSearch)Tool|` +
		`run_shell_command|google_web_search|read_many_files|write_todos|activate_skill|(enter|exit)_plan_mode)$`)

// geminiExcludes takes a tool's name in any of the three forms that Gemini CLI has had.
func (c *conversion) geminiExcludes(s settings, name string) {
	if geminiOwnTool().MatchString(name) {
		return
	}
	tools := slices.Concat(stripPrefix(c.oldPrefix(), name), stripPrefix(c.prefix()+"__", name))
	isBare := !strings.HasPrefix(name, "mcp_") && !strings.Contains(name, "__") && !strings.Contains(name, "(")
	if tools == nil && isBare { // which holds for every server
		tools = []string{glob.QuoteMeta(name)}
	}
	if tools != nil && s.local {
		c.guardedf("%s excludes %q in its project alone", s.path, name)
	}
	c.block = append(c.block, tools...)
}

// geminiPolicyFiles returns the policies that lie beside a settings file, and those that it names.
func geminiPolicyFiles(s settings) []string {
	files := filesIn(filepath.Dir(s.path), "policies/*.toml")
	for _, path := range slices.Concat(s.root.Get("policyPaths").Values(), s.root.Get("adminPolicyPaths").Values()) {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = inHome(rest)
		}
		if syntaxOf(path) == edit.TOML {
			files = append(files, path)
		} else {
			files = append(files, filesIn(path, "*.toml")...)
		}
	}
	return files
}

func (c *conversion) geminiPolicy(policy settings) {
	var allowing []*edit.Node
	policy.root.Walk(func(rule *edit.Node) {
		if !c.geminiRuleBreaks(rule) {
			return
		}
		if rule.Get("decision").Value() != "allow" {
			c.guardedf("%s has a rule for its tools, which would begin with %s", policy.path, c.newPrefix())
			return
		}
		allowing = append(allowing, rule)
		c.moveNotef("an allow rule in %s stops matching; its tools now begin with %s", policy.path, c.newPrefix())
	})
	c.otherMentions(policy, allowing...)
}

func (c *conversion) geminiRuleBreaks(rule *edit.Node) bool {
	server, tools := rule.Get("mcpName").Value(), rule.Get("toolName").Values()
	return server == c.name || slices.ContainsFunc(tools, func(tool string) bool {
		// With any server, a rule names a tool by the name that its own server gives it.
		bareName, anyServer := strings.CutPrefix(tool, "mcp_*_")
		return (anyServer || server == "*") && bareName != "*" || c.mentions(tool)
	})
}
