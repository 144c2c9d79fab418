// Package secrets fetches the values that a config refers to and does not hold:
// from a file, from a command, or from the system's keychain.
package secrets

import (
	"context"
	"fmt"
	"strings"

	"patchbay/internal/await"
	"patchbay/internal/config/textfile"
)

// Kind is where a secret comes from.
type Kind string

// The kinds, as a config names them.
const (
	File    Kind = "file"
	Command Kind = "cmd"
	Keyring Kind = "keyring"
)

// A Reference says where a secret is.
type Reference struct {
	Kind Kind
	// Parts make up the path, the command or the name.
	Parts []Part
	// Dir is where a command runs.
	Dir string
}

// A Part is text that the config's author wrote, or the value of a variable within it.
type Part struct {
	Text    string
	IsValue bool // a shell must not read it as code
}

// Fetch returns the secret, within a deadline. A command gets environ, or else this process's environment.
// An error never quotes the secret.
func (r Reference) Fetch(ctx context.Context, environ []string) (string, error) {
	ctx, cancel := withDeadline(ctx)
	defer cancel()
	switch r.Kind {
	case Command:
		return r.run(ctx, environ)
	case Keyring:
		return load(ctx, r.text())
	}
	data, err := ReadFile(ctx, r.text())
	if err != nil {
		return "", fmt.Errorf("%s: %w", r.text(), err)
	}
	value, err := Decode(data)
	// Editors, pastes and cmd.exe's echo leave blanks after a key. Text of several lines may mean its own.
	if line := strings.TrimRight(value, " \t\r\n"); !strings.Contains(line, "\n") {
		value = line
	}
	return value, err
}

func (r Reference) text() string {
	var text strings.Builder
	for _, part := range r.Parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// ReadFile reads a file that may never answer, such as a named pipe or one on a lost mount.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := withDeadline(ctx)
	defer cancel()
	return await.Result(ctx, func() ([]byte, error) { return textfile.Read(path, 1<<20) })
}
