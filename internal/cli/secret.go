package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"patchbay/internal/await"
	"patchbay/internal/config/secrets"
	"patchbay/internal/observe/redact"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Keep secrets in the system's keychain",
		Long:  "Keep secrets in the system's keychain. A server's entry refers to one as ${keyring:NAME}.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "set NAME",
		Short: "Store a secret, typed without echo or read from stdin",
		Example: `  patchbay secret set wiki
  patchbay secret set signing-key < key.pem`,
		Args:              cobra.MatchAll(cobra.ExactArgs(1), validSecretName),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              setSecret,
	}, &cobra.Command{
		Use:   "list",
		Short: "List the names of the stored secrets",
		Args:  cobra.NoArgs,
		RunE:  listSecrets,
	}, &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a secret",
		Args:              cobra.MatchAll(cobra.ExactArgs(1), validSecretName),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              removeSecret,
	})
	return cmd
}

func validSecretName(_ *cobra.Command, args []string) error { return secrets.CheckName(args[0]) }

func setSecret(cmd *cobra.Command, args []string) error {
	name := args[0]
	data, err := readSecretValue(cmd, name)
	if err != nil {
		return fmt.Errorf("cannot read the value: %w", err)
	}
	value, err := secrets.Decode(data)
	if err != nil {
		return usagef("%w, so nothing was stored", err)
	}
	if err := secrets.Store(cmd.Context(), name, value); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Stored as ${keyring:%s}. A running server gets it at its next restart.\n", name)
	return nil
}

// readSecretValue returns one line typed at a terminal, or else all of stdin. An interrupt ends the wait.
func readSecretValue(cmd *cobra.Command, name string) ([]byte, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(cmd.InOrStdin(), secrets.MaxSize+1)) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		before, err := term.GetState(fd)
		if err != nil {
			return nil, err
		}
		defer func() { _ = term.Restore(fd, before) }() // an interrupt would leave the echo off
		fmt.Fprintf(cmd.ErrOrStderr(), "Value of %s (not shown): ", name)
		defer fmt.Fprintln(cmd.ErrOrStderr())
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	return await.Result(cmd.Context(), read)
}

func listSecrets(cmd *cobra.Command, _ []string) error {
	names, err := secrets.Names(cmd.Context())
	if err != nil {
		return err
	}
	if len(names) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "There are no secrets; 'patchbay secret set NAME' stores one.")
	}
	for _, name := range names {
		fmt.Fprintln(cmd.OutOrStdout(), redact.OneLine(name))
	}
	return nil
}

func removeSecret(cmd *cobra.Command, args []string) error {
	if err := secrets.Remove(cmd.Context(), args[0]); err != nil {
		return fmt.Errorf("cannot remove %s: %w", args[0], err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Removed %s.\n", args[0])
	return nil
}
