// Package version tells which build of patchbay this is.
package version

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// release is kept in the source, because a build may have no tag to read it from.
// It is a variable so that the linker can give a snapshot another name.
var release = "0.2.0"

// String returns the release, followed by the commit if the toolchain recorded one.
var String = sync.OnceValue(func() string {
	info, _ := debug.ReadBuildInfo()
	return describe(info)
})

func describe(info *debug.BuildInfo) string {
	// In a program that embeds patchbay, the commit is that program's.
	if info == nil || info.Main.Path != "patchbay" {
		return release
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%s+%.7s", release, setting.Value)
		}
	}
	return release
}
