package engine

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// limitMemory has the kernel refuse this process more than so many further bytes.
func limitMemory(more uint64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var other, dataPages uint64
	if _, err := fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages); err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	most := min(limit.Cur, dataPages*uint64(os.Getpagesize())+more)
	return unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: most, Max: most})
}
