package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAWaitingCallIsAnnouncedOnTheDesktopAsPlainText(t *testing.T) {
	r := newRig(t)
	// This stand-in never ends, as when the desktop does not answer.
	const notifier = "#!/bin/sh\nprintf '%s\\n' \"$@\" end > \"$HOME/shown\"\nexec sleep 600\n"
	require.NoError(t, os.WriteFile(r.path("notify-send"), []byte(notifier), 0o700))
	r.env["PATH"] = r.home + ":" + r.env["PATH"]
	r.env["PATCHBAY_NOTIFY"], r.env["DBUS_SESSION_BUS_ADDRESS"] = "", "unix:path="+r.path("bus")
	r.child(`<b>\074`, legacy, object{"prefix": "a", "confirm": []string{"echo"}}).SetList(mcptest.Tools, tools("echo")...)
	r.save()
	pending := r.connect(legacy).Begin("a__echo", object{"path": "private"})

	var shown []byte
	keepDoing(t, func() bool {
		shown, _ = os.ReadFile(r.path("shown"))
		return strings.HasSuffix(string(shown), "end\n")
	})
	assert.Contains(t, string(shown), `from mcptest to "echo" of &lt;b&gt;\\074 is waiting`)
	assert.NotContains(t, string(shown), "private")
	r.succeed("approve", regexp.MustCompile(`patchbay approve (\w+)`).FindStringSubmatch(string(shown))[1])
	assert.Contains(t, pending.Wait().Text(), "ran echo")
}
