package status

import (
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/config"
	"patchbay/internal/downstream/sandbox/egress"
)

// StillRefused returns the refusals that the rules would repeat. An edit may have allowed the others.
func StillRefused(rules *config.Sandbox, refusals []egress.Refusal) (still []egress.Refusal) {
	if rules == nil || rules.Network != config.NetworkListed {
		return nil
	}
	for _, r := range refusals {
		allows := func(pattern config.Host) bool {
			return pattern.Matches(r.To) && (!r.Private || !pattern.IsWildcard())
		}
		if !slices.ContainsFunc(rules.Hosts, allows) {
			still = append(still, r)
		}
	}
	return still
}

// RefusalNote names refused hosts and gives the line that allows them. It completes a sentence about the server.
func RefusalNote(rules *config.Sandbox, refusals []egress.Refusal) string {
	var names []string
	wanted := slices.Clone(rules.Hosts)
	for _, r := range refusals {
		name := r.To.String()
		if r.Private {
			name += " (a private address, which no wildcard allows)"
		}
		names = append(names, name)
		wanted = append(wanted, r.To)
	}
	return fmt.Sprintf("was refused connections to %s; to allow them, give its sandbox this line: network: %s",
		strings.Join(names, ", "), config.HostList(wanted))
}

// RefusedHosts returns the hosts that the server has been refused, and would be again.
func (i Instance) RefusedHosts() (hosts []string) {
	for _, r := range StillRefused(i.Settings.Launch.Sandbox, i.Refusals) {
		hosts = append(hosts, r.To.String())
	}
	return hosts
}

// SandboxNote is RefusalNote for the instance, or "" if it has been refused nothing.
func (i Instance) SandboxNote() string {
	rules := i.Settings.Launch.Sandbox
	if refusals := StillRefused(rules, i.Refusals); len(refusals) > 0 {
		return RefusalNote(rules, refusals)
	}
	return ""
}

// Confined reports whether the server runs in a sandbox.
func (i Instance) Confined() bool { return i.Settings.Launch.Sandbox != nil }
