package clients

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"patchbay/internal/config/edit"
	"patchbay/internal/config/textfile"
)

// maxTextSize bounds a file that is only searched for a name.
const maxTextSize = 1 << 20

// settings is a file of the client that has a say about a server.
type settings struct {
	path string
	root *edit.Node // nil if there is no such file
	// local is set for a project's file, when the server is the user's and so runs in other projects too.
	local bool
}

// otherFiles reads each of a client's other files once, however many servers there are.
type otherFiles struct {
	documents map[string]*edit.Document
	failures  map[string]error
	texts     map[string]string
}

func newOtherFiles() *otherFiles {
	return &otherFiles{map[string]*edit.Document{}, map[string]error{}, map[string]string{}}
}

func (o *otherFiles) open(path string) (*edit.Document, error) {
	if _, known := o.documents[path]; !known {
		o.documents[path], o.failures[path] = edit.Open(path, syntaxOf(path))
	}
	return o.documents[path], o.failures[path]
}

func (o *otherFiles) text(path string) string {
	if _, known := o.texts[path]; !known {
		o.texts[path] = ""
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			data, _ := textfile.Read(path, maxTextSize) // what is larger is a program, and no rule
			o.texts[path] = strings.TrimPrefix(string(data), "\ufeff")
		}
	}
	return o.texts[path]
}

// filesIn is filepath.Glob for a directory whose own name may hold a *, a ? or a [.
func filesIn(dir string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, path := range found {
			paths = append(paths, filepath.Join(dir, path))
		}
	}
	return paths
}

// read returns one of the client's files. One that cannot be read may hold a guard.
func (c *conversion) read(path string, local bool) settings {
	if path == c.file.Path {
		return settings{path, c.file.Root, false}
	}
	doc, err := c.file.others.open(path)
	if errors.Is(err, syscall.ENOTDIR) { // a file has the name of the client's folder
		return settings{path: path}
	} else if err != nil {
		c.guardedf("%v", err)
		return settings{path: path}
	}
	return settings{path, doc.Root, local}
}

// inProjects reads the given files of each project in which the server runs.
func (c *conversion) inProjects(names ...string) (all []settings) {
	for _, project := range c.file.projects() {
		for _, name := range names {
			all = append(all, c.read(filepath.Join(project, name), c.file.project == ""))
		}
	}
	return all
}

// folders returns the client's folder for the user, and the folder of that name in each project.
func (c *conversion) folders(usersFolder, name string) []string {
	folders := []string{usersFolder}
	for _, project := range c.file.projects() {
		folders = append(folders, filepath.Join(project, name))
	}
	return folders
}

// inAllScopes reads the client's own files for the user, and then those of each project.
func (c *conversion) inAllScopes() (all []settings) {
	if c.dialect.userFiles == nil {
		return []settings{c.read(c.file.Path, false)}
	}
	paths := []string{c.file.Path}
	if c.file.project != "" {
		paths = []string{c.dialect.userFile()}
	}
	if c.dialect.mergedFiles != nil {
		if merged := c.dialect.mergedFiles(); slices.Contains(merged, paths[0]) || !exists(paths[0]) {
			paths = merged
		}
	}
	for _, path := range paths {
		all = append(all, c.read(path, false))
	}
	return append(all, c.inProjects(c.dialect.projectFiles...)...)
}

// findProjects returns the projects in which the file's servers run. Those of the user's file run in every project,
// of which only the current one and those that the file lists can be known.
func (f *File) findProjects() []string {
	if f.project != "" {
		return []string{f.project}
	}
	dirs := currentProject()
	for _, project := range f.Root.Get("projects").Members() {
		dirs = append(dirs, filepath.Clean(project.Key))
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir() || sameFile(dir, inHome("")) // whose files are the user's own
	})
}

// currentProject returns the current directory and those above it, up to the root of its repository.
func currentProject() (dirs []string) {
	dir, err := os.Getwd()
	if err != nil {
		return nil
	}
	for {
		dirs = append(dirs, dir)
		parent := filepath.Dir(dir)
		if parent == dir || exists(filepath.Join(dir, ".git")) || sameFile(dir, inHome("")) {
			return dirs
		}
		dir = parent
	}
}

// keepIfOverridden keeps a server whose name another scope has too. There a project's entry
// takes the place of the user's, and once either has moved, the client would have both.
func (c *conversion) keepIfOverridden() {
	for _, s := range c.inAllScopes() {
		other := s.root.Get(c.dialect.tableIn(s.root)...).Get(c.name)
		if s.path != c.file.Path && other != nil {
			c.cannotMovef("%s has an entry of the same name, and the one stands in for the other", s.path)
			c.guarded = c.guarded || !isEntry(flatten(other)) // which only changes the settings of this one
		}
	}
}
