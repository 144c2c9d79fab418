package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// confined adds a child in a sandbox whose only host is the test, which the child needs for its orders.
func (r *rig) confined(name string) *mcptest.Server {
	s := mcptest.NewServer(r.t, name, legacy)
	program, args := s.Command()
	r.add(name, object{"command": program, "args": args, "sandbox": object{"network": []string{args[1]}}})
	return s
}

func TestAConfinedServerIsRestartedAndItsUnreadCallsAreTakenBack(t *testing.T) {
	r := newRig(t)
	s, pass := r.confined("a"), newClock(r)
	deafen(s)
	c := r.connect(legacy)
	read := c.Begin("a__hold", nil)
	first := s.AwaitCall("hold").Process
	helper := first.Fork()
	helper.Stubborn()
	c.Call("a__deafen", nil)
	unread := c.Begin("a__echo", nil)
	pass(3)
	first.Signal(syscall.SIGKILL)

	assertDelivery(t, "unknown", read.Wait())
	assert.Equal(t, "a ran echo", unread.Wait().Text())
	assert.Len(t, s.Calls("echo"), 1)
	awaitEnd(t, helper.PID)
}

func TestNothingOfAConfinedServerOutlivesAKilledPatchbay(t *testing.T) {
	r := newRig(t)
	// With no list the child's line to the test does not end with patchbay, so only the watchdog can end it.
	s := r.child("a", legacy, object{"sandbox": true})
	p := r.serve()
	open(p.client(legacy))
	child := s.AwaitStart(1)
	helper := child.Fork()
	child.Stubborn()
	helper.Stubborn()

	require.NoError(t, p.cmd.Process.Kill())
	child.AwaitExit()
	helper.AwaitExit()
}

func TestARefusedHostIsShownWithTheLineThatAllowsIt(t *testing.T) {
	r := newRig(t)
	s := mcptest.NewServer(t, "a", legacy)
	program, args := s.Command()
	// Before it becomes the server, the shell asks the proxy for a host that is not listed.
	const script = `exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}
		printf 'CONNECT localhost:1 HTTP/1.1\r\n\r\n' >&3; read -r answer <&3; echo "$answer" >&2; exec "$@" 3<&-`
	rules := object{"read": []string{program}, "network": []string{args[1]}}
	r.add("a", object{
		"command": "bash", "sandbox": rules,
		"args": append([]string{"-c", strings.ReplaceAll(script, "${", "$${"), "bash", program}, args...),
	})
	r.save()
	p := r.serve()
	c := open(p.client(legacy))

	line := fmt.Sprintf(`network: [%q, "localhost:1"]`, args[1])
	p.awaitLog("403 Forbidden")
	p.awaitLog("was refused connections to localhost:1")
	assert.Contains(t, c.Call("patchbay__status", nil).Text(), line)
	output, _ := r.run("status")
	assert.Contains(t, output, line)
	output, _ = r.run("status", "--json")
	assert.Regexp(t, `"refusedHosts":\s*\[\s*"localhost:1"`, output)

	r.set("a", object{"sandbox": rules.With(object{"network": []string{args[1], "localhost:1"}})})
	r.save()
	s.AwaitStart(2)
	output, _ = r.run("status")
	assert.NotContains(t, output, "refused")
}

func TestCheckShowsTheGrantsOfAConfinedServerThatFails(t *testing.T) {
	r := newRig(t)
	r.write(r.path("app/server.sh"), "exit 0")
	r.write(r.path("notes/a"), "")
	r.add("a", object{
		"command": "sh", "args": []string{r.path("app/server.sh")},
		"sandbox": object{"write": []string{"~/notes"}, "network": "none"},
	})
	r.child("b", legacy)
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "Permission denied")
	assert.Contains(t, output,
		fmt.Sprintf(`It is confined, with sandbox: {read: [], write: [%q], network: none}`, r.path("notes")))
	assert.Regexp(t, `b +ready`, output)
}
