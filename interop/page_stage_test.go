//go:build interop

package interop

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// A stage is a patchbay with a client, and the page of patchbay ui in a tab.
type stage struct {
	tab
	settings object // the config, apart from its servers
	servers  object

	serve, ui *exec.Cmd
	stdin     io.Closer
	client    *mcptest.Client
	address   string
}

// newStage lets the test run beside the others, since they spend their time waiting for the page's next update.
func newStage(t *testing.T) *stage {
	t.Parallel()
	return &stage{tab: tab{t: t}, settings: object{}, servers: object{}, serve: serveCommand(t, config{})}
}

// child adds a server to the config, or replaces it.
func (s *stage) child(name string, settings object) *mcptest.Server {
	server := mcptest.NewServer(s.t, name, mcptest.Legacy)
	program, args := server.Command()
	s.servers[name] = object{"command": program, "args": args}.With(settings)
	return server
}

func (s *stage) configPath() string { return s.serve.Args[3] }

func (s *stage) save() {
	draft := s.configPath() + ".draft"
	text := mcptest.Encode(s.settings.With(object{"mcpServers": s.servers}))
	require.NoError(s.t, os.WriteFile(draft, []byte(text), 0o600))
	require.NoError(s.t, os.Rename(draft, s.configPath()))
}

// open starts everything, and returns when the first start of each server has ended.
func (s *stage) open() {
	s.save()
	stdin, err := s.serve.StdinPipe()
	require.NoError(s.t, err)
	stdout, err := s.serve.StdoutPipe()
	require.NoError(s.t, err)
	start(s.t, s.serve)
	s.stdin, s.client = stdin, mcptest.NewClient(s.t, mcptest.Legacy, stdout, stdin)
	s.client.Open()
	s.client.List(mcptest.Tools)
	s.startUI()
	s.tab = openTab(s.t, s.address)
	s.await(`$("article") && !$(".state.starting")`)
}

func (s *stage) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), patchbay, append(args, "--config", s.configPath())...)
	cmd.Env = s.serve.Env
	return cmd
}

func (s *stage) startUI(flags ...string) {
	s.ui = s.command(append([]string{"ui"}, flags...)...)
	printed, err := s.ui.StdoutPipe()
	require.NoError(s.t, err)
	start(s.t, s.ui)
	address, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(s.t, err)
	s.address = strings.TrimSpace(address)
}

// beginGuarded makes a call to a__echo that must be approved, and waits until the page shows it.
func (s *stage) beginGuarded(word string) *mcptest.Pending {
	s.t.Helper()
	pending := s.client.Begin("a__echo", object{"word": word})
	s.awaitText("#approvals pre", word)
	return pending
}

// guardEcho is the settings of a server for beginGuarded.
var guardEcho = object{"confirm": []string{"echo"}}
