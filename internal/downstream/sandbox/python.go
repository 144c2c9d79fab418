package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"patchbay/internal/config/textfile"
)

// venvMarker is the file at the top of a virtual environment.
const venvMarker = "pyvenv.cfg"

// addVenv adds a virtual environment with the Python that it was made from.
func (s *runtimeSearch) addVenv(prefix string) {
	if slices.Contains(s.seen, prefix) {
		return
	}
	s.seen = append(s.seen, prefix)
	s.addParts(prefix, venvMarker, "bin", "lib", "lib64", "share")
	s.addPythonsIn(filepath.Join(prefix, "bin"), false) // a script's first line may name only the shell that runs one

	settings, _ := textfile.Read(filepath.Join(prefix, venvMarker), 1<<20)
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			s.addPythonsIn(strings.TrimSpace(value), false) // those in bin may be copies, which lead nowhere
			return
		}
	}
}

// addChoicesOfUV adds the Pythons that uv chooses among: those on the PATH, and that of a granted project.
func (s *runtimeSearch) addChoicesOfUV() {
	for _, dir := range filepath.SplitList(s.path) {
		s.addPythonsIn(dir, true)
	}
	for _, project := range s.granted {
		s.addPythonsIn(filepath.Join(project, ".venv", "bin"), false)
	}
}

// addPythonsIn is trusted if the user chose the folder, and not a file that came with the server.
func (s *runtimeSearch) addPythonsIn(dir string, trusted bool) {
	if !filepath.IsAbs(dir) || !isFolder(dir) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "python") && interpreterName().MatchString(name) {
			s.add(filepath.Join(dir, name), trusted)
		}
	}
}
