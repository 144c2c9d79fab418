package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// reference matches the escape $${, ${source:name} or ${name}. The last two may
// end in :-fallback, which may hold references of its own, one level deep.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:(\w+):([^{}:-][^{}:]*)|(/|[A-Za-z_][\w.()-]*))` +
	`(:-(?:[^{}]|\{[^{}]*\})*)?\}`)

// An expander expands the variables of one server, and notes what is missing.
type expander struct {
	dir       string // of the config file
	workspace string // "" unless the config file lies in a project
	secrets   secretSet
	consulted []string // the variables looked up, set or not
	problems  []string
}

func newExpander(configPath string, secrets secretSet) *expander {
	x := &expander{dir: filepath.Dir(configPath), secrets: secrets}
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

func (x *expander) failf(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); !slices.Contains(x.problems, problem) {
		x.problems = append(x.problems, problem)
	}
}

func (x *expander) problem() error {
	if len(x.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(x.problems, "; "))
}

// expand replaces the references in s, and reports whether all had a value.
func (x *expander) expand(s string) (expanded string, complete bool) {
	complete = true
	expanded = reference.ReplaceAllStringFunc(s, func(match string) string {
		if match == "$${" {
			return "${"
		}
		m := reference.FindStringSubmatch(match)
		found, err := x.lookup(m[1], m[2]+m[3])
		if err == nil {
			return found
		}
		if fallback, ok := strings.CutPrefix(m[4], ":-"); ok {
			found, ok = x.expand(x.home(fallback))
			complete = complete && ok
			return found
		}
		x.failf("%v", err)
		complete = false
		return match
	})
	return expanded, complete
}

func (x *expander) lookup(source, name string) (string, error) {
	switch source {
	case "env":
		return x.getenv(name)
	case "":
	default:
		return "", fmt.Errorf("only an editor can fill in ${%s:%s}; "+
			"use an environment variable in its place", source, name)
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
		return "", fmt.Errorf("the environment variable %s is unset or empty", name)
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
	expanded, _ := x.expand(x.home(s))
	return expanded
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
func (x *expander) locate(path string) string {
	path = x.expandPath(path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cmp.Or(x.workspace, x.dir), path)
}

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
