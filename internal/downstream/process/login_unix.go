//go:build unix

package process

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	pathMarker = "patchbay-path="

	// printPath means the same to sh, bash, zsh and fish. The marker and the
	// line of its own set the answer apart from any banner.
	printPath = `printf "\n` + pathMarker + `%s\n" "$PATH"`

	// A terminal's PATH is built by the login profile and then by the
	// interactive one, where nvm lives. The first answer stands if the second
	// profile hangs or hands over to another program.
	askForPath = printPath + `; exec "$SHELL" -i -c '` + printPath + `'`
)

var login = newLoginShell(5 * time.Second)

// loginPath returns the PATH that the user has in a terminal that is opened from the given environment.
func loginPath(ctx context.Context, environ []string) (string, error) {
	return login.path(ctx, environ)
}

// A loginShell asks the user's shell for its PATH. A profile adds to the PATH that it is given,
// so it asks once for each. Otherwise one window's directories would reach the servers of another.
type loginShell struct {
	timeout time.Duration
	answers sync.Map // the given PATH → *loginAnswer
}

type loginAnswer struct {
	done chan struct{}
	path string
	err  error
}

func newLoginShell(timeout time.Duration) *loginShell { return &loginShell{timeout: timeout} }

// path lets the shell go on when ctx ends, so that a later start has the answer.
func (s *loginShell) path(ctx context.Context, environ []string) (string, error) {
	stored, asked := s.answers.LoadOrStore(Getenv(environ, "PATH"), &loginAnswer{done: make(chan struct{})})
	answer := stored.(*loginAnswer)
	if !asked {
		go func() {
			defer close(answer.done)
			answer.path, answer.err = s.ask(environ)
		}()
	}
	select {
	case <-answer.done:
		return answer.path, answer.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *loginShell) ask(environ []string) (string, error) {
	shell := cmp.Or(Getenv(environ, "SHELL"), "/bin/sh")
	cmd := exec.Command(shell, "-l", "-c", askForPath)
	cmd.Env = append(slices.Clip(environ), "SHELL="+shell)
	child, err := Spawn(cmd, io.Discard)
	if err != nil {
		return "", fmt.Errorf("cannot run the login shell %s: %w", shell, rootCause(err))
	}
	defer child.Close()
	closeAll(child.stdin) // a profile that asks a question gets no answer

	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	context.AfterFunc(ctx, child.Kill)

	var path string
	output := bufio.NewReaderSize(child, 64<<10)
	for {
		line, _, err := output.ReadLine() // an overlong banner comes in pieces
		if err != nil {
			break
		}
		if answer, ok := strings.CutPrefix(string(line), pathMarker); ok {
			path = answer
		}
	}
	switch exit := child.Wait(); {
	case path != "":
		return path, nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("the login shell %s did not give its PATH within %s", shell, s.timeout)
	default:
		return "", fmt.Errorf("the login shell %s %w without giving its PATH", shell, exit)
	}
}
