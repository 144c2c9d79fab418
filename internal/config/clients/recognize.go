package clients

import (
	"os"
	"slices"
	"strings"

	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// This file tells an entry that runs patchbay itself from the entries of other servers.

var (
	// A downloaded program may keep a suffix, such as its version.
	ownProgram = lazy.Regexp(`(?i)(^|[/\\])patchbay([-_.][\w.-]+)?$`)
	ownScript  = lazy.Regexp(`(?i)(^|[/\\\s"'])patchbay(\.exe)?["']?(\s+--config[= ]\S+)?\s+serve\b`)
)

func commandLine(entry *edit.Node) []string {
	flat := flatten(entry)
	return slices.Concat(flat.Get("command").Values(), flat.Get("args").Values())
}

// isPatchbay reports whether an entry's own command is patchbay serve.
func isPatchbay(entry *edit.Node) bool {
	words := commandLine(entry)
	if !slices.Contains(words, "serve") {
		return false
	}
	self, _ := os.Executable()
	return ownProgram().MatchString(words[0]) || sameFile(words[0], self)
}

// runsPatchbay also sees through a wrapper such as sh -c.
func runsPatchbay(entry *edit.Node) bool {
	return isPatchbay(entry) || ownScript().MatchString(strings.Join(commandLine(entry), " "))
}
