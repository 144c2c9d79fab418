// Package cli is patchbay's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"patchbay/internal/cli/demo"
	"patchbay/internal/config/textfile"
	"patchbay/internal/observe/redact"
	"patchbay/internal/version"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// A usageError is a fault in what the user typed, and not in the work.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An app is what the commands share.
type app struct {
	ctx          context.Context // ends when the program is interrupted
	configFlag   string
	demo         bool
	profile      string
	shared       bool  // call or tools is to use the daemon
	argsAccepted bool  // until then, any error is one of usage
	helpErr      error // why help could not be given, which cobra has no way to return
}

// Main runs the program with the given arguments, and returns its exit status.
func Main(ctx context.Context, args []string) int {
	a := &app{ctx: ctx}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, a.helpErr)
	if err == nil {
		return exitOK
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "patchbay:", redact.Printable(err.Error()))
	}
	if !a.argsAccepted {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	_, badConfig := errors.AsType[*textfile.Error](err)
	if _, badUsage := errors.AsType[usageError](err); badUsage || badConfig {
		return exitUsage
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "patchbay",
		Short: "One MCP server that runs all your others",
		Long: `patchbay runs your MCP servers behind one endpoint. It namespaces their tools,
forwards calls unchanged, restarts what dies, and never runs a call twice.`,
		Example: `  patchbay call --demo time__now zone=Asia/Tokyo   # try it with the sample servers
  patchbay check                                   # start your servers and report on each
  patchbay serve                                   # what your MCP client runs`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// An unset shell variable gives an empty name, which must not grant every tool.
			if cmd.Flags().Changed("profile") && a.profile == "" {
				return errors.New("--profile needs the name of a profile")
			}
			a.argsAccepted = true
			return nil
		},
	}
	root.PersistentFlags().StringVar(&a.configFlag, "config", "",
		"config `file` (default $PATCHBAY_CONFIG, else ~/.config/patchbay/config.yaml)")
	for _, cmd := range []*cobra.Command{a.serveCommand(), a.checkCommand(), a.toolsCommand(), a.callCommand()} {
		cmd.Flags().BoolVar(&a.demo, "demo", false, "use the built-in sample servers in place of a config")
		if cmd.Name() != "check" {
			cmd.Flags().StringVar(&a.profile, "profile", "", "narrow the tools to the profile with this `name`")
		}
		root.AddCommand(cmd)
	}
	root.AddCommand(a.editCommands()...)
	root.AddCommand(a.loginCommands()...)
	root.AddCommand(secretCommand())
	root.AddCommand(a.controlCommands()...)
	root.AddCommand(a.shutdownCommand(), versionCommand(), a.daemonCommand(), demoServerCommand())
	checkBuiltIns(root)
	return root
}

// checkBuiltIns makes an unknown name after help or completion bad usage, where cobra would report success.
func checkBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion": // only a command that can run has its arguments checked
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

func demoServerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "demo-server NAME",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return demo.Serve(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
