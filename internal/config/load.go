package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"patchbay/internal/config/textfile"
)

// maxFileSize bounds a config file and an envFile.
const maxFileSize = 1 << 20

const (
	usualConfig   = "~/.config/patchbay/config.yaml"
	usualStateDir = "~/.local/state/patchbay"
)

const howToStart = `create it with a first server, or name another file with --config:

  mcpServers:
    memory:
      command: npx
      args: [-y, "@modelcontextprotocol/server-memory"]`

// Locate returns the absolute path of the config file: flag, else
// PATCHBAY_CONFIG, else ~/.config/patchbay/config.yaml.
func Locate(flag string) (string, error) {
	return absolute(cmp.Or(flag, os.Getenv("PATCHBAY_CONFIG"), usualConfig))
}

// StateDir returns the absolute path of the state directory, which may not
// exist yet: PATCHBAY_STATE_DIR, else ~/.local/state/patchbay. XDG variables
// play no part, because some clients drop them and every instance must agree.
func StateDir() (string, error) {
	return absolute(cmp.Or(os.Getenv("PATCHBAY_STATE_DIR"), usualStateDir))
}

// UsualPlaces returns where the config and the state are unless something says otherwise. Both are "" with no home.
func UsualPlaces() (configPath, stateDir string) {
	configPath, _ = absolute(usualConfig)
	stateDir, _ = absolute(usualStateDir)
	return configPath, stateDir
}

// absolute expands ~ as well, since no shell has seen a path that comes from a
// client's config.
func absolute(path string) (string, error) {
	expanded, err := expandHome(path)
	if err != nil {
		return "", fmt.Errorf("finding %s: %w", path, err)
	}
	return filepath.Abs(expanded)
}

// Load reads and parses the config file at path.
func Load(path string) (*Config, error) {
	data, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; %s", fs.ErrNotExist, howToStart)
	}
	if err != nil {
		return nil, &textfile.Error{Path: path, Err: err}
	}
	return Parse(path, data)
}

// Parse parses a config. The path, which may be empty, labels messages and
// anchors relative paths and ${workspaceFolder}. The error joins one *textfile.Error for
// each fault found.
func Parse(path string, data []byte) (*Config, error) {
	root, fault := parseDocument(data)
	if fault != nil {
		fault.Path = path
		return nil, fault
	}
	p := newParser(path)
	f := newFileDraft(path)
	p.read("", root, f.keys())
	p.refuseMisplaced(root)
	p.servers(f)
	p.checkProfiles(f)
	p.http(f)
	p.audit(f)
	if err := p.err(); err != nil {
		return nil, err
	}
	if len(f.entries) == 0 {
		p.warnf(root.Line, "there are no servers; list them under mcpServers")
	}
	f.Warnings = p.warningLines()
	f.Digest = sha256.Sum256(data)
	return &f.Config, nil
}
