package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// assertFollowsSaves edits the config twice, since a watch that is lost shows only at the next save.
func assertFollowsSaves(t *testing.T, r *rig, save func(text string)) {
	t.Helper()
	s := r.child("a", legacy)
	r.env["PATCHBAY_CONFIG"] = r.livePath()
	save(r.configText())
	c := r.connect(legacy)
	for _, prefix := range []string{"first", "second"} {
		r.set("a", object{"prefix": prefix})
		save(r.configText())
		awaitTools(c, standardTools(prefix)...)
	}
	assert.Len(t, s.Processes.All(), 1)
}

func TestEveryWayOfSavingReloads(t *testing.T) {
	eachCase(t, map[string]func(r *rig, text string){
		"in place":     func(r *rig, text string) { r.write(r.livePath(), text) },
		"rename over":  (*rig).saveText,
		"BOM and CRLF": func(r *rig, text string) { r.saveText("\ufeff// mine\r\n" + text + "\r\n") },
		"backup, write": func(r *rig, text string) {
			_ = os.Rename(r.livePath(), r.livePath()+"~")
			r.write(r.livePath(), text)
		},
		"directory removed": func(r *rig, text string) {
			require.NoError(r.t, os.RemoveAll(r.path("dotfiles")))
			r.write(r.livePath(), text)
		},
		"higher directory replaced": func(r *rig, text string) {
			staged := r.t.TempDir()
			r.write(filepath.Join(staged, "new/patchbay/config.json"), text)
			_ = os.Rename(r.path("dotfiles"), filepath.Join(staged, "old"))
			require.NoError(r.t, os.Rename(filepath.Join(staged, "new"), r.path("dotfiles")))
		},
		"under another name, as with a bind mount": func(r *rig, text string) {
			r.write(r.path("host/config.json"), text)
			require.NoError(r.t, os.MkdirAll(filepath.Dir(r.livePath()), 0o700))
			_ = os.Link(r.path("host/config.json"), r.livePath()) // it exists from the first save on
		},
		"directory renamed": func(r *rig, text string) {
			_ = os.Rename(filepath.Dir(r.livePath()), filepath.Join(r.t.TempDir(), "old"))
			r.write(r.livePath(), text)
		},
	}, func(t *testing.T, r *rig, save func(*rig, string)) {
		assertFollowsSaves(t, r, func(text string) { save(r, text) })
	})
}

func TestAReloadAddsRemovesAndDisablesServers(t *testing.T) {
	each(t, fronts, func(t *testing.T, r *rig, f front) {
		kept, removed, disabled := r.child("kept", legacy), r.child("removed", modern), r.child("disabled", legacy)
		r.save()
		c := r.client(f)

		r.remove("removed")
		r.set("disabled", object{"disabled": true})
		r.child("added", modern)
		r.save()
		awaitTools(c, slices.Concat(standardTools("kept"), standardTools("added"))...)
		removed.AwaitStart(1).AwaitExit()
		disabled.AwaitStart(1).AwaitExit()
		assertEchoes(t, c, "added")
		assert.Same(t, kept.AwaitStart(1), reach(c, kept))
		assert.Equal(t, invalidParams, c.Call("removed__echo", nil).Code())
	})
}

func TestEachLaunchSettingRestartsOnlyItsServer(t *testing.T) {
	r := newRig(t)
	s, other := r.child("a", legacy), r.child("other", legacy)
	r.save()
	c := r.connect(legacy)
	program, args := s.Command()
	for i, change := range []object{
		{"command": program, "args": append(args, "--verbose")},
		{"cwd": r.path("dotfiles")}, {"env": object{"TEA": "oolong"}},
		{"inheritEnv": []string{"TEA"}}, {"protocol": "legacy"}, {"roots": false}, {"scope": "session"},
	} {
		r.set("a", change)
		r.save()
		s.AwaitStart(i + 1).AwaitExit()
		require.Same(t, s.AwaitStart(i+2), reach(c, s), change)
	}
	last := reach(c, s)
	assert.Equal(t, []string{"--verbose"}, last.Args)
	assert.Equal(t, "oolong", last.Env["TEA"])
	assert.Equal(t, r.realPath("dotfiles"), last.Dir)
	assert.Len(t, other.Processes.All(), 1)
}

func TestNewHeadersReachARemoteServer(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", legacy}, object{"headers": object{"X-Team": "red"}})
	r.save()
	c := r.connect(legacy)
	r.set("a", object{"headers": object{"X-Team": "blue"}})
	r.save()
	s.Await("initialize", 2)
	assertEchoes(t, c, "a")
	assert.Equal(t, "blue", s.AwaitCall("echo").Header.Get("X-Team"))
}

func TestOtherSettingsTakeEffectWithNoRestart(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	r.save()
	p := r.serve()
	c := open(p.client(legacy))
	r.set("a", object{"block": []string{"crash"}, "callTimeout": "50ms"})
	r.settings["maxMessageSize"] = "1MiB"
	r.save()

	awaitTools(c, "a__echo", "a__hold")
	p.awaitLog("maxMessageSize .* when patchbay restarts")
	assertDelivery(t, "unknown", c.Call("a__hold", nil))
	assert.Len(t, s.Processes.All(), 1)
}

func TestCallsInFlightFinishAtTheOldProcess(t *testing.T) {
	r := newRig(t)
	changed, removed := r.child("changed", legacy), r.child("removed", modern)
	r.save()
	c := r.connect(legacy)
	pending := []*mcptest.Pending{c.Begin("changed__hold", nil), c.Begin("removed__hold", nil)}
	calls := []*mcptest.Call{changed.AwaitCall("hold"), removed.AwaitCall("hold")}

	r.set("changed", object{"env": object{"TEA": "oolong"}})
	r.remove("removed")
	r.child("added", legacy)
	r.save()
	awaitTools(c, slices.Concat(standardTools("changed"), standardTools("added"))...)
	assert.Same(t, changed.AwaitStart(2), reach(c, changed))
	for i, call := range calls {
		call.Reply(mcptest.Text("finished"))
		assert.Equal(t, "finished", pending[i].Wait().Text())
		call.Process.AwaitExit()
	}
}

func TestASubscriptionOutlastsARelaunch(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := r.child("a", legacy)
		r.save()
		c := r.connect(era)
		subscribe(c, era, "note://1")
		r.set("a", object{"env": object{"TEA": "oolong"}})
		r.save()
		awaitSubscription(t, s, 2, "note://1").Notify("notifications/resources/updated", object{"uri": "note://1"})
		assert.Equal(t, "note://1", c.Await("notifications/resources/updated", 1).Params.Get("uri").Text())
	})
}

func TestABrokenConfigChangesNothingUntilItIsMended(t *testing.T) {
	eachCase(t, map[string]func(*rig){
		"malformed":     func(r *rig) { r.saveText(`{"mcpServers": {`) },
		"misspelt key":  func(r *rig) { r.saveText("mcpServers:\n  a: {command: x, blok: [y]}\n") },
		"empty":         func(r *rig) { r.saveText("") },
		"only comments": func(r *rig) { r.saveText("\ufeff# nothing yet\r\n") },
		"deleted":       func(r *rig) { require.NoError(r.t, os.Remove(r.livePath())) },
	}, func(t *testing.T, r *rig, spoil func(*rig)) {
		s := r.child("a", legacy)
		r.save()
		p := r.serve()
		c := open(p.client(legacy))

		spoil(r)
		p.awaitLog("the config is not reloaded")
		assert.Contains(t, r.status()[0].ConfigError, r.livePath())
		assert.Contains(t, r.succeed("status"), r.livePath())
		assert.Contains(t, c.Call("patchbay__status", nil).Text(), "not in effect")
		assertEchoes(t, c, "a")

		r.save()
		keepDoing(t, func() bool { return r.status()[0].ConfigError == "" })
		assert.Len(t, s.Processes.All(), 1)
		assert.Empty(t, c.Received(mcptest.Tools.Changed))
	})
}

func TestAnAddedServerGetsTheLogLevel(t *testing.T) {
	r := newRig(t)
	r.child("b", legacy)
	r.save()
	c := r.connect(legacy)
	r.remove("b")
	c.Result("logging/setLevel", object{"level": "debug"})
	s := r.child("a", legacy)
	r.save()
	awaitTools(c, standardTools("a")...)
	assertEchoes(t, c, "a")
	assert.Len(t, s.Received("logging/setLevel"), 1)
}

func TestTheFirstServerIsAnnounced(t *testing.T) {
	r := newRig(t)
	r.save()
	c := r.connect(legacy)
	s := r.child("a", legacy)
	r.save()
	s.AwaitStart(1)
	c.Await(mcptest.Tools.Changed, 1)
}

func TestAStoppedServerThatIsRemovedAndAddedAgainStarts(t *testing.T) {
	eachCase(t, map[string]func(*rig){
		"removed":  func(r *rig) { r.remove("a") },
		"disabled": func(r *rig) { r.set("a", object{"disabled": true}) },
	}, func(t *testing.T, r *rig, takeOut func(*rig)) {
		r.child("a", legacy)
		r.save()
		c, entries := r.connect(legacy), slices.Clone(r.servers)
		r.succeed("stop", "a")
		takeOut(r)
		r.reload(c)
		r.servers = entries
		r.save()
		awaitTools(c, standardTools("a")...)
		assertEchoes(t, c, "a")
	})
}
