package daemon

import (
	"cmp"
	"os"
	"sync"

	"golang.org/x/mod/semver"

	"patchbay/internal/control"
	"patchbay/internal/version"
)

// programAtStart describes this program as it was at first use, since an upgrade may replace its file later.
var programAtStart = sync.OnceValue(func() control.Program {
	path, _ := os.Executable()
	return programAt(path)
})

func programAt(path string) control.Program {
	program := control.Program{Version: version.String(), Path: path}
	if info, err := os.Stat(path); err == nil {
		program.Size, program.Modified = info.Size(), info.ModTime().UnixNano()
	}
	return program
}

// thisProgram describes the running program, and says whether its file is still the one that it started from.
func thisProgram() control.Program {
	program := programAtStart()
	program.Replaced = programAt(program.Path) != program
	return program
}

// executable returns the file to start a daemon from: the one that is now where this program started.
func executable() (string, error) {
	if _, err := os.Stat(programAtStart().Path); err != nil {
		return os.Executable() // it may have been moved
	}
	return programAtStart().Path, nil
}

// supersedes reports whether a window's build should take over from a daemon's.
// It never holds both ways, so two builds cannot take turns.
func supersedes(window *control.Program, daemon control.Program) bool {
	switch {
	case window == nil || window.Replaced:
		return false // it is of the first release, or could not start a daemon of its own build
	case window.Path == daemon.Path && daemon.Replaced:
		return true // whatever was installed last is wanted, even an earlier release
	case window.Version == daemon.Version && window.Size == daemon.Size:
		return false // a copy of the same build
	}
	byRelease := semver.Compare("v"+window.Version, "v"+daemon.Version)
	return cmp.Or(byRelease, cmp.Compare(window.Modified, daemon.Modified)) > 0
}
