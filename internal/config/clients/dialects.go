// Package clients moves servers between patchbay's config and the files of MCP clients.
package clients

import (
	"regexp"
	"slices"
	"time"

	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// A dialect is where a client keeps its servers, and how it writes them.
type dialect struct {
	name string

	// userFiles returns the path of the user's own file, and then any other that may hold an earlier install.
	userFiles    func() []string
	projectFiles []string // the paths of a project's own file within the project
	// mergedFiles returns all of the user's files, lowest rank first, if the client merges several.
	mergedFiles func() []string
	table       string
	toml        bool

	// variable matches a reference, with the groups name, fallback and, for what
	// is no environment variable, special. Without it, all text is literal.
	variable func() *regexp.Regexp
	// windowsVariable replaces it in the values of env, on Windows.
	windowsVariable func() *regexp.Regexp
	// keepsUnset says that an unset variable stays as it is written, except in env and headers.
	keepsUnset bool
	// readsFiles says that a special reference of the form file:PATH gives the text of that file.
	readsFiles bool
	// passesAll says that servers get the client's whole environment.
	passesAll bool
	// forward is how an entry's env asks for a variable that the client would withhold.
	forward string

	timeout        string        // the key that limits a call
	unit           time.Duration // the unit of that key's value
	defaultTimeout time.Duration // the limit without that key; 0 if it is hours

	stdioType string // the type that the client wants on a child process
	// givesRoots says that the client tells its servers of the directory that it works in.
	givesRoots bool
	// toolPrefix is what the client's rules put before a tool's name, with %s for the server's.
	toolPrefix string
	// rules applies what the client says about a server, beyond the keys that clients share.
	rules func(*conversion)
}

const (
	envName    = `(?P<name>[A-Za-z_]\w*)`
	shellForm  = `\$\{` + envName + `(?P<fallback>:-[^}]*)?\}`
	geminiForm = `\$` + envName + `|` + shellForm
	editorForm = `\$\{(?:env:` + envName +
		`|(?P<special>\w+:[^}-][^}]*|/|userHome|pathSeparator|cwd|(?:workspace|file|relativeFile)\w*))\}`
)

var (
	editorVariable   = lazy.Regexp(editorForm)
	envVariable      = lazy.Regexp(`\$\{env:` + envName + `\}`)
	shellVariable    = lazy.Regexp(shellForm)
	anyVariable      = lazy.Regexp(editorForm + `|` + shellForm)
	geminiVariable   = lazy.Regexp(geminiForm)
	percentVariable  = lazy.Regexp(geminiForm + `|%` + envName + `%`)
	opencodeVariable = lazy.Regexp(`\{(?:env:` + envName + `|(?P<special>file:[^}]+))\}`)
	piVariable       = lazy.Regexp(`\$\{` + envName + `\}|\$env:` + envName + `|\{env:` + envName + `\}`)
)

var dialects = []*dialect{
	{name: "claude-desktop", userFiles: claudeDesktopFiles, table: "mcpServers"},
	{
		name: "claude-code", userFiles: claudeCodeFiles, projectFiles: []string{".mcp.json"}, table: "mcpServers",
		variable: shellVariable, passesAll: true, timeout: "timeout", unit: time.Millisecond,
		stdioType: "stdio", givesRoots: true, toolPrefix: "mcp__%s__", rules: claudeCodeRules,
	},
	{
		name: "vscode", userFiles: vscodeFiles, projectFiles: []string{".vscode/mcp.json"}, table: "servers",
		variable: editorVariable, passesAll: true, stdioType: "stdio", givesRoots: true,
		toolPrefix: "%s/", rules: vscodeRules,
	},
	{
		name: "cursor", userFiles: cursorFiles, projectFiles: []string{".cursor/mcp.json"}, table: "mcpServers",
		variable: editorVariable, passesAll: true, givesRoots: true, toolPrefix: "Mcp(%s:", rules: cursorRules,
	},
	{
		name: "windsurf", userFiles: windsurfFiles, table: "mcpServers",
		variable: editorVariable, readsFiles: true, passesAll: true, rules: windsurfRules,
	},
	{
		name: "zed", userFiles: zedFiles, projectFiles: []string{".zed/settings.json"}, table: "context_servers",
		passesAll: true, timeout: "timeout", unit: time.Second, defaultTimeout: time.Minute,
		toolPrefix: "mcp:%s:", rules: zedRules,
	},
	{
		name: "cline", userFiles: clineFiles, table: "mcpServers",
		variable: envVariable, forward: "${env:%s}", timeout: "timeout", unit: time.Second, defaultTimeout: time.Minute,
	},
	{
		name: "codex", userFiles: codexFiles, projectFiles: []string{".codex/config.toml"},
		table: "mcp_servers", toml: true,
		timeout: "tool_timeout_sec", unit: time.Second, defaultTimeout: time.Minute,
		toolPrefix: "mcp__%s__", rules: codexRules,
	},
	{
		// Gemini CLI passes everything but the variables that look like secrets.
		name: "gemini", userFiles: geminiFiles, projectFiles: []string{".gemini/settings.json"}, table: "mcpServers",
		variable: geminiVariable, windowsVariable: percentVariable, keepsUnset: true, passesAll: true, forward: "$%s",
		timeout: "timeout", unit: time.Millisecond, defaultTimeout: 10 * time.Minute,
		givesRoots: true, toolPrefix: "mcp_%s_", rules: geminiRules,
	},
	{
		name: "opencode", userFiles: opencodeFiles, mergedFiles: opencodeMergedFiles, table: "mcp",
		projectFiles: []string{
			".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc",
		},
		variable: opencodeVariable, readsFiles: true, passesAll: true, timeout: "timeout", unit: time.Millisecond,
		defaultTimeout: time.Minute, stdioType: "local", toolPrefix: "%s_", rules: opencodeRules,
	},
	{
		name: "pi", userFiles: piFiles, projectFiles: []string{".pi/mcp.json"}, table: "mcpServers",
		variable: piVariable, passesAll: true, timeout: "requestTimeoutMs", unit: time.Millisecond,
		defaultTimeout: time.Minute, givesRoots: true, toolPrefix: "mcp__%s__", rules: piRules,
	},
	{
		// Whatever Copilot CLI passes on, a server that inherits all of patchbay's environment gets the same.
		name: "copilot", userFiles: copilotFiles, projectFiles: []string{".github/mcp.json"}, table: "mcpServers",
		variable: geminiVariable, keepsUnset: true, passesAll: true, forward: "${%s}",
		timeout: "timeout", unit: time.Millisecond, defaultTimeout: 30 * time.Second,
		stdioType: "local", rules: copilotRules,
	},
}

// common reads a file of an unknown client. It takes no timeout, whose unit would be a guess.
var common = &dialect{
	name: "the client", table: "mcpServers", variable: anyVariable,
	projectFiles: []string{
		".amazonq/mcp.json", ".junie/mcp/mcp.json", ".kilocode/mcp.json", ".kiro/settings/mcp.json", ".roo/mcp.json",
	},
}

// Names returns the names of the known clients.
func Names() (names []string) {
	for _, d := range dialects {
		names = append(names, d.name)
	}
	return names
}

func (d *dialect) syntax() edit.Syntax {
	if d.toml {
		return edit.TOML
	}
	return edit.JSON
}

func (d *dialect) userFile() string { return d.userFiles()[0] }

// tableIn returns where a file of the client has its servers.
func (d *dialect) tableIn(root *edit.Node) edit.Table {
	if nested := root.Get("mcp", "servers"); d.name == "opencode" && nested != nil && !isEntry(nested) { // opencode 2
		return edit.Table{"mcp", "servers"}
	}
	// A .mcp.json may hold its servers with no key around them.
	bare := slices.ContainsFunc(root.Members(), isEntry) && !slices.ContainsFunc(root.Members(), isNoEntry)
	if bare && !d.toml && root.Get(d.table) == nil {
		return edit.Table{}
	}
	return edit.Table{d.table}
}

// isEntry reports whether a mapping describes one server.
func isEntry(n *edit.Node) bool {
	return slices.ContainsFunc([]string{"command", "url", "httpUrl", "serverUrl"}, func(key string) bool {
		return n.Get(key).Values() != nil
	})
}

func isNoEntry(n *edit.Node) bool { return !isEntry(n) && n.Key != "$schema" }
