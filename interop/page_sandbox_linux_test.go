//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPageShowsARefusedHostUntilItIsAllowed(t *testing.T) {
	s := newStage(t)
	program, args := s.child("a", nil).Command()
	// Before it becomes the server, the shell asks the proxy for a port that is not listed.
	const script = `exec 3<>/dev/tcp/127.0.0.1/$${HTTPS_PROXY##*:}
		printf 'CONNECT localhost:1 HTTP/1.1\r\n\r\n' >&3; read -r <&3; exec "$@" 3<&-`
	allow := func(hosts ...string) {
		s.servers["a"] = object{
			"command": "bash", "args": append([]string{"-c", script, "bash", program}, args...),
			"sandbox": object{"read": []string{program}, "network": hosts},
		}
	}
	allow(args[1])
	s.open()
	s.awaitText("[id^=refused-]", "refused connections to localhost:1")
	assert.Contains(t, s.text("[id^=refused-]"), fmt.Sprintf(`network: [%q, "localhost:1"]`, args[1]))

	allow(args[1], "localhost:1")
	s.save()
	s.await(`$("article .state.ready") && !$("[id^=refused-]")`)
}
