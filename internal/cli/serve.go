package cli

import (
	"net"

	"github.com/spf13/cobra"

	"patchbay/internal/cli/tune"
	"patchbay/internal/config"
	"patchbay/proxy"
)

func (a *app) serveCommand() *cobra.Command {
	var address string
	var share bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all configured servers as one, on stdio or HTTP",
		Example: `  patchbay serve                # on stdio, for a client's config
  patchbay serve --shared       # the same, with one set of servers for all windows
  patchbay serve --http :8080   # at http://127.0.0.1:8080/mcp`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			overHTTP := cmd.Flags().Changed("http")
			if share && (overHTTP || a.demo) {
				return usagef("--shared goes with neither --http, whose clients share servers anyway, nor --demo")
			}
			if overHTTP && a.profile != "" {
				return usagef("over HTTP a client chooses its profile by the path: /mcp/%s", a.profile)
			}
			cfg, err := a.loadConfig()
			switch {
			case err != nil:
				return err
			case overHTTP:
				return a.serveHTTP(cmd, cfg, address)
			case share && a.relay(cmd, cfg):
				return nil
			}
			return a.runProxy(cmd, cfg, func(p *proxy.Proxy) error {
				in, out, restore := tuneStdio()
				defer restore()
				return p.ServeStdio(cmd.Context(), in, out)
			})
		},
	}
	cmd.Flags().StringVar(&address, "http", "", "serve streamable HTTP at `address`, such as :8080, in place of stdio")
	cmd.Flags().BoolVar(&share, "shared", false, "share the servers with other windows, through a daemon")
	return cmd
}

// runProxy starts a proxy, with its control socket and live reload, and closes it when serve returns.
func (a *app) runProxy(cmd *cobra.Command, cfg *config.Config, serve func(*proxy.Proxy) error) error {
	defer tune.Heap()()
	p := a.newProxy(cfg, cmd.ErrOrStderr())
	defer p.Close()
	if a.demo {
		return serve(p)
	}
	reloads := newReloader(p, config.NewFollower(cfg), func(*config.Config) {})
	stop := reloads.runWithSocket(cmd.Context(), func() (net.Listener, error) { return listenForControl(cfg.Path) })
	defer stop()
	return serve(p)
}
