package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALogOutlivesItsPatchbayAndIsPrintedOnce(t *testing.T) {
	r := newRig(t)
	s := r.child("files", legacy, object{"env": object{"API_KEY": "a-secret-value"}})
	r.save()
	awaitLine := func(line string) (output string) {
		keepDoing(t, func() bool {
			output = r.succeed("logs", "files")
			return strings.Contains(output, line)
		})
		return output
	}
	first := r.serve()
	open(first.client(legacy))
	s.AwaitStart(1).Stderr("first a-secret-value a-later-secret\n")
	assert.Equal(t, "first [redacted] a-later-secret\n", awaitLine("first"))
	first.stdin.Close()
	first.wait()

	second := r.serve()
	open(second.client(legacy))
	s.AwaitStart(2).Stderr("second\n")
	assert.Regexp(t, `^-- saved by .*\nfirst \[redacted\] a-later-secret\n-- running now\nsecond\n$`, awaitLine("second"))
	second.stdin.Close()
	second.wait()

	r.set("files", object{"env": object{"API_KEY": "a-later-secret"}})
	r.save()
	assert.NotContains(t, r.succeed("logs", "files"), "secret")
	r.set("files", object{"disabled": true})
	r.save()
	assert.Regexp(t, `(?s)first.*second.*nothing to follow`, r.succeed("logs", "files", "--follow"))
	output, status := r.run("logs", "filez")
	assert.Equal(t, 2, status)
	assert.Contains(t, output, "files")
}

func TestALogGivesTheCauseOfAFailedStart(t *testing.T) {
	commands := map[string][]string{"check": {"check"}, "call": {"call", "a__echo"}}
	eachCase(t, commands, func(t *testing.T, r *rig, args []string) {
		r.add("a", object{"command": "no-such-program"})
		assert.Contains(t, r.succeed("logs", "a"), "has no saved log")
		_, status := r.run(args...)
		assert.NotZero(t, status)
		assert.Regexp(t, `\[patchbay\] The server cannot start: .*no-such-program`, r.succeed("logs", "a"))
	})
}

func TestTheLogOfAClientThatHasLeftARunningPatchbayIsKept(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"scope": "session"})
	r.save()
	c := r.dial(r.listen(), legacy)
	process := reach(c, s)
	process.Stderr("of a session\n")
	keepDoing(t, func() bool { return strings.Contains(r.succeed("logs", "a"), "of a session") })
	c.Do("DELETE", "", nil)
	process.AwaitExit()
	keepDoing(t, func() bool { return strings.HasPrefix(r.succeed("logs", "a"), "-- saved") })
	assert.Equal(t, 1, strings.Count(r.succeed("logs", "a"), "of a session"))
}
