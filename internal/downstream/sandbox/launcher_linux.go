package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"patchbay/internal/config"
)

// The launcher is this same program under another name. It confines itself and then becomes the server,
// so nothing of patchbay's runs beside a confined server.
const (
	launcherName = "patchbay-confine"
	reportFD     = 3 // a socket to patchbay, which closes when the server starts
)

// orders are what the launcher is to do.
type orders struct {
	Plan       plan
	ABI        int  // the version of Landlock to use
	Namespaces bool // it was started in new ones
	Listen     []netip.AddrPort
}

// Each report of the launcher begins with one of these bytes.
const (
	reportListener     = 'L' // with a descriptor, for each address in Listen
	reportConfined     = 'C'
	reportNoNamespaces = 'N' // and then the cause
	reportFailure      = 'F' // and then the cause
)

// The launcher takes over here and not in main, so that it also works in a program that embeds patchbay.
// During init the goroutine stays on one thread, which is the one that is confined and that runs the server.
func init() {
	if len(os.Args) == 1 && os.Args[0] == launcherName {
		socket := os.NewFile(reportFD, "patchbay")
		kind, err := becomeServer(socket)
		_, _ = fmt.Fprintf(socket, "%c%v", kind, err)
		os.Exit(1)
	}
}

// becomeServer returns only if it fails.
func becomeServer(socket *os.File) (report byte, err error) {
	var o orders
	if err := gob.NewDecoder(socket).Decode(&o); err != nil {
		return reportFailure, err
	}
	if o.Namespaces {
		// AppArmor lets a program make namespaces, and then refuses it everything in them.
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return reportNoNamespaces, err
		}
		if err := errors.Join(arrangeMounts(&o.Plan), arrangeNetwork(o)); err != nil {
			return reportFailure, fmt.Errorf("its sandbox could not be set up: %w", err)
		}
	}
	if err := os.Chdir(o.Plan.Dir); err != nil {
		return reportFailure, fmt.Errorf("its working directory is out of the sandbox's reach: %w", err)
	}
	if err := confineThread(o); err != nil {
		return reportFailure, fmt.Errorf("its sandbox could not be set up: %w", err)
	}
	if _, err := socket.Write([]byte{reportConfined}); err != nil {
		return reportFailure, err
	}
	err = unix.Exec(o.Plan.Program, o.Plan.Args, o.Plan.Env)
	return reportFailure, fmt.Errorf("cannot run %s in its sandbox, or cannot run its interpreter: %w",
		o.Plan.Program, err)
}

func confineThread(o orders) error {
	// Whatever started patchbay may have left descriptors open.
	if err := unix.CloseRange(reportFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing descriptors: %w", err)
	}
	// With no powers and no way to gain any, even root is held to the rules.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("giving up capabilities: %w", err)
	}
	if err := restrictFiles(o.ABI, o.Plan.Read, o.Plan.Write); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	allowed := systemCalls{
		unixSockets: o.ABI >= abiUnixSockets,
		internet:    o.Namespaces || o.Plan.Network == config.NetworkAny,
		sharedIPC:   o.Namespaces,
	}
	if err := allowed.enforce(); err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	return nil
}

// arrangeNetwork turns on the namespace's own loopback, and hands patchbay the listeners that lead out of it.
func arrangeNetwork(o orders) error {
	if o.Plan.Network == config.NetworkAny {
		return nil
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("turning on loopback: %w", err)
	}
	for _, address := range o.Listen {
		if err := sendListener(address); err != nil {
			return err
		}
	}
	return nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

func sendListener(address netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil && address.Addr().Is6() { // the system has no IPv6
		return unix.Sendmsg(reportFD, []byte{reportListener}, nil, nil, 0)
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Sendmsg(reportFD, []byte{reportListener}, unix.UnixRights(int(file.Fd())), nil, 0)
}
