package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLogsSayWhoseInstanceALineIsFrom(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	r.admit(keyHolder("ann"), keyHolder("bob"))
	p := r.serve("--http", "127.0.0.1:0")
	for _, name := range []string{"ann", "bob"} {
		reach(r.as(name, p.url(), modern), s).Stderr("hello " + name + "\n")
	}
	hasBoth := func() bool {
		output := r.succeed("logs", "a")
		return strings.Contains(output, "[token:ann] hello ann\n") &&
			strings.Contains(output, "[token:bob] hello bob\n")
	}
	keepDoing(t, hasBoth)
	p.finish()
	assert.True(t, hasBoth(), "in the saved logs")
}

func TestStopAndStartCoverEverybodyAndNameWhoseStartFailed(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	r.admit(keyHolder("ann"), keyHolder("bob"), tokenOf("cy"))
	url := r.listen()
	ann := r.as("ann", url, legacy)
	first := reach(ann, s)
	r.succeed("stop", "a")
	first.AwaitExit()
	bob := r.as("bob", url, modern)
	assert.Contains(t, string(bob.Call("a__echo", nil).Raw), "stopped")
	assert.Len(t, s.Processes.All(), 1)

	r.as("cy", url, modern)
	output, status := r.run("start", "a")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, `server "a" of token:cy cannot start`)
	assert.Equal(t, "key-of-ann", reach(ann, s).Env["KEY"])
	assert.Equal(t, "key-of-bob", reach(bob, s).Env["KEY"])
}

func TestCheckNamesWhoseKeyFileIsMissingAndRunsNobodysCommand(t *testing.T) {
	r := newRig(t)
	r.personal()
	r.write(r.path("ann.key"), "key-of-ann")
	r.admit(
		person("ann", object{"KEY": "${file:ann.key}"}), person("bob", object{"KEY": "${file:bob.key}"}),
		person("cy", object{"KEY": "${cmd:echo > ran}"}), person("di", object{"KEY": "${file:di.key:-guest}"}),
	)
	assert.Regexp(t, `refuse some people.\n  \${file:bob.key} has no value for token:bob: .+\n$`, r.succeed("check"))
	assert.NoFileExists(t, r.path("ran"))

	r.set("a", object{"env": object{"KEY": "${file:${user:KEY}}"}})
	r.admit(keyHolder("ann"))
	output := r.succeed("check")
	assert.Contains(t, output, "has no value for token:ann")
	assert.NotContains(t, output, "key-of-ann")
}

func TestCheckDoesNotSayThatAPatternMissesToolsWhichItHasNotSeen(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"readers": object{"allow": []string{"a__echo"}}}
	r.personal()
	r.admit(keyHolder("ann"))
	assert.Contains(t, r.succeed("check"), "it may be meant for a per-user one")
}

func TestStatusForgetsAFailureOnceTheLaunchIsEdited(t *testing.T) {
	r := newRig(t)
	s := r.personal()
	r.admit(keyHolder("ann"))
	r.save()
	ann := r.as("ann", r.listen(), legacy)
	reach(ann, s)
	report := func() string { return ann.Call("patchbay__status", nil).Text() }

	r.admit(tokenOf("ann"))
	r.save()
	keepDoing(t, func() bool { return strings.Contains(report(), "has no value") })
	r.admit(keyHolder("ann"))
	r.save()
	awaitTools(ann, standardTools("a")...)
	assert.NotContains(t, report(), "has no value")
}

func TestCheckCountsAServerThatIsLeftToUsersAsWithinReachOfScripts(t *testing.T) {
	r := newRig(t)
	r.settings["scripts"] = true
	r.personal()
	r.admit(keyHolder("ann"))
	assert.Contains(t, r.succeed("check"), "no tool is within reach")
	r.set("a", inReach)
	assert.NotContains(t, r.succeed("check"), "no tool is within reach")
}
