//go:build !linux && !windows

package engine

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const memoryCheckInterval = 20 * time.Millisecond

// limitMemory ends this process soon after it holds more than so many bytes. macOS does not hold a process
// to its limits on memory, so the process watches itself.
func limitMemory(most uint64) error {
	unit := uint64(1 << 10)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	go func() {
		for range time.Tick(memoryCheckInterval) {
			var usage unix.Rusage
			if unix.Getrusage(unix.RUSAGE_SELF, &usage) == nil && uint64(usage.Maxrss)*unit > most {
				fmt.Fprintln(os.Stderr, "out of memory")
				os.Exit(1)
			}
		}
	}()
	return nil
}
