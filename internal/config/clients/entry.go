package clients

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
	"patchbay/internal/state"
)

// The names of the entry that Install writes. A project's differs, since it would hide a user's entry of the
// same name. Both are short, since clients put them before every tool's name and model APIs limit that length.
const (
	ownName     = "patchbay"
	projectName = "project"
)

// networkVariables are what patchbay and its servers need behind a proxy, or with a private certificate authority.
var networkVariables = strings.Fields(`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy
	no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`)

// ownEntry returns the file's entry for patchbay, or nil.
func (f *File) ownEntry() *edit.Node {
	entries := f.entries()
	if i := slices.IndexFunc(entries, isPatchbay); i >= 0 {
		return entries[i]
	}
	return nil
}

// entryName returns the name for patchbay's entry: the chosen one, else the one that it has, else the usual one.
func (f *File) entryName(chosen string) string {
	switch present := f.ownEntry(); {
	case chosen != "":
		return chosen
	case present != nil:
		return present.Key
	case f.project != "":
		return projectName
	}
	return ownName
}

// ConfigPath returns the config to install into when none is named. That is the user's
// own, except for a project's file, whose servers must not appear in every other project.
func (f *File) ConfigPath(usersConfig string) (string, error) {
	switch present := f.ownEntry(); {
	case f.project == "":
		return usersConfig, nil
	case present != nil:
		return configOf(present)
	}
	name := filepath.Base(f.project) + "-" + state.Digest(f.project)[:8] + ".yaml"
	return filepath.Join(filepath.Dir(usersConfig), "projects", name), nil
}

// goRun matches where go run keeps a program: its work directory, or the build cache.
var goRun = lazy.Regexp(`[/\\]go-build\d+[/\\]b\d+[/\\]exe[/\\]|[/\\][0-9a-f]{64}-d[/\\]`)

// executable returns a lasting absolute path of this program.
func executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if goRun().MatchString(self) {
		return "", errors.New("this is a temporary binary from go run; " +
			"run go install first, and use the installed patchbay")
	}
	// A package manager's symlink outlives the version that it points to.
	if typed, err := exec.LookPath(os.Args[0]); err == nil && sameFile(typed, self) {
		return filepath.Abs(typed)
	}
	return self, nil
}

// configOf returns the config that an entry for patchbay makes it read.
func configOf(entry *edit.Node) (string, error) {
	path := cmp.Or(flatten(entry).Get("env", "PATCHBAY_CONFIG").Value(), "~/.config/patchbay/config.yaml")
	words := commandLine(entry)
	for i, word := range words {
		if value, ok := strings.CutPrefix(word, "--config="); ok {
			path = value
		} else if i > 0 && words[i-1] == "--config" {
			path = word
		}
	}
	return config.Locate(path)
}

// entry returns the client's entry for patchbay. It builds on the present one, if
// any, so that the user's own settings stay. moved are the servers that it replaces.
func (f *File) entry(c *Config, moved []*conversion, shared bool) (*edit.Node, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	args, err := f.arguments(c)
	if err != nil {
		return nil, err
	}
	if shared && !slices.Contains(args, "--shared") {
		args = append(args, "--shared")
	}
	d, entry := f.dialect, flatten(f.ownEntry())
	if d.stdioType != "" {
		entry = entry.With("type", edit.String(d.stdioType))
	}
	if d.name == "opencode" {
		entry = entry.With("command", edit.Strings(append([]string{self}, args...)...))
	} else {
		entry = entry.With("command", edit.String(self)).With("args", edit.Strings(args...))
	}
	if d.name == "copilot" && entry.Get("tools") == nil {
		entry = entry.With("tools", edit.Strings("*"))
	}
	entry = f.withVariables(entry, c)
	for _, server := range moved {
		entry = server.carryOver(entry)
	}
	return entry, nil
}

// arguments returns the arguments for patchbay's entry. An entry that is there already keeps its own.
func (f *File) arguments(c *Config) ([]string, error) {
	present := f.ownEntry()
	reads, err := configOf(present)
	if err != nil {
		return nil, err
	}
	same := reads == c.Path || sameFile(reads, c.Path)
	switch {
	case present != nil && !same:
		return nil, fmt.Errorf("%s runs patchbay with the config %s already; "+
			"pass that as --config, or uninstall first", f.Path, reads)
	case present != nil:
		return commandLine(present)[1:], nil
	case !same:
		return []string{"serve", "--config", c.Path}, nil
	}
	return []string{"serve"}, nil
}

// neededVariables returns the variables that the client must pass on to patchbay. Codex skips one that is unset,
// so it is given all the networkVariables, in case they are set later. Another client would pass on the reference to
// an unset one as text, so it is given only those that are set now.
func (f *File) neededVariables(c *Config) []string {
	names := c.variables()
	for _, name := range networkVariables {
		if f.dialect.toml || !f.dialect.passesAll && os.Getenv(name) != "" {
			names = append(names, name)
		}
	}
	return names
}

func (f *File) withVariables(entry *edit.Node, c *Config) *edit.Node {
	d, envKey := f.dialect, "env"
	if d.name == "opencode" {
		envKey = "environment"
	}
	env := entry.Get(envKey)
	if dir, err := config.StateDir(); err == nil && os.Getenv("PATCHBAY_STATE_DIR") != "" {
		env = env.With("PATCHBAY_STATE_DIR", edit.String(dir))
	}
	for _, name := range f.neededVariables(c) {
		switch listed := entry.Get("env_vars").Values(); {
		case env.Get(name) != nil || slices.Contains(listed, name):
		case d.toml:
			entry = entry.With("env_vars", edit.Strings(append(listed, name)...))
		case d.forward != "":
			env = env.With(name, edit.String(fmt.Sprintf(d.forward, name)))
		}
	}
	return entry.With(envKey, env)
}

// carryOver gives patchbay's entry those settings of a server that only the client can apply.
func (c *conversion) carryOver(entry *edit.Node) *edit.Node {
	d := c.dialect
	// The client's limit on a call now applies to all servers together, so it has to suit the slowest.
	extend := func(key string, unit time.Duration) {
		limit := parseDuration(c.original.Get(key), unit)
		if d.defaultTimeout > 0 && limit > max(d.defaultTimeout, parseDuration(entry.Get(key), unit)) {
			entry = entry.With(key, edit.Bare(strconv.FormatInt(int64((limit+unit-1)/unit), 10)))
		}
	}
	extend(d.timeout, d.unit)
	if d.name == "pi" {
		extend("timeout", time.Second)
	}
	for _, exposure := range c.exposures.Members() {
		entry = entry.With("toolExposure", entry.Get("toolExposure").With(exposure.Key, exposure))
	}
	return entry
}

// Withheld returns the variables that the servers need and the client has no way to pass on.
func (f *File) Withheld(c *Config) []string {
	if d := f.dialect; d.passesAll || d.toml || d.forward != "" || d == common {
		return nil
	}
	return slices.DeleteFunc(f.neededVariables(c), func(name string) bool {
		alwaysPassed := name == "HOME" || name == "PATH" || name == "USER"
		return alwaysPassed || f.ownEntry().Get("env", name) != nil
	})
}
