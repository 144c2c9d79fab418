package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"patchbay/internal/config/edit"
	"patchbay/internal/config/suggest"
	"patchbay/internal/config/textfile"
)

// maxServers bounds a client's file, since each server is checked against the whole config.
const maxServers = 256

// A File is a client's own list of servers.
type File struct {
	*edit.Document
	dialect *dialect
	project string // the directory that the file serves, or "" if it serves all
	table   edit.Table
	others  *otherFiles
	// projects returns the directories whose settings have a say about the servers.
	projects func() []string
	// former is the other places that the user's file has had, if the client was given by its name.
	former []string
}

// An UnknownError is a name that fits no client.
type UnknownError struct{ Name string }

func (e *UnknownError) Error() string { return suggest.Unknown("client", e.Name, Names()) }

// Open reads a client's file. The target is the name of a client, which stands for the user's own file, or a path.
// For a path, as names the client that the file belongs to. If it is empty, the file's place and content decide.
func Open(target, as string) (*File, error) {
	if d := named(target); d != nil {
		return openUserFile(d)
	}
	if _, err := os.Stat(target); errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(target, `./\`) {
		return nil, &UnknownError{target}
	}
	d := named(as)
	if d == nil && as != "" {
		return nil, &UnknownError{as}
	}
	return openPath(target, d)
}

// openUserFile reads the user's own file of a client. The file may be missing.
func openUserFile(d *dialect) (*File, error) {
	paths := d.userFiles()
	path, err := filepath.Abs(paths[0])
	if err != nil {
		return nil, err
	}
	doc, err := edit.Open(path, d.syntax())
	if err != nil {
		return nil, err
	}
	f, err := newFile(doc, d)
	if err != nil {
		return nil, err
	}
	f.former = paths[1:]
	return f, nil
}

// openPath reads a file that must exist. If d is nil, the file's place or content decides its dialect.
func openPath(path string, d *dialect) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d = cmp.Or(d, byPlace(path))
	doc, err := edit.Open(path, cmp.Or(d, common).syntax())
	if err != nil {
		return nil, err
	}
	if doc.Original() == nil {
		return nil, &textfile.Error{Path: path, Err: fs.ErrNotExist}
	}
	return newFile(doc, d)
}

func newFile(doc *edit.Document, d *dialect) (*File, error) {
	d = cmp.Or(d, byContent(doc))
	f := &File{Document: doc, dialect: d, project: d.projectOf(doc.Path), table: d.tableIn(doc.Root)}
	f.others = newOtherFiles()
	f.projects = sync.OnceValue(f.findProjects)
	if len(f.entries()) > maxServers {
		return nil, &textfile.Error{Path: doc.Path, Err: fmt.Errorf("the file has more than %d servers", maxServers)}
	}
	return f, doc.CheckTable(f.table)
}

// named finds a client by its name. It ignores case and separators, so that "VS Code" and gemini-cli are found.
func named(name string) *dialect {
	fold := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	typed := strings.TrimSuffix(fold(strings.ToLower(name)), "cli")
	if typed == "devin" || typed == "devindesktop" {
		typed = "windsurf"
	}
	for _, d := range dialects {
		if typed == fold(d.name) {
			return d
		}
	}
	return nil
}

func syntaxOf(path string) edit.Syntax {
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		return edit.TOML
	}
	return edit.JSON
}

func byPlace(path string) *dialect {
	for _, d := range dialects {
		if d.isUserFile(path) || d.projectOf(path) != "" || d.toml && syntaxOf(path) == edit.TOML {
			return d
		}
	}
	return nil
}

// byContent finds the one client that has the file's table, or both its table and its name.
func byContent(doc *edit.Document) *dialect {
	shared := doc.Root.Get(common.table) != nil
	for _, d := range dialects {
		name := filepath.Base(d.userFile())
		byName := strings.EqualFold(name, filepath.Base(doc.Path)) && name != "mcp.json"
		if doc.Root.Get(d.table) != nil && !d.toml && (byName || !shared) {
			return d
		}
	}
	return common
}

func (d *dialect) isUserFile(path string) bool {
	return d.userFiles != nil && slices.ContainsFunc(d.userFiles(), func(own string) bool {
		return strings.EqualFold(own, path)
	})
}

// projectOf returns the directory of the project that a file belongs to. It returns "" for the user's own file,
// whose path may look like a project's.
func (d *dialect) projectOf(path string) string {
	for _, name := range d.projectFiles {
		suffix := filepath.FromSlash("/" + name)
		dir := path[:max(0, len(path)-len(suffix))]
		if !strings.EqualFold(path[len(dir):], suffix) {
			continue
		}
		isLinkedTo := d.userFiles != nil && sameFile(d.userFile(), path) // as in a folder of dotfiles
		if d.isUserFile(path) || isLinkedTo || dir == inHome("") && strings.Contains(name, "/") {
			return ""
		}
		return dir
	}
	return ""
}

// Project returns the directory of the project that the file serves, or "" if it serves all.
func (f *File) Project() string { return f.project }

// entries returns the file's servers. It leaves out $schema, which is among them if they are at the top of the file.
func (f *File) entries() []*edit.Node {
	return f.Root.Get(f.table...).With("$schema", nil).Members()
}
