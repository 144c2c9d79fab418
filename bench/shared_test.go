//go:build linux

package bench

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// BenchmarkTenSharedWindows measures the anonymous memory of each window after the first, once it has
// listed 100 tools and made 100 calls: its own, and its part of the daemon's growth. The target is 8 MB.
func BenchmarkTenSharedWindows(b *testing.B) {
	const windows, tools, calls, targetMB = 10, 100, 100, 8.0
	server := mcptest.NewServer(b, "a", mcptest.Legacy)
	var list []any
	for i := range tools {
		list = append(list, typicalTool(i))
	}
	server.SetList(mcptest.Tools, list...)
	patchbay := install(b, server)
	command := func(subcommand, flag string) *exec.Cmd {
		cmd := patchbay(subcommand)
		cmd.Args = append(cmd.Args, flag)
		return cmd
	}
	openWindow := func() *session {
		window := connect(b, command("serve", "--shared"))
		require.Greater(b, len(window.List(mcptest.Tools).Items()), tools)
		for range calls {
			require.Equal(b, "a ran search_records_0", window.Call("a__search_records_0", nil).Text())
		}
		return window
	}

	for b.Loop() {
		starts := len(server.Processes.All())
		open := []*session{openWindow()}
		status, err := command("status", "--json").Output()
		require.NoError(b, err)
		daemon := mcptest.JSON(status).Items()[0].Get("proxyPid").Int()
		require.Positive(b, daemon)
		alone := anonymousMB(b, daemon)
		for range windows - 1 {
			open = append(open, openWindow())
		}

		var relays []float64
		for _, window := range open[1:] {
			relays = append(relays, anonymousMB(b, window.cmd.Process.Pid))
		}
		growth := (anonymousMB(b, daemon) - alone) / (windows - 1)
		children := server.Processes.All()[starts:]
		for _, window := range open {
			window.hangUp(b)
		}
		require.NoError(b, syscall.Kill(daemon, syscall.SIGTERM))
		children[0].AwaitExit()

		b.Logf("RssAnon of each further window, in MB: %.2f", relays)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(len(children)), "children")
		b.ReportMetric(alone, "daemon-MB")
		b.ReportMetric(growth, "daemon-MB/window")
		b.ReportMetric(slices.Max(relays), "largest-window-MB")
		require.Len(b, children, 1)
		require.Less(b, slices.Max(relays)+growth, targetMB)
	}
}

// anonymousMB returns the RssAnon of a process, in millions of bytes.
func anonymousMB(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	require.NoError(b, err)
	anonymous, _ := memory(b, process)
	return anonymous
}
