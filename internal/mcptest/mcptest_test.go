package mcptest

import (
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	RunChild()
	m.Run()
}

func serveHTTP(t *testing.T, handler http.Handler) string {
	site := NewSite(t, handler)
	site.Start()
	return site.URL
}

func command(s *Server) *exec.Cmd {
	program, args := s.Command()
	return exec.Command(program, args...)
}

func start(t *testing.T, cmd *exec.Cmd, era Era) *Client {
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait()
	})
	return NewClient(t, era, out, in)
}

func TestPeersPlayAWholeConversation(t *testing.T) {
	transports := map[string]func(*testing.T, *Server) *Client{
		"child": func(t *testing.T, s *Server) *Client { return start(t, command(s), s.era) },
		"http":  func(t *testing.T, s *Server) *Client { return NewHTTPClient(t, s.era, serveHTTP(t, s.HTTP())) },
		"pipes": func(t *testing.T, s *Server) *Client {
			requests, requestWriter := io.Pipe()
			responses, responseWriter := io.Pipe()
			t.Cleanup(func() { requestWriter.Close(); responseWriter.Close() })
			go s.Serve(requests, responseWriter)
			return NewClient(t, s.era, responses, requestWriter)
		},
	}
	for name, connect := range transports {
		for _, era := range []Era{Legacy, Modern} {
			t.Run(name+"/"+string(era), func(t *testing.T) {
				t.Parallel()
				s := NewServer(t, "a", era)
				c := connect(t, s)
				c.Open()

				assert.Equal(t, "a ran echo", c.Call("echo", Object{"n": JSON(`[ 1.0, "<" ]`)}).Text())
				assert.Equal(t, JSON(`[ 1.0, "<" ]`), s.AwaitCall("echo").Params.Get("arguments", "n"))

				pending := c.Start("tools/call", Object{"name": "hold", "_meta": Object{"progressToken": "p"}})
				call := s.AwaitCall("hold")
				call.Progress(1)
				asked := call.Ask("roots/list", nil)
				question, answer := pending.Question()
				assert.Equal(t, "roots/list", question.Method)
				answer(Object{"roots": []any{}})
				got, call := asked.Wait()
				assert.Equal(t, JSON(`{"roots":[]}`), got.Result)
				assert.False(t, pending.Answered())
				call.Reply(Text("done"))
				assert.Equal(t, "done", pending.Wait().Text())
				assert.Len(t, c.Received("notifications/progress"), 1)

				pending = c.Begin("hold", nil)
				call = s.AwaitCall("hold")
				pending.Cancel()
				call.AwaitCancelled()

				s.SetList(Tools, Tool("new"))
				s.Notify(Tools.Changed, nil)
				c.Await(Tools.Changed, 1)
				assert.Equal(t, []string{"new"}, c.List(Tools).Each("name"))
			})
		}
	}
}

func TestServerSatisfiesTheOfficialClient(t *testing.T) {
	child := func(_ *testing.T, s *Server) mcp.Transport { return &mcp.CommandTransport{Command: command(s)} }
	streamable := func(t *testing.T, s *Server) mcp.Transport {
		return &mcp.StreamableClientTransport{Endpoint: serveHTTP(t, s.HTTP())}
	}
	sse := func(t *testing.T, s *Server) mcp.Transport {
		return &mcp.SSEClientTransport{Endpoint: serveHTTP(t, s.SSE())}
	}
	for name, tt := range map[string]struct {
		era       Era
		transport func(*testing.T, *Server) mcp.Transport
	}{
		"legacy child": {Legacy, child}, "modern child": {Modern, child},
		"legacy HTTP": {Legacy, streamable}, "modern HTTP": {Modern, streamable},
		"SSE": {"2024-11-05", sse},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := NewServer(t, "a", tt.era)
			s.PageSize = 2
			client := mcp.NewClient(&mcp.Implementation{Name: "sdk"}, nil)
			session, err := client.Connect(t.Context(), tt.transport(t, s), nil)
			require.NoError(t, err)
			defer session.Close()
			assert.EqualValues(t, tt.era, session.InitializeResult().ProtocolVersion)

			var names []string
			for tool, err := range session.Tools(t.Context(), nil) {
				require.NoError(t, err)
				names = append(names, tool.Name)
			}
			assert.Equal(t, []string{"echo", "hold", "crash"}, names)
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo"})
			require.NoError(t, err)
			assert.Equal(t, []mcp.Content{&mcp.TextContent{Text: "a ran echo"}}, result.Content)
		})
	}
}

func TestChildCrashesAndLeavesItsHelper(t *testing.T) {
	s := NewServer(t, "a", Modern)
	var stderr strings.Builder
	cmd := command(s)
	cmd.Stderr, cmd.Env = &stderr, []string{"COLOUR=teal"}
	c := start(t, cmd, Modern)
	p := s.AwaitStart(1)
	assert.Equal(t, cmd.Process.Pid, p.PID)
	assert.Equal(t, "teal", p.Env["COLOUR"])
	helper := p.Fork()

	c.Begin("crash", nil)
	p.AwaitExit()
	helper.Exit(0, "the helper was still there")
	require.EqualError(t, cmd.Wait(), "exit status 3")
	assert.Equal(t, LastWords+"\nthe helper was still there\n", stderr.String())
}
