package e2e

import (
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWindowsWaitingCallIsAnnouncedOnTheDesktop(t *testing.T) {
	advice := regexp.MustCompile(`patchbay approve (\w+)'`)
	eachCase(t, map[string]bool{"by the daemon": false, "by the window": true}, func(t *testing.T, r *rig, alone bool) {
		const notifier = "#!/bin/sh\necho \"$@\" > \"$HOME/shown\"\n"
		require.NoError(t, os.WriteFile(r.path("notify-send"), []byte(notifier), 0o700))
		r.env["PATH"] = r.home + ":" + r.env["PATH"]
		r.env["PATCHBAY_NOTIFY"], r.env["DBUS_SESSION_BUS_ADDRESS"] = "", "unix:path="+r.path("bus")
		r.child("a", legacy, object{"confirm": []string{"echo"}})
		r.share()
		removable := r.removable()
		p := removable.serve("--shared")
		c := open(p.client(legacy))
		if alone {
			require.NoError(t, os.Remove(removable.binary))
			r.signalDaemon(syscall.SIGKILL)
			p.awaitLog("runs its own servers")
		}
		pending := c.Begin("a__echo", nil)

		var shown []byte
		keepDoing(t, func() bool {
			shown, _ = os.ReadFile(r.path("shown"))
			return advice.Match(shown)
		})
		r.succeed("approve", string(advice.FindSubmatch(shown)[1]))
		assert.Contains(t, pending.Wait().Text(), "ran echo")
	})
}
