package sandbox

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// Seal takes every file, every new socket and all other processes away from this process, for good.
// It does as much of that as the kernel can, and is for a process whose own code is the first barrier.
func Seal() error {
	runtime.LockOSThread() // the filter spreads from the thread that has given up new privileges
	defer runtime.UnlockOSThread()
	var err error
	if abi := landlockABI(); abi > 0 {
		err = everythingIn(abi).Restrict()
	}
	return errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), systemCalls{}.enforce())
}
