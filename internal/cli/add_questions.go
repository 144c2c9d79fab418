package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"patchbay/internal/await"
	"patchbay/internal/config/published"
	"patchbay/internal/config/secrets"
)

// An interview asks on the terminal for the values that a new server requires.
type interview struct {
	cmd      *cobra.Command
	terminal *os.File
	server   string
	secrets  []namedSecret // held back until the user has agreed
}

type namedSecret struct{ name, value string }

// newInterview returns nil if stdin is no terminal.
func newInterview(cmd *cobra.Command, server string) *interview {
	terminal, ok := cmd.InOrStdin().(*os.File)
	if !ok || !isTerminal(terminal) {
		return nil
	}
	return &interview{cmd: cmd, terminal: terminal, server: server}
}

func (i *interview) printf(format string, args ...any) {
	fmt.Fprintf(i.cmd.ErrOrStderr(), format, args...)
}

func (i *interview) ask(q published.Question) (published.Value, error) {
	if !q.Another {
		i.printf("\n%s\n", brief(q.Label+" is required. "+q.Description))
	}
	if q.Secret {
		return i.askSecret(q)
	}
	if len(q.Choices) > 0 {
		i.printf("One of: %s\n", brief(strings.Join(q.Choices, ", ")))
	}
	for {
		i.printf("%s", valuePrompt(q))
		answer, err := i.read(func() ([]byte, error) { return readLine(i.terminal) })
		switch {
		case err != nil || answer == "":
			return nil, err
		case len(q.Choices) > 0 && !slices.Contains(q.Choices, answer):
			i.printf("That is not one of the choices.\n")
		default:
			answer, err = asTypedInShell(answer, q.Path)
			return published.Text(answer), err
		}
	}
}

func valuePrompt(q published.Question) string {
	switch {
	case q.Another:
		return "Another value, or Enter for no more: "
	case q.Default != "":
		return fmt.Sprintf("Value, or Enter for %s: ", brief(q.Default))
	}
	return fmt.Sprintf("Value, or Enter for ${%s}: ", q.Variable)
}

// asTypedInShell expands a leading ~, and anchors a path, since a client starts patchbay anywhere.
func asTypedInShell(answer string, isPath bool) (string, error) {
	if answer == "~" || strings.HasPrefix(filepath.ToSlash(answer), "~/") {
		home, err := os.UserHomeDir()
		return home + answer[1:], err
	}
	if isPath {
		return filepath.Abs(answer)
	}
	return answer, nil
}

// askSecret offers the keychain. A secret never goes into the config.
func (i *interview) askSecret(q published.Question) (published.Value, error) {
	name := i.server + "/" + q.Variable
	if secrets.CheckName(name) != nil {
		name = q.Variable
	}
	i.printf("Secret to keep in the keychain as %s (not shown), or Enter for ${%s}: ", name, q.Variable)
	value, err := i.read(func() ([]byte, error) { return term.ReadPassword(int(i.terminal.Fd())) })
	if err != nil {
		return nil, err
	}
	i.printf("\n") // the Enter was not echoed
	if value == "" {
		return nil, nil
	}
	i.secrets = append(i.secrets, namedSecret{name, value})
	return published.Expanding("${keyring:" + name + "}"), nil
}

func (i *interview) storeSecrets() error {
	for _, secret := range i.secrets {
		if err := secrets.Store(i.cmd.Context(), secret.name, secret.value); err != nil {
			return fmt.Errorf("cannot keep %s in the keychain, so the server was not added: %w\n"+
				"To use a variable, add it again and press Enter at the secret", secret.name, err)
		}
	}
	return nil
}

// read waits for an answer or for Ctrl-C, after which the terminal must echo again.
func (i *interview) read(readAnswer func() ([]byte, error)) (string, error) {
	descriptor := int(i.terminal.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(descriptor, state) }()
	answer, err := await.Result(i.cmd.Context(), readAnswer)
	if err != nil {
		i.printf("\n")
		return "", errors.New("no answer came, so nothing was written")
	}
	return strings.TrimSpace(string(answer)), nil
}
