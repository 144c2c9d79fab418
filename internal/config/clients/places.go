package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// This file knows where each client keeps the user's own file. Each function returns
// that path, and then any other that an earlier patchbay may have installed into.

// system is a variable so that the places of one system can be tested on another.
var system = runtime.GOOS

func inHome(path string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, path)
}

// inSettings returns a path in the system's folder for settings.
func inSettings(path string) string {
	if system == "windows" {
		return filepath.Join(os.Getenv("APPDATA"), path)
	}
	settings, _ := os.UserConfigDir()
	return filepath.Join(settings, path)
}

// inVariable returns a path in the folder that a variable names, or else in a folder of the home directory.
func inVariable(name, fallback, path string) string {
	return filepath.Join(cmp.Or(os.Getenv(name), inHome(fallback)), path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// existingFirst moves the first path that exists to the front.
func existingFirst(paths ...string) []string {
	if i := slices.IndexFunc(paths, exists); i > 0 {
		return slices.Concat(paths[i:i+1], paths[:i], paths[i+1:])
	}
	return paths
}

// An MSIX package reads its own copy of a file in APPDATA, and the real one only while it has no copy.
func claudeDesktopFiles() []string {
	const file = "Claude/claude_desktop_config.json"
	var copies []string
	if system == "windows" {
		packages := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages")
		entries, _ := os.ReadDir(packages)
		for _, entry := range entries {
			if isClaude, _ := filepath.Match("Claude_*", entry.Name()); isClaude {
				copies = append(copies, filepath.Join(packages, entry.Name(), "LocalCache/Roaming", file))
			}
		}
	}
	return existingFirst(append(copies, inSettings(file))...)
}

func zedFiles() []string {
	classic := inHome(".config/zed/settings.json")
	switch system {
	case "windows":
		return []string{inSettings("Zed/settings.json"), classic}
	case "darwin":
		return []string{classic}
	}
	return []string{inVariable("XDG_CONFIG_HOME", ".config", "zed/settings.json"), classic}
}

// Windsurf has become Devin Desktop, whose file counts once it exists.
func windsurfFiles() []string {
	classic, devin := inHome(".codeium/windsurf/mcp_config.json"), inHome(".config/devin/mcp_config.json")
	if system == "windows" {
		devin = inSettings("devin/mcp_config.json")
	}
	if exists(devin) {
		return []string{devin, classic}
	}
	return []string{classic, devin}
}

func clineFiles() []string {
	const file = "settings/cline_mcp_settings.json"
	data := cmp.Or(os.Getenv("CLINE_DATA_DIR"), inVariable("CLINE_DIR", ".cline", "data"))
	current := cmp.Or(os.Getenv("CLINE_MCP_SETTINGS_PATH"), filepath.Join(data, file))
	return []string{current, inHome(".cline/data/" + file)}
}

func geminiFiles() []string {
	const file = ".gemini/settings.json"
	return []string{inVariable("GEMINI_CLI_HOME", "", file), inHome(file)}
}

func opencodeFiles() (paths []string) {
	const file = "opencode/opencode.json"
	for _, path := range []string{inVariable("XDG_CONFIG_HOME", ".config", file), inHome(".config/" + file)} {
		if exists(path + "c") {
			paths = append(paths, path+"c")
		}
		paths = append(paths, path)
	}
	return paths
}

func opencodeMergedFiles() []string {
	paths := filesIn(filepath.Dir(opencodeFiles()[0]), "config.json", "opencode.json", "opencode.jsonc")
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		paths = append(paths, path)
	}
	if dir := os.Getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		paths = append(paths, filesIn(dir, "opencode.json", "opencode.jsonc")...)
	}
	return paths
}

func claudeCodeFiles() []string { return []string{inVariable("CLAUDE_CONFIG_DIR", "", ".claude.json")} }
func vscodeFiles() []string     { return []string{inSettings("Code/User/mcp.json")} }
func cursorFiles() []string     { return []string{inHome(".cursor/mcp.json")} }
func codexFiles() []string      { return []string{inVariable("CODEX_HOME", ".codex", "config.toml")} }
func copilotFiles() []string {
	return []string{inVariable("COPILOT_HOME", ".copilot", "mcp-config.json")}
}
func piFiles() []string { return []string{inVariable("PI_CODING_AGENT_DIR", ".pi/agent", "mcp.json")} }
