package demo

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets the test binary play a sample server, as patchbay's does.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "demo-server" {
		if Serve(context.Background(), os.Args[2], os.Stdin, os.Stdout) != nil {
			os.Exit(2)
		}
		return
	}
	m.Run()
}

func command(t *testing.T, name string) *exec.Cmd {
	t.Helper()
	executable, err := os.Executable()
	require.NoError(t, err)
	return exec.CommandContext(t.Context(), executable, "demo-server", name)
}

func connect(t *testing.T, name string) *client.Client {
	t.Helper()
	cmd := command(t, name)
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	c := client.NewClient(transport.NewIO(out, in, io.NopCloser(strings.NewReader(""))))
	require.NoError(t, c.Start(t.Context()))
	_, err = c.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	return c
}

func TestToolsAnswerAClient(t *testing.T) {
	clients := map[string]*client.Client{"time": connect(t, "time"), "text": connect(t, "text")}
	type args = map[string]string
	for _, tt := range []struct {
		server, tool string
		args         args
		want         string
		fails        bool
	}{
		{"time", "now", args{"zone": "Asia/Tokyo"}, "JST (UTC+09:00)", false},
		{"time", "now", nil, "UTC (UTC+00:00)", false},
		{"time", "now", args{"zone": "Mars/Olympus"}, `unknown time zone "Mars/Olympus"`, true},
		{
			"time", "convert", args{"time": "2026-07-01 09:30", "from": "Europe/Paris", "to": "Asia/Kolkata"},
			"is Wednesday 2026-07-01 13:00:00 IST (UTC+05:30)", false,
		},
		{
			"time", "convert", args{"time": "2026-01-01T01:00:05", "from": "UTC", "to": "America/New_York"},
			"is Wednesday 2025-12-31 20:00:05 EST", false,
		},
		{
			"time", "convert", args{"time": "2026-03-29 02:30", "from": "Europe/Paris", "to": "UTC"},
			"clocks in Europe/Paris skip 2026-03-29 02:30", true,
		},
		{
			"time", "convert", args{"time": "teatime", "from": "UTC", "to": "UTC"},
			`cannot read the time "teatime"`, true,
		},
		{"time", "convert", args{"time": "09:30", "from": "Here", "to": "UTC"}, `"Here"`, true},
		{"time", "convert", args{"time": "09:30", "from": "UTC", "to": "There"}, `"There"`, true},
		{"time", "convert", args{"time": "09:30", "to": "UTC"}, "from", true},
		{
			"text", "count", args{"text": "café au lait\r\nto go"},
			"lines: 2\nwords: 5\ncharacters: 19\nbytes: 20", false,
		},
		{"text", "count", args{"text": ""}, "lines: 0\nwords: 0", false},
		{
			"text", "hash", args{"text": "abc"},
			"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", false,
		},
		{"text", "hash", args{"text": "abc", "algorithm": "md5"}, "900150983cd24fb0d6963f7d28e17f72", false},
		{"text", "hash", args{"text": "abc", "algorithm": "crc"}, "algorithm", true},
	} {
		t.Run(tt.tool, func(t *testing.T) {
			request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tt.tool, Arguments: tt.args}}
			result, err := clients[tt.server].CallTool(t.Context(), request)
			require.NoError(t, err)
			require.Len(t, result.Content, 1)
			assert.Contains(t, mcp.GetTextFromContent(result.Content[0]), tt.want)
			assert.Equal(t, tt.fails, result.IsError)
		})
	}
}

func TestTodayIsTheDateInTheGivenZone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The bubble's clock starts at midnight UTC on 2000-01-01.
		got, err := now(nowArgs{Zone: "Asia/Tokyo"})
		require.NoError(t, err)
		assert.Equal(t, "Saturday 2000-01-01 09:00:00 JST (UTC+09:00)", got)

		got, err = convert(convertArgs{Time: "9:30", From: "America/New_York", To: "UTC"})
		require.NoError(t, err)
		assert.Equal(t, "Friday 1999-12-31 09:30:00 EST (UTC-05:00) is Friday 1999-12-31 14:30:00 UTC (UTC+00:00)", got)
	})
}

func TestCrashExitsWithoutAnswering(t *testing.T) {
	var stdout, stderr bytes.Buffer
	cmd := command(t, "text")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.WriteString(in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"crash"}}`+"\n")
	require.NoError(t, err)

	require.EqualError(t, cmd.Wait(), "exit status 1")
	assert.Empty(t, stdout.String())
	assert.Contains(t, stderr.String(), "crashing on purpose")
}

func TestServeEndsCleanly(t *testing.T) {
	require.NoError(t, Serve(t.Context(), "time", strings.NewReader(""), io.Discard), "at the end of input")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in, _ := io.Pipe()
	defer in.Close()
	require.NoError(t, Serve(ctx, "time", in, io.Discard), "when cancelled")
}

func TestServeNamesTheServersThatExist(t *testing.T) {
	err := Serve(t.Context(), "weather", strings.NewReader(""), io.Discard)
	assert.EqualError(t, err, `no demo server is named "weather"; there are text and time`)
}

func TestConfigRunsEverySample(t *testing.T) {
	assert.JSONEq(t, `{"mcpServers": {
		"text": {"command": "C:\\Program Files\\patchbay.exe", "args": ["demo-server", "text"]},
		"time": {"command": "C:\\Program Files\\patchbay.exe", "args": ["demo-server", "time"]}
	}}`, string(Config(`C:\Program Files\patchbay.exe`)))
}
