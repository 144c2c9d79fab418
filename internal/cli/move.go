package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/config/clients"
	"patchbay/internal/config/edit"
	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
	"patchbay/internal/observe/redact"
)

// A move is one run of import, install or uninstall.
type move struct {
	*app
	cmd     *cobra.Command
	as      string
	dryRun  bool
	file    *clients.File
	choices clients.Choices
}

// editCommands returns the commands that edit configs.
func (a *app) editCommands() []*cobra.Command {
	return []*cobra.Command{
		findCommand(), a.addCommand(), a.removeCommand(), a.enableCommand(), a.disableCommand(),
		a.moveCommand((*move).importServers, &cobra.Command{
			Use:     "import CLIENT|FILE",
			Short:   "Copy a client's servers into patchbay's config",
			Example: "  patchbay import claude-desktop\n  patchbay import .vscode/mcp.json",
		}),
		a.moveCommand((*move).install, &cobra.Command{
			Use:   "install CLIENT|FILE",
			Short: "Move a client's servers behind patchbay, and check them",
			Example: "  patchbay install codex --dry-run\n  patchbay install claude-code --shared\n" +
				"  patchbay install .mcp.json",
		}),
		a.moveCommand((*move).uninstall, &cobra.Command{
			Use:     "uninstall CLIENT|FILE",
			Short:   "Give a client back the servers that install moved",
			Example: "  patchbay uninstall codex",
		}),
	}
}

func (a *app) moveCommand(run func(*move) error, cmd *cobra.Command) *cobra.Command {
	m := &move{app: a, cmd: cmd}
	cmd.Long = cmd.Short + ".\n\nThe clients are " + strings.Join(clients.Names(), ", ") + "."
	cmd.Args = cobra.ExactArgs(1)
	cmd.ValidArgsFunction = cobra.FixedCompletions(clients.Names(), cobra.ShellCompDirectiveDefault)
	cmd.Flags().BoolVar(&m.dryRun, "dry-run", false, "print the changes as a diff, and make none")
	cmd.Flags().StringVar(&m.as, "as", "", "read FILE as this `client` does (default: by its place and content)")
	if cmd.Name() == "install" {
		cmd.Flags().BoolVar(&m.choices.Shared, "shared", false, "let the client's windows share their servers")
		cmd.Flags().StringVar(&m.choices.Name, "name", "",
			"the `name` of patchbay's entry (default: patchbay, and in a project's file, project)")
	}
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		m.file, err = clients.Open(args[0], m.as)
		if _, unknown := errors.AsType[*clients.UnknownError](err); unknown {
			return usageError{err}
		} else if err != nil {
			return err
		}
		return run(m)
	}
	return cmd
}

func (m *move) importServers() error {
	if m.file.Original() == nil {
		return &textfile.Error{Path: m.file.Path, Err: fs.ErrNotExist}
	}
	cfg, err := m.openConfig()
	if err != nil {
		return err
	}
	results := cfg.Import(m.file)
	if len(results) == 0 {
		say(m.cmd, "%s has no servers to import.", m.file.Path)
		return nil
	}
	m.report(results)
	return m.save(cfg.Save, cfg.Document)
}

var entryName = lazy.Regexp(`^[A-Za-z][\w-]*$`)

func (m *move) install() error {
	if m.cmd.Flags().Changed("name") && !entryName().MatchString(m.choices.Name) {
		return usagef("--name takes a letter and then letters, digits, - and _, since it becomes part of tools' names")
	}
	if err := m.chooseConfig(); err != nil {
		return err
	}
	cfg, err := m.openConfig()
	if err != nil {
		return err
	}
	stateDir, err := config.StateDir()
	if err != nil {
		return err
	}
	record, err := clients.OpenRecord(stateDir, m.file)
	if err != nil {
		return err
	}
	results, err := record.Install(m.file, cfg, m.choices)
	if err != nil {
		return err
	}
	m.report(results)
	if len(cfg.Root.Items) == 0 {
		return fmt.Errorf("patchbay would have no servers, since none can be moved from %s; "+
			"add or import one first", m.file.Path)
	}
	m.warnOfInstall(cfg)
	saveAll := func() error { return record.SaveInstall(m.file, cfg) }
	if err := m.save(saveAll, cfg.Document, m.file.Document); err != nil || m.dryRun {
		return err
	}
	if m.file.Changed() {
		say(m.cmd, "Saved a backup as %s.", record.Backup())
	}
	say(m.cmd, "")
	if err := m.check(m.cmd); err != nil {
		say(m.cmd, "\npatchbay is installed, but not every server works. To go back, run patchbay uninstall %s.",
			m.cmd.Flags().Arg(0))
		return err
	}
	say(m.cmd, "\nRestart the client to use patchbay.")
	return nil
}

func (m *move) warnOfInstall(cfg *clients.Config) {
	if names := m.file.Withheld(cfg); len(names) > 0 {
		warnf(m.cmd, "this client will not pass on %s; give the servers their values with env or envFile",
			strings.Join(names, ", "))
	}
	inProject := m.file.Project() != ""
	if usersConfig, _ := config.Locate(""); inProject && cfg.Changed() && cfg.Path == usersConfig {
		warnf(m.cmd, "this project's servers go into your own config, so every project gets them; "+
			"to avoid that, uninstall, remove them from the config, and install again")
	}
	for _, doc := range []*edit.Document{m.file.Document, cfg.Document} {
		holdsPaths := doc == m.file.Document || inProject
		if doc.Changed() && holdsPaths && isTrackedByGit(m.cmd.Context(), doc.Path) {
			warnf(m.cmd, "git tracks %s, and it gets paths of this machine; do not commit that change", doc.Path)
		}
	}
}

// chooseConfig makes a project's own config the one in use, unless --config names another.
func (m *move) chooseConfig() error {
	if m.configFlag != "" {
		return nil
	}
	usersConfig, err := config.Locate("")
	if err != nil {
		return err
	}
	m.configFlag, err = m.file.ConfigPath(usersConfig)
	return err
}

// isTrackedByGit reports false where there is no git.
func isTrackedByGit(ctx context.Context, path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// A repository's own config could name a program as its fsmonitor.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "--literal-pathspecs",
		"ls-files", "--error-unmatch", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	return git.Run() == nil
}

func (m *move) uninstall() error {
	stateDir, err := config.StateDir()
	if err != nil {
		return err
	}
	var record *clients.Record
	if m.file, record, err = clients.OpenInstalled(stateDir, m.file); err != nil {
		return err
	}
	results, err := record.Uninstall(m.file)
	if err != nil {
		return err
	}
	m.report(results)
	saveAll := func() error { return record.SaveUninstall(m.file) }
	if err := m.save(saveAll, m.file.Document); err != nil || m.dryRun {
		return err
	}
	say(m.cmd, "The servers stay in patchbay's config too, for other clients.")
	return nil
}

func (m *move) report(results []clients.Result) {
	// This is no table, since a table would cut the reasons to the terminal's width.
	for _, result := range results {
		say(m.cmd, "%s: %s", redact.OneLine(result.Name), result.Outcome)
		for _, note := range result.Notes {
			say(m.cmd, "  %s", redact.OneLine(note))
		}
	}
}

// save calls saveAll, unless this is a dry run, and says what became of each document.
func (m *move) save(saveAll func() error, docs ...*edit.Document) error {
	if !m.dryRun {
		if err := saveAll(); err != nil {
			return err
		}
	}
	for _, doc := range docs {
		switch {
		case !doc.Changed():
			say(m.cmd, "%s needs no change.", doc.Path)
		case m.dryRun:
			fmt.Fprint(m.cmd.OutOrStdout(), doc.Diff())
		default:
			say(m.cmd, "Wrote %s.", doc.Path)
		}
	}
	return nil
}
