package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"patchbay/internal/downstream/process"
	"patchbay/internal/lazy"
	"patchbay/internal/state"
)

// interpreterName matches the programs that need the installation around them.
var interpreterName = lazy.Regexp(`^(node|nodejs|bun|deno|python|pypy|ruby|perl|php|java|bash)[\d.]*t?$`)

// installationParts are the folders of a prefix that hold code. The others, such as etc and share, may hold
// the user's settings and data, as they do in ~/.local.
var installationParts = []string{
	"bin", "lib", "lib64", "libexec", "include", "conf", "share/zoneinfo",
	"ssl/openssl.cnf", "ssl/cacert.pem", "ssl/cert.pem", "ssl/certs", // conda's OpenSSL; ssl/private is left out
}

// A runtimeSearch gathers what a program needs to read in order to run.
type runtimeSearch struct {
	path       string   // the server's PATH
	realPath   []string // its folders, without their links
	granted    []string // by the user
	canReplace func(path string) bool
	seen       []string
	found      []string
}

// runtimeOf returns a program with its package, its interpreter and the installation of that.
//
// A server that can change its own program, or a link to it, could steer this search at its next start.
// So where the search has passed through such a file, it goes on only to a known interpreter.
func runtimeOf(program, path string, granted []string, canReplace func(string) bool) []string {
	s := runtimeSearch{path: path, granted: granted, canReplace: canReplace}
	s.realPath = existing(filepath.SplitList(path)...)
	s.add(program, true)
	slices.Sort(s.found)
	return slices.Compact(s.found)
}

func (s *runtimeSearch) add(program string, trusted bool) {
	t, err := state.Follow(program)
	if err != nil || !isFile(t.Real) || slices.Contains(s.seen, program) {
		return
	}
	trusted = trusted && !slices.ContainsFunc(t.Links, s.canReplace)
	isInterpreter := interpreterName().MatchString(filepath.Base(t.Real))
	if !trusted && !isInterpreter {
		return
	}
	s.seen, s.found = append(s.seen, program), append(s.found, t.Real)

	dir := filepath.Dir(t.Real)
	if before, _, ok := strings.Cut(t.Real, "/node_modules/"); ok {
		s.found = append(s.found, before+"/node_modules")
	}
	switch {
	case filepath.Base(dir) == "shims": // of pyenv, asdf or mise, whose versions lie beside it
		s.addParts(filepath.Dir(dir),
			"shims", "bin", "libexec", "versions", "version", "installs", "plugins", "pyenv.d")
	case filepath.Base(dir) == "bin" && (isInterpreter || isFolder(filepath.Join(dir, "..", "conda-meta"))):
		s.addParts(filepath.Dir(dir), installationParts...)
	}
	if name := filepath.Base(t.Real); name == "uv" || name == "uvx" {
		s.addParts(dir, "uv")
		s.addChoicesOfUV()
	}
	// The interpreter of a virtual environment is a link out of it.
	for _, place := range append(t.Links, t.Real) {
		prefix := filepath.Dir(filepath.Dir(place))
		if isFile(filepath.Join(prefix, venvMarker)) && (trusted || enclosing(prefix, s.granted) != "") {
			s.addVenv(prefix)
		}
	}
	if interpreter := process.Interpreter(t.Real, s.path); interpreter != "" {
		s.add(interpreter, trusted && !s.canReplace(t.Real))
	}
}

// addParts follows no link out of the prefix, since a project that was downloaded can hold one to anywhere.
// A version manager on the PATH is the user's own, and may keep its versions on another disk.
func (s *runtimeSearch) addParts(prefix string, parts ...string) {
	home, _ := os.UserHomeDir()
	if slices.Contains(existing(home), prefix) { // ~/bin and ~/lib are the user's own
		return
	}
	isManager := slices.Contains(s.realPath, filepath.Join(prefix, "shims"))
	for _, part := range parts {
		t, err := state.Follow(filepath.Join(prefix, part))
		if err == nil && (isManager || state.IsWithin(t.Real, prefix)) && !slices.ContainsFunc(t.Links, s.canReplace) {
			s.found = append(s.found, t.Real)
		}
	}
}
