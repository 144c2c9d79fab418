package e2e

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAScriptsProcessIsSealedAndEndsWithPatchbay(t *testing.T) {
	r := newRig(t)
	r.settings["scripts"] = true
	s := r.server("a", back{"http", modern}, inReach)
	p := r.serve()
	c := open(p.client(legacy))
	beginScript(c, `await tools.call("a__hold"); for (;;) {}`)
	held := s.AwaitCall("hold")

	all, err := procfs.AllProcs()
	require.NoError(t, err)
	i := slices.IndexFunc(all, func(process procfs.Proc) bool {
		stat, _ := process.Stat()
		args, _ := process.CmdLine()
		return stat.PPID == p.cmd.Process.Pid && slices.Equal(args, []string{"patchbay-script"})
	})
	require.NotEqual(t, -1, i)
	engine := all[i]
	environment, err := engine.Environ()
	require.NoError(t, err)
	assert.Empty(t, environment)
	limits, err := engine.Limits()
	require.NoError(t, err)
	assert.Less(t, limits.DataSize, uint64(math.MaxUint64), "its memory is unlimited")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", engine.PID))
	require.NoError(t, err)
	assert.Contains(t, string(status), "Seccomp:\t2")

	// Only a script that computes could miss the end of its input.
	held.Reply(mcptest.Text("go on"))
	before, err := engine.Stat()
	require.NoError(t, err)
	keepDoing(t, func() bool {
		now, _ := engine.Stat()
		return now.UTime > before.UTime+2
	})
	require.NoError(t, p.cmd.Process.Kill())
	p.wait()
	keepDoing(t, func() bool {
		stat, err := engine.Stat()
		return err != nil || stat.State == "Z"
	})
}
