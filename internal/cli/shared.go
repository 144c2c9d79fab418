package cli

import (
	"context"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"patchbay/internal/cli/tune"
	"patchbay/internal/config"
	"patchbay/internal/control"
	"patchbay/internal/control/daemon"
	"patchbay/proxy"
)

func (a *app) daemonCommand() *cobra.Command {
	var stateDir string
	cmd := &cobra.Command{
		Use:    "daemon",
		Short:  "What serve --shared starts",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return a.daemon(cmd, stateDir) },
	}
	cmd.Flags().StringVar(&stateDir, "state", "", "the state `directory`")
	return cmd
}

func (a *app) daemon(cmd *cobra.Command, stateDir string) error {
	if done, err := daemon.Relaunch(); done {
		return err
	}
	cfg, err := config.LoadWhole(cmd.Context(), a.configFlag)
	if err != nil {
		return err
	}
	home := control.HomeOf(stateDir, cfg.Path)
	listener, err := home.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	log, err := daemon.OpenLog(home)
	if err != nil {
		return err
	}
	defer log.Close()

	ctx, quit := context.WithCancel(cmd.Context())
	defer quit()
	defer tune.Heap()()
	defer tune.NewThreads().Stop()
	file := config.NewFollower(cfg)
	daemon.NarrowScopes(cfg)
	p := startProxy(cfg, proxy.Options{Log: log, StateDir: stateDir})
	defer p.Close()
	d := daemon.New(control.Of(p), cfg, quit)
	reloads := newReloader(p, file, func(next *config.Config) {
		daemon.NarrowScopes(next)
		d.DismissDiffering(next)
	})
	d.CatchUp = func() { reloads.reload(ctx, false) }
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { reloads.run(ctx) })

	fmt.Fprint(cmd.ErrOrStderr(), daemon.Ready)
	server := control.Server{
		Target: control.Of(p), Reload: reloads.request, RereadEnvFile: reloads.rereadEnvFile,
		Attach: d.Attach, Yield: d.Yield, Shutdown: d.Shutdown,
	}
	server.Serve(ctx, listener)
	return nil
}
