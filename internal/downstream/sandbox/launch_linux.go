package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"patchbay/internal/config"
	"patchbay/internal/downstream/process"
)

var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/proc", "/sys",
	"/etc/resolv.conf", "/var/lib/ca-certificates", "/var/cache/fontconfig", // the first is often a link into /run
	"/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew",
}

// withoutNamespaces is the advice for a system that refuses them.
const withoutNamespaces = "allow user namespaces for patchbay, as docs/security.md describes"

// errNamespaces marks a failure that a launch without namespaces would not have.
var errNamespaces = errors.New("user namespaces are not available")

func checkSystem() error {
	if landlockABI() == 0 {
		return unenforceable("this kernel has no Landlock", "use Linux 5.13 or later with landlock in its lsm= list")
	}
	return nil
}

// launch uses namespaces wherever it can have them, since they close more than Landlock and seccomp alone.
func launch(ctx context.Context, p *plan, stderr io.Writer, limit limits) (*process.Child, []egressListener, error) {
	o := orders{Plan: *p, ABI: cmp.Or(limit.abi, landlockABI()), Namespaces: true}
	cause := errNamespaces
	if !limit.noNamespaces {
		child, listeners, err := runLauncher(ctx, o, stderr)
		if !errors.Is(err, errNamespaces) {
			return child, listeners, err
		}
		cause = err
	}
	if err := checkWithoutNamespaces(p, o.ABI, cause); err != nil {
		return nil, nil, err
	}
	o.Namespaces = false
	return runLauncher(ctx, o, stderr)
}

// checkWithoutNamespaces refuses a plan that Landlock and seccomp alone cannot enforce. Cause is why they are alone.
func checkWithoutNamespaces(p *plan, abi int, cause error) error {
	switch {
	case p.Network == config.NetworkListed:
		return unenforceable(fmt.Sprintf("a list of hosts needs a network namespace, and %v", cause),
			withoutNamespaces+", or choose network: none or any")
	case len(p.Holes) > 0:
		return unenforceable(
			fmt.Sprintf("patchbay's own %s must be hidden inside %s, and %v",
				p.Holes[0], p.grantAround(p.Holes[0]), cause),
			withoutNamespaces+", or grant less")
	case abi < abiTruncate:
		return unenforceable(fmt.Sprintf("this kernel's Landlock lets any file be emptied, and %v", cause),
			withoutNamespaces+", or use Linux 6.2 or later")
	}
	return nil
}

// grantAround returns the deepest granted folder that holds a path, or "".
func (p *plan) grantAround(path string) string { return enclosing(path, p.Read, p.Write) }

// runLauncher returns when the launcher has become the server, or has failed.
func runLauncher(ctx context.Context, o orders, stderr io.Writer) (*process.Child, []egressListener, error) {
	destinations := o.planListeners()
	o.Plan.Env = (&exec.Cmd{Env: o.Plan.Env}).Environ() // which keeps the last entry for each name

	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer ours.Close()
	// The launcher runs unconfined at first, so it gets nothing of the server's, such as LD_PRELOAD.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{launcherName}, Env: []string{}, Dir: "/"}
	cmd.ExtraFiles = []*os.File{theirs}
	if o.Namespaces {
		cmd.SysProcAttr = inNamespaces(o.Plan.Network)
	}
	child, err := process.Spawn(cmd, stderr)
	_ = theirs.Close()
	if err != nil && o.Namespaces {
		return nil, nil, fmt.Errorf("%w (%w)", errNamespaces, errors.Unwrap(err))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot run patchbay's launcher: %w", err)
	}

	defer context.AfterFunc(ctx, child.Kill)()
	received, err := instruct(ours, o)
	var listeners []egressListener
	for i, listener := range received {
		if listener != nil {
			listeners = append(listeners, egressListener{listener, destinations[i]})
		}
	}
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		for _, e := range listeners {
			_ = e.Close()
		}
		child.Kill()
		_ = child.Wait()
		child.Close()
		return nil, nil, err
	}
	return child, listeners, nil
}

// planListeners chooses the addresses to listen on inside the network namespace, and returns where each leads.
func (o *orders) planListeners() (destinations []*config.Host) {
	if o.Plan.Network != config.NetworkListed {
		return nil
	}
	for _, host := range o.Plan.Direct {
		for _, address := range host.Loopback() {
			if at := netip.AddrPortFrom(address, host.Port); !slices.Contains(o.Listen, at) {
				o.Listen = append(o.Listen, at)
				destinations = append(destinations, &host)
			}
		}
	}
	proxy := netip.MustParseAddrPort("127.0.0.1:3128")
	for slices.Contains(o.Listen, proxy) {
		proxy = netip.AddrPortFrom(proxy.Addr(), proxy.Port()+1)
	}
	o.Listen = append(o.Listen, proxy)
	o.Plan.Env = withProxy(o.Plan.Env, proxy.String())
	return append(destinations, nil)
}

// inNamespaces keeps the user's ids, and gives the launcher the powers that it needs in there until it drops them.
func inNamespaces(network config.Network) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE,
		},
	}
	if network != config.NetworkAny {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return attr
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "launcher"), os.NewFile(uintptr(fds[1]), "patchbay")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// instruct gives the launcher its orders, and reads its reports until it has become the server.
func instruct(conn *net.UnixConn, o orders) (listeners []net.Listener, err error) {
	if err := gob.NewEncoder(conn).Encode(o); err != nil {
		return nil, fmt.Errorf("patchbay's launcher did not take its orders: %w", err)
	}
	for confined := false; ; {
		kind, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
		n, size, _, _, _ := conn.ReadMsgUnix(kind, rights)
		switch {
		case n < 1 && confined:
			return listeners, nil
		case n < 1:
			return listeners, errors.New("patchbay's launcher ended before the server could start")
		case kind[0] == reportListener:
			listeners = append(listeners, receivedListener(rights[:size]))
		case kind[0] == reportConfined:
			confined = true
		default:
			text, _ := io.ReadAll(conn)
			if kind[0] == reportNoNamespaces {
				return listeners, fmt.Errorf("%w (%s)", errNamespaces, text)
			}
			return listeners, errors.New(string(text))
		}
	}
}

// receivedListener returns nil for an address that the launcher could not listen on.
func receivedListener(rights []byte) net.Listener {
	messages, _ := unix.ParseSocketControlMessage(rights)
	if len(messages) == 0 {
		return nil
	}
	fds, _ := unix.ParseUnixRights(&messages[0])
	if len(fds) == 0 {
		return nil
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	listener, _ := net.FileListener(file)
	return listener
}
