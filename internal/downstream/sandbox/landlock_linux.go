package sandbox

import (
	"fmt"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that first govern these things.
const (
	abiTruncate    = 3
	abiUnixSockets = 9
)

const (
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile |
		ll.AccessFSTruncate | ll.AccessFSIoctlDev
	readRights  = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	writeRights = readRights | fileRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// landlockABI returns the kernel's version of Landlock, or 0.
func landlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// everythingIn returns all that a version of Landlock can forbid, but for the network.
func everythingIn(abi int) landlock.Config {
	versions := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5,
		landlock.V6, landlock.V7, landlock.V8, landlock.V9,
	}
	all := versions[min(abi, len(versions))-1]
	all.HandledAccessNet = 0 // its rules know ports and not hosts
	return all
}

// restrictFiles confines the calling thread. No rule lets it connect to a Unix socket, so it reaches only its own.
func restrictFiles(abi int, readable, writable []string) error {
	all := everythingIn(abi)
	writable = slices.Concat(writable, existing(harmlessDevices...))
	var rules []landlock.Rule
	for i, path := range slices.Concat(writable, readable) {
		// A running copy of the server may have put a link there since the path was checked.
		fd, err := openWithoutLinks(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		defer unix.Close(fd)
		opened := fmt.Sprintf("/proc/self/fd/%d", fd)
		rights := all.HandledAccessFS & readRights
		if i < len(writable) {
			rights = all.HandledAccessFS & writeRights
		}
		if !isFolder(opened) {
			rights &= fileRights
		}
		rules = append(rules, landlock.PathAccess(rights, opened))
	}
	ruleset, flags, err := all.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return ll.LandlockRestrictSelf(ruleset, flags)
}
