package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errUnset = errors.New("unset or empty")

// An expander expands the variables of one server, and notes what is missing.
type expander struct {
	dir       string // of the config file
	workspace string // "" unless the config file lies in a project
	secrets   secretSet
	consulted []string // the variables looked up, set or not
	problems  problems

	envFile    envFile
	sandbox    *Sandbox // nil unless the server is confined
	references referenceMode
	launch     *launchState // nil unless secrets are being fetched
	deferred   bool         // a placeholder has been written

	// user is the person whose values fill in ${user:KEY}. It is nil where that is not allowed.
	user *user
	// onMisplacedUser reports a ${user:KEY} in such a place.
	onMisplacedUser func(written string)
}

// problems is all that an expansion lacks, as one error.
type problems []error

func (ps problems) Error() string {
	texts := make([]string, len(ps))
	for i, problem := range ps {
		texts[i] = problem.Error()
	}
	return strings.Join(texts, "; ")
}

func newExpander(configPath string, secrets secretSet) *expander {
	x := &expander{dir: filepath.Dir(configPath), secrets: secrets}
	x.onMisplacedUser = x.refuseUser
	if dir, err := filepath.Abs(x.dir); err == nil {
		x.dir = dir
	}
	// ~/.cursor holds the user's own settings. Taking the home directory for its
	// project would hand all of it to a server that was meant to see one folder.
	home, _ := os.UserHomeDir()
	parent, name := filepath.Dir(x.dir), filepath.Base(x.dir)
	if (name == ".vscode" || name == ".cursor") && parent != filepath.Clean(home) {
		x.workspace = parent
	}
	return x
}

func (x *expander) failf(format string, args ...any) { x.fail(fmt.Errorf(format, args...)) }

func (x *expander) fail(problem error) {
	if !slices.ContainsFunc(x.problems, func(known error) bool { return known.Error() == problem.Error() }) {
		x.problems = append(x.problems, problem)
	}
}

func (x *expander) problem() error {
	if len(x.problems) == 0 {
		return nil
	}
	return x.problems
}

// expand replaces the variables and references in s, and reports whether all had a value.
func (x *expander) expand(s string) (expanded string, complete bool) {
	if !strings.Contains(s, "${") {
		return s, true
	}
	pieces, err := splitTemplate(s)
	if err != nil {
		x.failf("%v", err)
		return s, false
	}
	return x.join(pieces)
}

func (x *expander) join(pieces []piece) (joined string, complete bool) {
	var out strings.Builder
	complete = true
	for _, p := range pieces {
		value, ok := x.fill(p)
		out.WriteString(value)
		complete = complete && ok
	}
	return out.String(), complete
}

// joinPath is join that also expands a leading ~.
func (x *expander) joinPath(pieces []piece) (joined string, complete bool) {
	if len(pieces) == 0 || !pieces[0].isPlain() || pieces[0].text == "~" && len(pieces) > 1 {
		return x.join(pieces)
	}
	rest, complete := x.join(pieces[1:])
	return x.home(pieces[0].text) + rest, complete
}

// fill returns the value of a piece. One that has none stays as it is written.
func (x *expander) fill(p piece) (value string, ok bool) {
	if p.isPlain() {
		return p.text, true
	}
	if p.kind != "" {
		return x.fillReference(p)
	}
	if p.source == "user" {
		return x.fillUser(p)
	}
	value, err := x.lookup(p.source, p.name)
	if err == nil {
		return value, true
	}
	if p.hasFallback {
		return x.joinPath(p.fallback)
	}
	if errors.Is(err, errUnset) {
		if value := x.lookupInEnvFile(p.name); value != "" {
			return value, true
		}
	}
	x.failf("%v", err)
	return p.text, false
}

func (x *expander) lookup(source, name string) (string, error) {
	switch source {
	case "env":
		return x.getenv(name)
	case "":
	case "input", "config", "command":
		return "", fmt.Errorf("only an editor can fill in ${%s:%s}; "+
			"use an environment variable in its place", source, name)
	default:
		return "", fmt.Errorf("${%s:%s} has an unknown source; patchbay has env, file, cmd, keyring and user",
			source, name)
	}
	switch name {
	case "userHome":
		return os.UserHomeDir()
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	case "workspaceFolder", "workspaceFolderBasename":
		if x.workspace == "" {
			return "", fmt.Errorf("${%s} has a value only in a project's .vscode or .cursor folder", name)
		}
		if name == "workspaceFolderBasename" {
			return filepath.Base(x.workspace), nil
		}
		return x.workspace, nil
	}
	return x.getenv(name)
}

func (x *expander) getenv(name string) (string, error) {
	x.consulted = append(x.consulted, name)
	found := os.Getenv(name)
	if found == "" {
		return "", fmt.Errorf("the environment variable %s is %w", name, errUnset)
	}
	x.secrets.addVariable(name, found)
	return found, nil
}

func (x *expander) expandText(s string) string {
	expanded, _ := x.expand(s)
	return expanded
}

// expandPath expands a leading ~ as well as references.
func (x *expander) expandPath(s string) string {
	expanded, _ := x.expand(x.homeInTemplate(s))
	return expanded
}

// homeInTemplate expands a leading ~ in a template. It escapes the home directory, which may hold ${.
func (x *expander) homeInTemplate(s string) string {
	expanded := x.home(s)
	if expanded == s {
		return s
	}
	rest := s[len("~"):]
	return Literal(strings.TrimSuffix(expanded, rest)) + rest
}

func (x *expander) home(s string) string {
	expanded, err := expandHome(s)
	if err != nil {
		x.failf("cannot expand ~: %v", err)
	}
	return expanded
}

// locate expands a path and anchors it, since a client may start patchbay in
// any directory.
func (x *expander) locate(path string) string { return x.anchor(x.expandPath(path)) }

func (x *expander) anchor(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(x.base(), path)
}

// base returns the directory that relative paths start from.
func (x *expander) base() string { return cmp.Or(x.workspace, x.dir) }

// expandHome replaces a leading ~ with the home directory. It leaves ~user and
// version ranges such as ~1.2 alone.
func expandHome(s string) (string, error) {
	rest, ok := strings.CutPrefix(s, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return s, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return s, err
	}
	return home + rest, nil
}

// Literal escapes text so that expansion gives it back unchanged, with no variable or reference filled in.
//
// It cannot protect a leading ~ or ~/, which is still the home directory in command, args, cwd, envFile and env.
// Escape a whole value at once: a $ at the end of one piece would join a { or ${ at the start of the next.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }
