package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/control"
)

func TestWhichBuildTakesOver(t *testing.T) {
	type program = control.Program
	daemon := program{Version: "0.9.0+aaaaaaa", Path: "/a", Size: 10, Modified: 5}
	replaced := daemon
	replaced.Replaced = true
	for name, c := range map[string]struct {
		window, daemon program
		want           bool
	}{
		"the same file": {daemon, daemon, false},
		"a later copy": {
			program{Version: daemon.Version, Path: "/b", Size: 10, Modified: 6}, daemon, false,
		},
		"a later release":     {program{Version: "0.10.0", Path: "/b", Modified: 1}, daemon, true},
		"an earlier release":  {program{Version: "0.8.0", Path: "/b", Modified: 6}, replaced, false},
		"a release candidate": {program{Version: "0.9.0-rc1", Path: "/b", Modified: 6}, daemon, false},
		"a later commit": {
			program{Version: "0.9.0+0000000", Path: "/b", Size: 10, Modified: 6}, daemon, true,
		},
		"a downgrade in place":     {program{Version: "0.8.0", Path: "/a", Modified: 1}, replaced, true},
		"the path in a container":  {program{Version: "0.8.0", Path: "/a", Modified: 6}, daemon, false},
		"a window of a build gone": {program{Version: "1.0.0", Path: "/a", Replaced: true}, daemon, false},
	} {
		assert.Equal(t, c.want, supersedes(&c.window, c.daemon), name)
		assert.False(t, c.want && supersedes(&c.daemon, c.window), "%s is taken back", name)
	}
	assert.False(t, supersedes(nil, replaced), "a window of the first release")
}
