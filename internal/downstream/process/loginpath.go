package process

import (
	"bufio"
	"context"
	"io"
	"os"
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
	_, chosen := spec.Env["PATH"]
	switch term := Getenv(env, "TERM"); {
	case lacksInterpreter(program, path):
	case chosen || Getenv(env, "SHELL") == "" || term != "" && term != "dumb": // a terminal has its PATH already
		return env
	case !spec.Unhurried:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, hurriedWait)
		defer cancel()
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

// lacksInterpreter reports whether a program is a script for "env NAME", where NAME is not on the PATH.
func lacksInterpreter(program, path string) bool {
	return interpreterName(program) != "" && Interpreter(program, path) == ""
}

// Interpreter returns the program that runs a script, given the PATH. It is "" if there is none.
func Interpreter(script, path string) string {
	name := interpreterName(script)
	if name == "" || strings.Contains(name, "/") {
		return name
	}
	program, _ := search(name, searchDirs(path))
	return program
}

// interpreterName returns the program in a script's first line or, if that is env, the one that env is to run.
func interpreterName(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n') // the kernel reads no more
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) != "env" {
		return words[0]
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") { // env's own options and variables
			return word
		}
	}
	return ""
}
