package mcptest

import (
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// The child decides nothing. It connects to the test, which tells it when to read
// stdin, what to write and when to exit. So scripts are plain closures, records
// need no files, and the end of the connection is the end of the process.
const (
	childFlag  = "-mcptest.child"
	helperFlag = "-mcptest.helper"
)

// hello is the first thing that a child sends.
type hello struct {
	PID       int
	Dir       string
	Args, Env []string
	Helper    bool
}

// order is one step for a child to take.
type order struct {
	Stdout, Stderr []byte
	Read           int // up to this many bytes, once
	Fork           bool
	CatchTerm      bool
	Exit           bool
	Status         int
}

// report is what a child read, or else an Event.
type report struct {
	Stdin []byte
	Event Event
}

// RunChild plays a child and exits, if the process was started from a
// Server's Command. Otherwise it does nothing. Call it first in TestMain.
func RunChild() {
	if len(os.Args) < 3 || (os.Args[1] != childFlag && os.Args[1] != helperFlag) {
		return
	}
	fmt.Fprintln(os.Stderr, "mcptest: lost the test:", runOrders(os.Args[2]))
	os.Exit(1)
}

func runOrders(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	orders, reports := gob.NewDecoder(conn), gob.NewEncoder(conn)
	if err := reports.Encode(hello{os.Getpid(), dir, os.Args[3:], os.Environ(), os.Args[1] == helperFlag}); err != nil {
		return err
	}
	for {
		var next order
		if err := orders.Decode(&next); err != nil {
			return err
		}
		switch {
		case next.Stdout != nil:
			os.Stdout.Write(next.Stdout)
		case next.Stderr != nil:
			os.Stderr.Write(next.Stderr)
		case next.Read > 0:
			go func() { _ = reports.Encode(readStdin(next.Read)) }()
		case next.CatchTerm:
			terms := make(chan os.Signal, 1)
			signal.Notify(terms, syscall.SIGTERM)
			go func() {
				for range terms {
					_ = reports.Encode(report{Event: Terminated})
				}
			}()
			_ = reports.Encode(report{Event: catchingTerm})
		case next.Fork:
			if err := fork(address); err != nil {
				return err
			}
		case next.Exit:
			syscall.Exit(next.Status) // Under the race detector, os.Exit(0) lingers for a second.
		}
	}
}

func readStdin(limit int) report {
	buffer := make([]byte, limit)
	n, err := os.Stdin.Read(buffer)
	if err != nil {
		return report{Event: StdinClosed}
	}
	return report{Stdin: buffer[:n]}
}

func fork(address string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	helper := exec.Command(executable, helperFlag, address)
	helper.Stdin, helper.Stdout, helper.Stderr = os.Stdin, os.Stdout, os.Stderr
	return helper.Start()
}
