package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// A loginRow is one login, as logins --json prints it.
type loginRow struct {
	Identity string   `json:"identity"`
	Key      string   `json:"identityKey,omitempty"`
	Server   string   `json:"server"`
	State    string   `json:"state"`
	Issuer   string   `json:"issuer,omitempty"`
	Scopes   []string `json:"scopes,omitempty"`
}

func (a *app) loginsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "logins",
		Short: "List the logins to servers, of the operator and of each identity",
		Long: `List the logins in the state directory. One whose state is "removed" is of an
identity that the config no longer has, so nobody can use it.
'patchbay logout --identity' removes logins.`,
		Example: "  patchbay logins",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listLogins(cmd, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// savedLogins holds the logins in the state directory, with the config that explains them.
type savedLogins struct {
	cfg   *config.Config
	store oauth.Store
	all   []oauth.Saved
}

func (a *app) savedLogins() (s savedLogins, err error) {
	if s.cfg, err = a.loadConfig(); err != nil {
		return s, err
	}
	if s.store, err = loginStore(s.cfg); err != nil {
		return s, err
	}
	s.all, err = s.store.List()
	return s, err
}

func loginStore(cfg *config.Config) (oauth.Store, error) {
	stateDir, err := config.StateDir()
	return oauth.Store{StateDir: stateDir, Redactor: redactorFor(cfg)}, err
}

func (a *app) listLogins(cmd *cobra.Command, asJSON bool) error {
	saved, err := a.savedLogins()
	if err != nil {
		return err
	}
	rows, table := []loginRow{}, [][]string{{"IDENTITY", "SERVER", "STATE", "ISSUER", "IDENTITY KEY"}}
	for _, login := range saved.all {
		row := saved.describe(login)
		rows = append(rows, row)
		issuer, key := cmp.Or(row.Issuer, "-"), cmp.Or(row.Key, "-")
		table = append(table, []string{row.Identity, row.Server, row.State, issuer, key})
	}
	switch out := cmd.OutOrStdout(); {
	case asJSON:
		return printJSON(out, wire.Encode(rows))
	case len(rows) == 0:
		fmt.Fprintln(out, "There are no logins.")
	default:
		printTable(out, table)
	}
	return nil
}

func (s savedLogins) describe(login oauth.Saved) loginRow {
	row := loginRow{
		Identity: cmp.Or(login.Identity.Name, "unknown"), Key: login.Identity.Key,
		Server: cmp.Or(login.Server, "unknown"), State: "saved",
		Issuer: s.store.Redactor.Clean(login.Issuer), Scopes: login.Scopes,
	}
	if login.Identity.IsOperator() {
		row.Identity = "operator"
	}
	owns := func(server *config.Server) bool { return s.store.Account(server).Owns(login) }
	if i := slices.IndexFunc(s.cfg.Servers, owns); i >= 0 { // the operator's files hold no name
		row.Server = s.cfg.Servers[i].Name
	}
	switch {
	case login.Damaged:
		row.State = "damaged"
	case login.Identity.IsOperator() || s.cfg.Knows(login.Identity):
	case s.cfg.HTTP.Problem != nil: // its token may be in a variable that this shell lacks
		row.State = "unknown"
	default:
		row.State = "removed"
	}
	return row
}

// logoutIdentity ends the logins of the identities with a name or key, to the one server or else to all.
func (a *app) logoutIdentity(cmd *cobra.Command, who string, servers []string) error {
	saved, err := a.savedLogins()
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(saved.all, func(login oauth.Saved) bool {
		row := saved.describe(login)
		theirs := who != "" && (who == row.Identity || who == row.Key)
		return !theirs || len(servers) > 0 && row.Server != servers[0]
	})
	if len(chosen) == 0 {
		return fmt.Errorf("%q has no such login; 'patchbay logins' lists them", who)
	}
	var failures []error
	for _, login := range chosen {
		row := saved.describe(login)
		_, err := saved.accountOf(cmd.Context(), login).Logout(cmd.Context())
		if err != nil && !errors.Is(err, oauth.ErrNotRevoked) {
			cause := saved.store.Redactor.Clean(err.Error())
			failures = append(failures, fmt.Errorf("logout %s: %s", row.Server, cause))
			continue
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Logged %s out of %s.\n",
			redact.OneLine(row.Identity), redact.OneLine(row.Server))
		if err != nil {
			warnf(cmd, "%s", saved.store.Redactor.Clean(err.Error()))
		}
	}
	return errors.Join(failures...)
}

// accountOf prefers the config's account, since revoking may take its clientSecret.
func (s savedLogins) accountOf(ctx context.Context, login oauth.Saved) *oauth.Account {
	server := s.cfg.ServerFor(login.Server, login.Identity)
	if login.Identity.IsOperator() {
		server = s.cfg.Server(s.describe(login).Server)
	}
	if server != nil && server.Problem == nil {
		if resolved, err := server.Resolve(ctx, config.Launcher{Hide: s.store.Redactor.Add}); err == nil {
			if account := s.store.Account(resolved); account.Owns(login) {
				return account
			}
		}
	}
	return s.store.Orphan(login)
}
