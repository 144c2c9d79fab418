//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"patchbay/internal/config"
)

// seatbeltBase is what any program needs on macOS. The keychain's service is not among them.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata sysctl-read ipc-posix-sem user-preference-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/dtracehelper"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger") (global-name "com.apple.logd") (global-name "com.apple.trustd.agent"))
`

const seatbeltInternet = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (socket-domain AF_SYSTEM) (socket-domain AF_ROUTE))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.dnssd.service")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// A seatbeltProfile is written for macOS's sandbox-exec. It is built on Linux too, where it is tested.
type seatbeltProfile struct {
	text       strings.Builder
	parameters []string
}

// seatbeltArguments returns those of sandbox-exec that come before the program. A later rule overrides an earlier one.
func seatbeltArguments(p *plan, proxyPort uint16) []string {
	var s seatbeltProfile
	s.text.WriteString(seatbeltBase)
	s.grant(p, "")
	for _, hole := range sortedByDepth(p.Holes) {
		s.rule("deny file-read* file-write*", "subpath", hole)
		s.text.WriteString("(allow file-read-metadata)\n") // or nothing under it could be found
		s.grant(p, hole)
	}
	for _, folder := range p.aboveHoles() {
		s.rule("deny file-write-unlink", "literal", folder)
	}
	switch p.Network {
	case config.NetworkAny:
		s.text.WriteString(seatbeltInternet)
	case config.NetworkListed:
		for _, host := range append([]config.Host{{Port: proxyPort}}, p.Direct...) {
			fmt.Fprintf(&s.text, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", host.Port)
		}
	}
	return append(s.parameters, "-p", s.text.String(), "--")
}

// grant allows the paths that lie directly in a hole, or with "" those that lie in none.
func (s *seatbeltProfile) grant(p *plan, hole string) {
	for _, path := range p.Read {
		if enclosing(path, p.Holes) == hole {
			s.rule("allow file-read* file-map-executable", "subpath", path)
		}
	}
	for _, path := range p.Write {
		if enclosing(path, p.Holes) == hole {
			s.rule("allow file-read* file-map-executable file-write*", "subpath", path)
		}
	}
}

// rule passes the path as a parameter, so that nothing in it is read as part of the profile.
func (s *seatbeltProfile) rule(action, filter, path string) {
	name := fmt.Sprintf("P%d", len(s.parameters))
	s.parameters = append(s.parameters, "-D"+name+"="+path)
	fmt.Fprintf(&s.text, "(%s (%s (param %q)))\n", action, filter, name)
}

func sortedByDepth(paths []string) []string {
	return slices.SortedFunc(slices.Values(paths), func(a, b string) int { return len(a) - len(b) })
}

// proveSeatbelt checks that under the profile a granted file can be read, and a denied one cannot.
func proveSeatbelt(ctx context.Context, program string, arguments []string, p *plan) error {
	denied, err := os.CreateTemp(p.Private, "denied")
	if err != nil {
		return err
	}
	defer os.Remove(denied.Name())
	_ = denied.Close()

	const script = `cat /etc/hosts >/dev/null && ! cat "$0" 2>/dev/null && echo confined`
	arguments = append(slices.Clip(arguments), "/bin/sh", "-c", script, denied.Name())
	probe := exec.CommandContext(ctx, program, arguments...)
	probe.Dir, probe.Env = "/", []string{"PATH=/usr/bin:/bin"}
	if output, err := probe.CombinedOutput(); !strings.HasSuffix(string(output), "confined\n") {
		cause := fmt.Sprintf("a trial of sandbox-exec did not show that it denies a read (%v; it said %.200q)",
			err, output)
		return unenforceable(cause, "run patchbay outside any other sandbox")
	}
	return nil
}
