package cli

import "github.com/spf13/cobra"

func (a *app) enableCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "enable SERVER",
		Short:             "Turn a disabled server on, in the config",
		Example:           "  patchbay enable memory",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeDisabled,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.setDisabled(cmd, args[0], false) },
	}
}

func (a *app) disableCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "disable SERVER",
		Short:             "Turn a server off in the config, and keep its settings",
		Example:           "  patchbay disable memory",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeServers,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.setDisabled(cmd, args[0], true) },
	}
}

func (a *app) setDisabled(cmd *cobra.Command, name string, off bool) error {
	cfg, err := a.openConfig()
	if err != nil {
		return err
	}
	if err := cfg.SetDisabled(name, off); err != nil {
		return usageError{err}
	}
	state := "enabled"
	if off {
		state = "disabled"
	}
	if !cfg.Changed() {
		say(cmd, "%s is %s already.", name, state)
		return nil
	}
	if err := cfg.Save(); err != nil {
		return err
	}
	say(cmd, "%s is now %s in %s.", name, state, cfg.Path)
	return nil
}
