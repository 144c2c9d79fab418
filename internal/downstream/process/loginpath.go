package process

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// hurriedWait is how long a start that holds up a list waits for the login shell, if it can do without.
const hurriedWait = 200 * time.Millisecond

// withLoginPath adds the login shell's directories to the PATH of a child of a desktop app, whose
// own PATH lacks nvm, Homebrew and uv. They come last, so that they replace no program that was found.
func withLoginPath(ctx context.Context, spec Spec, program string, env environment) environment {
	path := Getenv(env, "PATH")
	if !lacksInterpreter(program, path) { // the program can do without the shell's PATH
		_, configured := spec.Env["PATH"]
		term := Getenv(env, "TERM")
		inTerminal := term != "" && term != "dumb" // which has the shell's PATH already
		if configured || inTerminal || Getenv(env, "SHELL") == "" {
			return env
		}
		if !spec.Unhurried {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, hurriedWait)
			defer cancel()
		}
	}
	shellPath, err := loginPath(ctx, spec.source())
	if err != nil {
		return env
	}
	dirs := filepath.SplitList(path)
	for _, dir := range searchDirs(shellPath) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return append(env, "PATH="+strings.Join(dirs, string(filepath.ListSeparator)))
}
