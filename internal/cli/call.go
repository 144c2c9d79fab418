package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/lazy"
	"patchbay/internal/wire"
)

// ownToolPrefix begins the names of patchbay's own tools, and no others.
const ownToolPrefix = "patchbay__"

type callFlags struct {
	asJSON  bool
	files   []string // each key=PATH
	saveDir string
}

func (a *app) callCommand() *cobra.Command {
	var flags callFlags
	cmd := &cobra.Command{
		Use:   "call TOOL [JSON | -] [key=value ...]",
		Short: "Call one tool and print its result",
		Long: `Call one tool and print its result. Each value is typed by the tool's schema,
which 'patchbay call TOOL --help' shows. With -, a JSON object is read from stdin.

The exit status is 1 if the tool reports an error or the call has no answer.`,
		Example: `  patchbay call --demo time__now zone=Asia/Tokyo
  patchbay call files__read_text_file '{"path": "/etc/hosts"}'
  patchbay call files__write_file path=/tmp/copy.md --file content=notes.md
  patchbay call --shared browser__take_screenshot --save shots`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeCall,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.call(cmd, args[0], args[1:], flags)
		},
	}
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the whole result, as JSON")
	cmd.Flags().StringArrayVar(&flags.files, "file", nil,
		"read one value from a file, as `key=PATH`, or from stdin as key=-; may be repeated")
	cmd.Flags().StringVar(&flags.saveDir, "save", "",
		"save images and other binary results as new files in `directory`")
	_ = cmd.MarkFlagDirname("save") // it fails only for a flag that does not exist
	a.addSharedFlag(cmd)
	a.addToolHelp(cmd)
	return cmd
}

func (a *app) call(cmd *cobra.Command, name string, words []string, flags callFlags) error {
	cfg, err := a.loadShellConfig()
	if err != nil {
		return err
	}
	input, err := readInput(cmd, words, flags.files, cfg.MaxMessageSize)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("save") {
		if err := prepareSaveDir(flags.saveDir); err != nil {
			return err
		}
	}
	client, tool, err := a.connectToTool(cmd, cfg, name)
	if err != nil {
		return err
	}
	defer client.close()
	arguments, err := input.arguments(tool.Get("inputSchema"))
	if err != nil {
		return err
	}
	declared := tool.Get("inputSchema", "properties").Object()
	for _, argument := range arguments.Object() {
		if len(declared) > 0 && declared.Get(argument.Name) == nil {
			warnf(cmd, "the schema of %s has no %q", name, argument.Name)
		}
	}
	result, err := client.callTool(name, arguments)
	if err != nil {
		return err
	}
	return reportResult(cmd, name, result, flags)
}

// connectToTool opens a session with the servers that a name can belong to. The tool is nil if none has it.
func (a *app) connectToTool(
	cmd *cobra.Command, cfg *config.Config, name string,
) (client *terminalClient, tool wire.Value, err error) {
	find := func(client *terminalClient) (err error) {
		tool, err = client.findTool(name)
		return err
	}
	shell := &call.Shell{Servers: serversForName(cfg, name)}
	client, err = a.connect(cmd, cfg, shell, find)
	if err != nil || tool != nil {
		return client, tool, err
	}
	for _, server := range cfg.Disabled {
		if mayHaveName(server, name) {
			warnf(cmd, "%v", a.checkServerName(cfg, server))
		}
	}
	// The prefix may have misled: another server can have a tool whose own name begins with it. So try them all.
	if _, elsewhere := a.savedView(cfg).Find(catalog.Tools, name); elsewhere && len(shell.Servers) > 0 {
		client.close()
		client, err = a.connect(cmd, cfg, new(call.Shell), find)
	}
	return client, tool, err
}

// serversForName returns the servers that compete for a name with a prefix, or nil if it could be any server's.
func serversForName(cfg *config.Config, name string) (servers []string) {
	prefixed := false
	for _, server := range cfg.Servers {
		if mayHaveName(server.Prefix, name) {
			servers = append(servers, server.Name)
			prefixed = prefixed || server.Prefix != ""
		}
	}
	if !prefixed || strings.HasPrefix(name, ownToolPrefix) {
		return nil
	}
	return servers
}

// mayHaveName reports whether a tool of a server with the prefix can get the name, or one that clashes with it.
func mayHaveName(prefix, name string) bool {
	if prefix == "" {
		return true
	}
	start := notAlphanumeric().ReplaceAllString(prefix, "_") + "__"
	whole := strings.ReplaceAll(name, "-", "_")
	return strings.HasPrefix(whole, start) || strings.HasPrefix(whole, "x"+start) // a name must begin with a letter
}

var notAlphanumeric = lazy.Regexp(`[^A-Za-z0-9]`)
