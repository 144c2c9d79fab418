package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/observe/redact"
)

func (a *app) loginCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:   "login SERVER",
		Short: "Log in to a remote server that uses OAuth",
		Long: `Log in to a remote server that uses OAuth. It opens $BROWSER or the default
browser, and also prints the address. Over SSH, open that anywhere and paste back
the address at which the browser ends up. Running instances need no restart.`,
		Example:           "  patchbay login linear",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE:              a.withAccount(login),
	}, a.logoutCommand(), a.loginsCommand()}
}

func (a *app) logoutCommand() *cobra.Command {
	var who string
	cmd := &cobra.Command{
		Use:   "logout SERVER",
		Short: "Forget the login to a server, and revoke its tokens",
		Example: `  patchbay logout linear
  patchbay logout linear --identity token:ada
  patchbay logout --identity token:ada   # of every server`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("identity") {
				return cobra.MaximumNArgs(1)(cmd, args)
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		ValidArgsFunction: a.completeServers,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("identity") { // even if it is empty, which must not log the operator out
				return a.logoutIdentity(cmd, who, args)
			}
			return a.withAccount(logout)(cmd, args)
		},
	}
	cmd.Flags().StringVar(&who, "identity", "", "log out the identity with this `name` or key, as 'logins' lists it")
	return cmd
}

// An accountCommand is what login or logout does with the account of the named server.
type accountCommand func(cmd *cobra.Command, name string, account *oauth.Account) error

// withAccount runs a command on the account of the server that it names, and keeps secrets out of what it says.
func (a *app) withAccount(run accountCommand) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		server := cfg.Server(args[0])
		if server == nil {
			return usagef("%s has no enabled server named %q", cfg.Path, args[0])
		}
		if server.Problem != nil {
			return fmt.Errorf("server %q: %w", server.Name, server.Problem)
		}
		store, err := loginStore(cfg)
		if err != nil {
			return err
		}
		if server.Launch.Transport != config.Stdio { // a child takes no login, so its commands need not run
			server, err = server.Resolve(cmd.Context(), config.Launcher{Hide: store.Redactor.Add})
		}
		if err != nil {
			return fmt.Errorf("server %q: %s", args[0], store.Redactor.Clean(err.Error()))
		}
		account := store.Account(server)
		if account == nil {
			return usagef("server %q takes no login: that needs a url, "+
				"no credentials of its own such as an Authorization header, and oauth left on", server.Name)
		}
		switch err := run(cmd, redact.OneLine(server.Name), account); {
		case errors.Is(err, oauth.ErrNotRevoked):
			warnf(cmd, "%s", store.Redactor.Clean(err.Error()))
		case err != nil:
			return fmt.Errorf("%s %s: %s", cmd.Name(), server.Name, store.Redactor.Clean(err.Error()))
		}
		return nil
	}
}

func login(cmd *cobra.Command, name string, account *oauth.Account) error {
	err := account.Login(cmd.Context(), oauth.Person{
		Visit: func(address string) {
			fmt.Fprintf(cmd.ErrOrStderr(), "To log in to %s, open this address:\n\n%s\n\n"+
				"If the browser is on another machine, its last page will not load. "+
				"Paste that page's address here.\n", name, indent(address))
			go openBrowser(address)
		},
		Pasted: cmd.InOrStdin(),
		Warn:   func(message string) { warnf(cmd, "%s", message) },
	})
	if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "Logged in to %s.\n", name)
	}
	return err
}

// openBrowser may fail in silence, since the address has been printed.
func openBrowser(address string) {
	if words := strings.Fields(os.Getenv("BROWSER")); len(words) > 0 {
		_ = exec.Command(words[0], append(words[1:], address)...).Run()
		return
	}
	browser.Stdout, browser.Stderr = nil, nil
	_ = browser.OpenURL(address)
}

func logout(cmd *cobra.Command, name string, account *oauth.Account) error {
	had, err := account.Logout(cmd.Context())
	switch {
	case !had:
		fmt.Fprintf(cmd.OutOrStdout(), "There was no login to %s.\n", name)
	case err == nil || errors.Is(err, oauth.ErrNotRevoked):
		fmt.Fprintf(cmd.OutOrStdout(), "Logged out of %s.\n", name)
	}
	return err
}
