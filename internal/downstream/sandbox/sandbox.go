// Package sandbox starts a server that can reach only the files and hosts that it was granted.
//
// What it grants is worked out in the same way on every system: see plan. Linux enforces that with Landlock, seccomp
// and namespaces, and macOS with sandbox-exec. Where it cannot be enforced, the server is not started.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"sync"

	"patchbay/internal/config"
	"patchbay/internal/downstream/process"
	"patchbay/internal/downstream/sandbox/egress"
)

// Options say how to confine one server.
type Options struct {
	Rules config.Sandbox
	// Folder is where its private home and temporary folders are kept.
	Folder string
	// StateDir and ConfigPath stay out of reach, whatever is granted. Either may be empty.
	StateDir, ConfigPath string
	// KeepDir says that the user has chosen the working directory. Any other is kept only if the server can read it.
	KeepDir bool
	// OnRefusal hears of each connection that is refused, and must not block.
	OnRefusal func(egress.Refusal)

	limits limits
}

// limits lets a test imitate an older or stricter system.
type limits struct {
	abi          int // the newest version of Landlock to use, or 0 for the kernel's
	noNamespaces bool
}

// Child is a confined process.
type Child struct {
	*process.Child
	release func()
}

// Close also ends the child's way to the network, and removes its temporary folder.
func (c *Child) Close() {
	c.Child.Close()
	c.release()
}

// An egressListener takes the connections by which a confined server reaches the network.
type egressListener struct {
	net.Listener
	to *config.Host // where all its connections lead, or nil for the proxy
}

// Start is process.Start for a confined server.
func Start(ctx context.Context, spec process.Spec, opts Options) (*Child, error) {
	if err := checkSystem(); err != nil {
		return nil, err
	}
	cmd, err := process.Prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	private, err := makeFolders(opts.Folder)
	if err != nil {
		return nil, fmt.Errorf("cannot make its private folders: %w", err)
	}
	p, err := newPlan(cmd, spec, private, opts)
	if err != nil {
		private.removeTemp()
		return nil, err
	}
	child, listeners, err := launch(ctx, p, spec.Stderr, opts.limits)
	if err != nil {
		private.removeTemp()
		return nil, err
	}

	gateway := egress.New(opts.Rules.Hosts, opts.OnRefusal)
	for _, e := range listeners {
		if e.to == nil {
			gateway.ServeProxy(e.Listener)
		} else {
			gateway.ServeDirect(e.Listener, *e.to)
		}
	}
	return &Child{child, sync.OnceFunc(func() {
		gateway.Close()
		private.removeTemp()
	})}, nil
}

// unenforceable is the refusal to start a server with less confinement than was asked for.
func unenforceable(cause, choices string) error {
	return fmt.Errorf("its sandbox cannot be enforced, because %s; %s, or set sandbox: false to run it unconfined",
		cause, choices)
}
