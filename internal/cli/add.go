package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/config/clients"
	"patchbay/internal/config/edit"
)

type addFlags struct {
	env, headers     []string
	noCheck, sandbox bool
	from             fromFlags
}

func (a *app) addCommand() *cobra.Command {
	var flags addFlags
	cmd := &cobra.Command{
		Use:   "add NAME (URL | -- COMMAND... | --from ENTRY [-- ARGS...])",
		Short: "Add a server to the config",
		Long: `Add a server to the config. On a terminal it is then started once, as by
'patchbay check NAME'. It stays in the config even if that fails.

--from converts an entry of the MCP registry, or a server.json. It shows what
will run, and writes nothing until you agree.`,
		Example: `  patchbay add memory -- npx -y @modelcontextprotocol/server-memory
  patchbay add wiki https://wiki.example.com/mcp --header 'Authorization: Bearer ${WIKI_TOKEN}'
  patchbay add db --from com.example/postgres --dry-run`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from") {
				return cobra.MinimumNArgs(1)(cmd, args)
			}
			return cobra.MinimumNArgs(2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.add(cmd, args, &flags) },
	}
	flags.from.register(cmd)
	cmd.Flags().BoolVar(&flags.noCheck, "no-check", false, "do not start the server to check it")
	cmd.Flags().BoolVar(&flags.sandbox, "sandbox", false, "confine the command, so that it cannot reach your files")
	cmd.Flags().StringArrayVarP(&flags.env, "env", "e", nil,
		"set a variable for the command, as `NAME=value`; may be repeated")
	cmd.Flags().StringArrayVarP(&flags.headers, "header", "H", nil,
		"send a `header` to the URL, as 'Name: value'; may be repeated")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; a command and its own flags go after --", err)
	})
	return cmd
}

func (a *app) add(cmd *cobra.Command, args []string, flags *addFlags) (err error) {
	var server *edit.Node
	if cmd.Flags().Changed("from") {
		server, err = a.publishedServer(cmd, args, flags)
	} else {
		server, err = typedServer(cmd, args, flags)
	}
	if err != nil || flags.from.dryRun {
		return err
	}
	if flags.sandbox {
		if err := checkConfinable(server); err != nil {
			return err
		}
		server = server.With("sandbox", edit.Bare("true"))
	}
	add := func(cfg *clients.Config) error { return cfg.Add(args[0], server) }
	if err := a.editConfig(cmd, "Added %s to %s.", args[0], add); err != nil {
		return err
	}
	if !flags.noCheck && isTerminal(cmd.OutOrStdout()) {
		a.checkAdded(cmd, args[0])
	}
	return nil
}

// checkConfinable says why --sandbox would not confine a server, if it would not.
func checkConfinable(server *edit.Node) error {
	command := server.Get("command")
	if command == nil {
		return usagef("--sandbox confines a command, and this server runs elsewhere")
	}
	if program := filepath.Base(command.Text); program == "docker" || program == "podman" {
		return usagef("--sandbox would cut %s off from its engine, which runs the server outside any sandbox", program)
	}
	return nil
}

// typedServer returns the server whose command or URL is on the command line.
func typedServer(cmd *cobra.Command, args []string, flags *addFlags) (*edit.Node, error) {
	if err := refuseWithoutFrom(cmd); err != nil {
		return nil, err
	}
	switch dash := cmd.ArgsLenAtDash(); {
	case dash == 1 && flags.headers == nil:
		return processServer(args[1:], flags.env)
	case dash < 0 && len(args) == 2 && flags.env == nil && strings.ContainsAny(args[1], ":$"):
		return withHeaders(edit.Object().With("url", edit.String(args[1])), flags.headers)
	}
	return nil, usagef("write NAME [--env NAME=value] -- COMMAND..., or NAME URL [--header 'Name: value']")
}

// checkAdded reports on a new server. A failure does not fail add, since it may only need a login or a variable.
func (a *app) checkAdded(cmd *cobra.Command, name string) {
	err := a.check(cmd, name)
	if err == nil {
		return
	}
	if !errors.Is(err, errReported) {
		warnf(cmd, "it could not be checked: %v", err)
	}
	say(cmd, "\nIt stays in the config. 'patchbay check %s' tries again; 'patchbay remove %[1]s' removes it.", name)
}

func processServer(words, env []string) (*edit.Node, error) {
	server := edit.Object().With("command", edit.String(words[0]))
	if len(words) > 1 {
		server = server.With("args", edit.Strings(words[1:]...))
	}
	// A client starts patchbay anywhere, so a path that was typed here needs this directory.
	for _, word := range words {
		if _, err := os.Stat(word); err == nil && !filepath.IsAbs(word) && strings.ContainsAny(word, `./\`) {
			dir, err := os.Getwd()
			if err != nil {
				return nil, err
			}
			server = server.With("cwd", edit.String(dir))
		}
	}
	return withEnv(server, env)
}

func withEnv(server *edit.Node, env []string) (*edit.Node, error) {
	return withPairs(server, "env", env, "=", "--env wants NAME=value")
}

func withHeaders(server *edit.Node, headers []string) (*edit.Node, error) {
	return withPairs(server, "headers", headers, ":=", "--header wants 'Name: value'")
}

// withPairs sets key to the pairs, each of which is split at the first of the separators.
func withPairs(server *edit.Node, key string, pairs []string, separators, usage string) (*edit.Node, error) {
	for _, pair := range pairs {
		i := strings.IndexAny(pair, separators)
		if i < 1 {
			return nil, usagef("%s", usage)
		}
		name, value := strings.TrimSpace(pair[:i]), pair[i+1:]
		if pair[i] == ':' {
			value = strings.TrimSpace(value)
		}
		if server.Get(key, name) != nil {
			return nil, usagef("%s is given twice", name)
		}
		server = server.With(key, server.Get(key).With(name, edit.String(value)))
	}
	return server, nil
}

func (a *app) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a server from the config",
		Example: "  patchbay remove memory",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			remove := func(cfg *clients.Config) error { return cfg.Remove(args[0]) }
			return a.editConfig(cmd, "Removed %s from %s.", args[0], remove)
		},
	}
}

// editConfig changes and saves the config. Then it prints done, a format that takes the name and the path.
func (a *app) editConfig(cmd *cobra.Command, done, name string, change func(*clients.Config) error) error {
	cfg, err := a.openConfig()
	if err != nil {
		return err
	}
	if err := change(cfg); err != nil {
		return usageError{err}
	}
	if err := cfg.Save(); err != nil {
		return err
	}
	say(cmd, done, name, cfg.Path)
	return nil
}

func (a *app) openConfig() (*clients.Config, error) {
	path, err := config.Locate(a.configFlag)
	if err != nil {
		return nil, err
	}
	return clients.OpenConfig(path)
}
