package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"

	"patchbay/internal/config"
	"patchbay/internal/downstream/process"
	"patchbay/internal/state"
)

// A plan is one launch with everything worked out. Its paths hold no links.
type plan struct {
	Program   string
	Args, Env []string
	Dir       string

	Read, Write []string
	// Private is the folder that holds the home and Temp, the temporary folder, which are among Write.
	Private, Temp string
	// Passed are the working directory and the links on the way to what is granted, which must stay in view.
	Passed []string
	// Holes are patchbay's own folders that lie inside a grant. What is granted inside a hole stays granted.
	Holes []string

	Network config.Network
	Direct  []config.Host // on loopback, to be reached without the proxy
}

func newPlan(cmd *exec.Cmd, spec process.Spec, private *folders, opts Options) (*plan, error) {
	p := &plan{
		Program: cmd.Path, Args: cmd.Args, Dir: cmd.Dir,
		Env:   confinedEnvironment(cmd.Env, spec.Env, private, opts.Rules.Network),
		Write: []string{private.home, private.temp}, Private: private.parent, Temp: private.temp,
		Network: opts.Rules.Network,
	}
	for _, host := range opts.Rules.Hosts {
		if host.Port != 0 && host.Loopback() != nil {
			p.Direct = append(p.Direct, host)
		}
	}
	own := ownFilesOf(opts)
	if err := p.grant(opts.Rules, own); err != nil {
		return nil, err
	}
	path := process.Getenv(cmd.Env, "PATH")
	granted := existing(slices.Concat(opts.Rules.Read, opts.Rules.Write)...)
	program := runtimeOf(cmd.Path, path, granted, p.canReplace)
	p.Read = slices.Concat(p.Read, existing(systemPaths...), p.certificates(spec.Inherited()), program)
	if err := p.cutOut(own); err != nil {
		return nil, err
	}
	if !opts.KeepDir {
		p.Dir = p.workingDirectory(cmd.Dir, private.home)
	}
	p.Passed = existing(p.Dir)
	for _, place := range slices.Concat(opts.Rules.Read, opts.Rules.Write, filepath.SplitList(path), []string{p.Program}) {
		t, _ := state.Follow(place)
		p.Passed = append(p.Passed, t.Links...)
	}
	return p, nil
}

// grant adds the paths that the user has named.
func (p *plan) grant(rules config.Sandbox, own ownFiles) error {
	paths := slices.Concat(rules.Write, rules.Read)
	trails := make([]state.Trail, len(paths))
	for i, path := range paths {
		t, err := state.Follow(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("its sandbox grants %s, which does not exist; create it, or take it out", path)
		case err != nil:
			return fmt.Errorf("its sandbox grants %s, which cannot be used: %w", path, err)
		case own.holds(t.Real):
			return fmt.Errorf("its sandbox grants %s, which is part of patchbay's own config or state", path)
		case i < len(rules.Write):
			p.Write = append(p.Write, t.Real)
		default:
			p.Read = append(p.Read, t.Real)
		}
		trails[i] = t
	}
	for i, t := range trails {
		if link := slices.IndexFunc(t.Links, p.canReplace); link >= 0 {
			return fmt.Errorf("its sandbox grants %s by way of the link %s, which the server could point anywhere; "+
				"grant the real path, if that is what you mean", paths[i], t.Links[link])
		}
	}
	return nil
}

// canReplace reports whether the server could have put something else at a path.
func (p *plan) canReplace(path string) bool {
	return len(enclosing(path, p.Write)) > len(enclosing(path, p.Holes))
}

// certificates returns the extra authorities that the server inherits, without which TLS would fail.
// Its own variables do not count, since it may be able to write its envFile.
func (p *plan) certificates(inherited []string) (paths []string) {
	for _, name := range certificateVariables {
		for _, path := range filepath.SplitList(process.Getenv(inherited, name)) {
			t, err := state.Follow(path)
			if err == nil && filepath.IsAbs(path) && !slices.ContainsFunc(t.Links, p.canReplace) {
				paths = append(paths, t.Real)
			}
		}
	}
	return paths
}

// workingDirectory keeps one that the server inherits only if it can read it, since many programs fail otherwise.
func (p *plan) workingDirectory(inherited, home string) string {
	absolute, _ := filepath.Abs(inherited)
	for _, dir := range existing(absolute) {
		if len(enclosing(dir, p.Read, p.Write)) > len(enclosing(dir, p.Holes)) {
			return dir
		}
	}
	return home
}
