package cli

import "github.com/spf13/cobra"

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, as --version does",
		Example: "  patchbay version",
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { say(cmd, "patchbay version %s", cmd.Root().Version) },
	}
}
