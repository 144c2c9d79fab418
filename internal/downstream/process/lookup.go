package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Prepare works out the program, directory and environment of spec.
func Prepare(ctx context.Context, spec Spec) (*exec.Cmd, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if spec.Command == "" {
		return nil, errors.New("the command is empty")
	}
	if err := checkDir(spec.Dir); err != nil {
		return nil, err
	}
	env, err := environmentFor(spec)
	if err != nil {
		return nil, err
	}
	var program string
	if filepath.Base(spec.Command) == spec.Command {
		program, env, err = findByName(ctx, spec, env)
	} else {
		program, err = findByPath(spec.Command, spec.Dir)
	}
	if err != nil {
		return nil, err
	}
	env = withLoginPath(ctx, spec, program, env)
	return &exec.Cmd{Path: program, Args: append([]string{program}, spec.Args...), Dir: spec.Dir, Env: env}, nil
}

// checkDir exists because a failed chdir is reported as if the program were missing.
func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the working directory %s does not exist", dir)
	case err != nil:
		return fmt.Errorf("cannot use the working directory %s: %w", dir, rootCause(err))
	case !info.IsDir():
		return fmt.Errorf("the working directory %s is not a directory", dir)
	}
	return nil
}

func findByPath(command, dir string) (string, error) {
	path := command
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("cannot run %q: %w", command, err)
	}
	program, err := exec.LookPath(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return "", notFound(command, "at "+path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", path, rootCause(err))
	}
	return program, nil
}

// findByName searches the PATH of env and then that of the login shell. It
// returns the environment for the program: one that only the shell could find
// usually needs the shell's PATH too, as npx needs node.
func findByName(ctx context.Context, spec Spec, env environment) (string, environment, error) {
	name := spec.Command
	dirs := searchDirs(Getenv(env, "PATH"))
	if program, ok := search(name, dirs); ok {
		return program, env, nil
	}
	shellPath, shellErr := loginPath(ctx, spec.source())
	if err := ctx.Err(); err != nil {
		return "", nil, fmt.Errorf("looking for the command %q: %w", name, err)
	}
	dirs = searchDirs(shellPath, Getenv(env, "PATH"))
	path := strings.Join(dirs, string(filepath.ListSeparator))
	if program, ok := search(name, dirs); ok {
		return program, append(env, "PATH="+path), nil
	}
	where := "in " + path
	if path == "" {
		where = "on an empty PATH"
	}
	if shellErr != nil {
		where += fmt.Sprintf(" (%v)", shellErr)
	}
	return "", nil, notFound(name, where)
}

// searchDirs lists the directories of some PATH values, once each. It leaves
// out relative ones, which would run whatever lies in the working directory.
func searchDirs(paths ...string) []string {
	var dirs []string
	for _, path := range paths {
		for _, dir := range filepath.SplitList(path) {
			if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func search(name string, dirs []string) (program string, ok bool) {
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program, true
		}
	}
	return "", false
}

func notFound(command, where string) error {
	var hint string
	if strings.Contains(command, " ") {
		hint = `; if it includes arguments, move them to "args"`
	}
	return fmt.Errorf("command %q was not found %s%s", command, where, hint)
}

// rootCause strips the operation and path that os and exec wrap around an error.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
