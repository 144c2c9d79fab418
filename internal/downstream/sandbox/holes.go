package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"

	"patchbay/internal/config"
	"patchbay/internal/state"
)

// ownFiles are patchbay's, which no server may reach.
type ownFiles struct {
	state, configs []string
	// folders holds the state directories, and the folders of the configs. A config is hidden with its
	// whole folder, because an editor replaces the file, and the new one would not be hidden.
	folders []string
	links   []string // on the way to any of them
}

// ownFilesOf includes the usual places, where another patchbay of the same user keeps its files.
func ownFilesOf(opts Options) (own ownFiles) {
	usualConfig, usualState := config.UsualPlaces()
	for _, path := range []string{opts.StateDir, usualState} {
		own.state = append(own.state, own.addFolder(path)...)
	}
	for _, path := range []string{opts.ConfigPath, usualConfig} {
		path, _ := filepath.Abs(path)
		if t, err := state.Follow(path); err == nil && isFile(t.Real) {
			own.configs = append(own.configs, t.Real)
			own.links = append(own.links, t.Links...)
			own.addFolder(filepath.Dir(path))
			own.addFolder(filepath.Dir(t.Real))
		}
	}
	return own
}

// addFolder notes a folder and the links that lead to it. It returns the folder's real path, if it exists.
func (own *ownFiles) addFolder(path string) []string {
	absolute, _ := filepath.Abs(path)
	t, err := state.Follow(absolute)
	if err != nil || path == "" {
		return nil
	}
	own.links = append(own.links, t.Links...)
	if !slices.Contains(own.folders, t.Real) {
		own.folders = append(own.folders, t.Real)
	}
	return []string{t.Real}
}

func (own *ownFiles) holds(path string) bool {
	return enclosing(path, own.state, own.configs) != ""
}

// cutOut takes patchbay's own files out of the grants, or says why it cannot.
func (p *plan) cutOut(own ownFiles) error {
	p.Read = slices.DeleteFunc(p.Read, own.holds) // a runtime that was found there
	for _, folder := range own.folders {
		switch enclosing(folder, p.Read, p.Write) {
		case "": // no grant reaches it
		case folder:
			return unenforceable(
				fmt.Sprintf("patchbay's config is directly in %s, which the server could read", folder),
				"grant only folders inside that one, or give the config a folder of its own")
		default:
			p.Holes = append(p.Holes, folder)
		}
	}
	if i := slices.IndexFunc(own.links, p.canReplace); i >= 0 {
		return unenforceable(
			fmt.Sprintf("the way to patchbay's config or state is the link %s, which the server could replace",
				own.links[i]),
			"let it write less")
	}
	return nil
}

// aboveHoles returns the folders that the server could rename, and so put others in the place of a hole.
func (p *plan) aboveHoles() (folders []string) {
	for _, hole := range p.Holes {
		for dir := filepath.Dir(hole); dir != "/"; dir = filepath.Dir(dir) {
			if p.canReplace(dir) && !slices.Contains(folders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}
