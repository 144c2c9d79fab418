package sandbox

import (
	"context"
	"io"
	"net"
	"os/exec"
	"slices"

	"patchbay/internal/config"
	"patchbay/internal/downstream/process"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// The whole of /System would include /System/Volumes/Data, which is all of the user's files.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/opt", "/nix/store", "/private/etc", "/private/var/db/timezone", "/private/var/db/dyld",
	"/private/var/select", "/private/var/run/resolv.conf", "/System/Library", "/System/Cryptexes",
	"/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Frameworks", "/Library/Java", "/Library/Developer",
	"/Applications/Xcode.app",
}

func checkSystem() error {
	if !isFile(sandboxExec) {
		return unenforceable("this system has no "+sandboxExec, "run the server in a container")
	}
	return nil
}

func launch(
	ctx context.Context, p *plan, stderr io.Writer, _ limits,
) (_ *process.Child, listeners []egressListener, err error) {
	var proxyPort uint16
	if p.Network == config.NetworkListed {
		listener, listenErr := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if listenErr != nil {
			return nil, nil, listenErr
		}
		defer func() {
			if err != nil {
				_ = listener.Close()
			}
		}()
		address := listener.Addr().(*net.TCPAddr).AddrPort()
		listeners = []egressListener{{Listener: listener}}
		proxyPort = address.Port()
		p.Env = withProxy(p.Env, address.String())
	}
	arguments := seatbeltArguments(p, proxyPort)
	if err := proveSeatbelt(ctx, sandboxExec, arguments, p); err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(sandboxExec, slices.Concat(arguments, p.Args)...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	child, err := process.Spawn(cmd, stderr)
	return child, listeners, err
}

// Seal does nothing on this system, where only a new process can be confined.
func Seal() error { return nil }
