package published

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A launcher runs the packages of one kind of registry. Its command and flags never come from an entry.
type launcher struct {
	command       string
	before, after []string // the words around the package
	hosts         []string // of the public registry, which is the only one that the launcher is sure to use

	// Patterns that leave no room for a flag, a path, a URL or a range.
	name, version string
}

const semanticVersion = `v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?`

func launcherFor(kind string) (launcher, bool) {
	switch kind {
	case "npm":
		return launcher{
			command: "npx", before: []string{"-y"},
			hosts: []string{"registry.npmjs.org", "registry.npmjs.com", "npmjs.com", "www.npmjs.com"},
			name:  `(@\w[\w.-]*/)?\w[\w.-]*`, version: semanticVersion,
		}, true
	case "pypi":
		return launcher{
			command: "uvx",
			hosts:   []string{"pypi.org"},
			name:    `[A-Za-z0-9][\w.-]*(\[\w[\w,-]*\])?`,
			version: `(?i)v?(\d+!)?\d+(\.\d+)*([._-]?(a|b|c|rc|alpha|beta|pre|preview|post|dev)[._-]?\d*|-\d+)*` +
				`(\+[a-z0-9.]+)?`,
		}, true
	case "nuget":
		return launcher{
			command: "dnx", after: []string{"--yes"},
			hosts: []string{"api.nuget.org", "nuget.org", "www.nuget.org"},
			name:  `\w[\w.-]*`, version: `\d+(\.\d+){1,3}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?`,
		}, true
	case "oci":
		return launcher{
			command: "docker", before: []string{"run", "-i", "--rm"},
			name: `[A-Za-z0-9][\w.-]*(:\d+/\w[\w.-]*)?(/\w[\w.-]*)*`, version: `\w[\w.-]{0,127}`,
		}, true
	}
	return launcher{}, false
}

const (
	// A launcher would take a name that matches archive for a local file, and uvx one that matches interpreter
	// for Python itself.
	archive     = `(?i).*\.(tgz|tar|tar\.\w+|whl|zip)`
	interpreter = `(?i)(pythonw?|cpython|pypy|graalpy|pyodide)[\d.]*`

	digest = `sha256:[0-9a-f]{64}`
)

func matches(pattern, text string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(text)
}

// pinned returns the word that names one version of a package. The user's pin, if any, replaces the version.
func (l launcher) pinned(p packaged, pin string) (string, error) {
	if p.kind() == "oci" {
		return l.pinnedImage(p, pin)
	}
	name, version := p.identifier(), cmp.Or(pin, string(p.Version))
	switch host := hostOf(p.RegistryBaseURL); {
	case host != "" && !slices.Contains(l.hosts, host):
		return "", fmt.Errorf("it comes from %s, and %s would fetch the public package of that name; "+
			"add the server with a command that names its registry",
			excerpt(p.RegistryBaseURL), l.command)
	case !matches(l.name, name) || matches(archive, name) || p.kind() == "pypi" && matches(interpreter, name):
		return "", errors.New("its identifier is not the name of a package")
	case !matches(l.version, version) || matches(archive, version):
		return "", notPinned(version)
	}
	return name + "@" + version, nil
}

func (l launcher) pinnedImage(p packaged, pin string) (string, error) {
	name, tag, sum := splitImage(p.identifier())
	// Early schemas kept the host apart.
	if host := hostOf(p.RegistryBaseURL); host != "" && !hasHost(name) {
		name = host + "/" + name
	}
	if !matches(l.name, name) || sum != "" && !matches(digest, sum) {
		return "", errors.New("its identifier is not the name of an image")
	}
	if pin == "" && sum != "" {
		return name + "@" + sum, nil
	}
	version := cmp.Or(pin, tag, string(p.Version))
	if matches(digest, version) {
		return name + "@" + version, nil
	}
	// A tag without a digit, such as latest or main, moves. Only the user may settle for one.
	if !matches(l.version, version) || pin == "" && !strings.ContainsAny(version, "0123456789") {
		return "", notPinned(version)
	}
	return name + ":" + version, nil
}

func notPinned(version string) error {
	return fmt.Errorf("%s is not one exact version; name one with --pin", excerpt(version))
}

func splitImage(image string) (name, tag, sum string) {
	name, sum, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon], name[colon+1:], sum
	}
	return name, "", sum
}

func hasHost(image string) bool {
	first, _, nested := strings.Cut(image, "/")
	return nested && strings.ContainsAny(first, ".:")
}

func hostOf(baseURL string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(baseURL, "https://"), "/")
	return strings.ToLower(host)
}

func (p packaged) isTaggedImage() bool {
	_, tag, sum := splitImage(p.identifier())
	return p.kind() == "oci" && tag+sum != ""
}
