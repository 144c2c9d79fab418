//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// link points a symbolic link at target in one step, whether or not it exists.
func (r *rig) link(target, name string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(name), 0o700))
	staged := filepath.Join(r.t.TempDir(), "link")
	require.NoError(r.t, os.Symlink(target, staged))
	require.NoError(r.t, os.Rename(staged, name))
}

// linkOnce leaves an existing link alone, so that only what lies behind it changes.
func (r *rig) linkOnce(target, name string) {
	if _, err := os.Lstat(name); err != nil {
		r.link(target, name)
	}
}

// generation returns a new directory that holds one file.
func (r *rig) generation(name, text string) string {
	dir := r.t.TempDir()
	r.write(filepath.Join(dir, name), text)
	return dir
}

func TestASymlinkedConfigReloads(t *testing.T) {
	eachCase(t, map[string]func(r *rig, text string){
		"target written": func(r *rig, text string) {
			r.write(r.path("repo/mcp.json"), text)
			r.linkOnce("../../repo/mcp.json", r.livePath())
		},
		"target renamed over": func(r *rig, text string) {
			r.write(r.path("repo/new"), text)
			require.NoError(r.t, os.Rename(r.path("repo/new"), r.path("repo/mcp.json")))
			r.linkOnce(r.path("repo/mcp.json"), r.livePath())
		},
		"link swapped": func(r *rig, text string) {
			r.link(filepath.Join(r.generation("mcp.json", text), "mcp.json"), r.livePath())
		},
		"written in a linked directory": func(r *rig, text string) {
			r.write(r.path("repo/config.json"), text)
			r.linkOnce(r.path("repo"), filepath.Dir(r.livePath()))
		},
		"directory link swapped": func(r *rig, text string) {
			r.link(r.generation("config.json", text), filepath.Dir(r.livePath()))
		},
		"higher link swapped": func(r *rig, text string) {
			r.link(r.generation("patchbay/config.json", text), r.path("dotfiles"))
		},
		"directory above the target replaced": func(r *rig, text string) {
			_ = os.Rename(r.path("repo"), filepath.Join(r.t.TempDir(), "old"))
			r.write(r.path("repo/deep/down/mcp.json"), text)
			r.linkOnce(r.path("repo/deep/down/mcp.json"), r.livePath())
		},
		"link behind the link swapped": func(r *rig, text string) {
			r.link(r.generation("mcp.json", text), r.path("profiles/current"))
			r.linkOnce(r.path("profiles/current/mcp.json"), r.livePath())
		},
	}, func(t *testing.T, r *rig, save func(*rig, string)) {
		assertFollowsSaves(t, r, func(text string) { save(r, text) })
	})
}

func TestStartAndRestartRereadTheEnvFile(t *testing.T) {
	for name, flags := range map[string][]string{"alone": nil, "shared": {"--shared"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s, other := r.child("a", legacy, object{"envFile": r.path("secrets/.env")}), r.child("other", legacy)
			if flags != nil {
				r.share()
			}
			r.save()
			c := open(r.serve(flags...).client(legacy))
			untouched := reach(c, other)

			// The file is missing at first, so the server has failed.
			for _, step := range []struct{ order, tea string }{{"start", "oolong"}, {"restart", "sencha"}} {
				r.write(r.path("secrets/.env"), "TEA="+step.tea)
				output, status := r.run(step.order, "a")
				require.Zero(t, status, output)
				assert.Equal(t, step.tea, reach(c, s).Env["TEA"])
			}
			assert.Same(t, untouched, reach(c, other))
		})
	}
}

func TestSIGHUPRereadsEachEnvFile(t *testing.T) {
	r := newRig(t)
	r.write(r.path("secrets/.env"), "TEA=oolong\n")
	s, other := r.child("a", legacy, object{"envFile": r.path("secrets/.env")}), r.child("other", legacy)
	r.save()
	p := r.serve()
	c := open(p.client(legacy))

	r.write(r.path("secrets/.env"), "TEA=sencha\n")
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGHUP))
	s.AwaitStart(1).AwaitExit()
	assert.Equal(t, "sencha", reach(c, s).Env["TEA"])
	assert.Same(t, other.AwaitStart(1), reach(c, other))
}
