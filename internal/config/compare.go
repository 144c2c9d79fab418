package config

import (
	"reflect"
	"slices"

	"github.com/gobwas/glob"
)

// onlyAdds reports whether next differs from last only by more servers, profiles or restrictions.
// Every other difference counts as a loss, so a new setting is covered without being named here.
func onlyAdds(last, next *Config) bool {
	for _, server := range last.Servers {
		if kept := next.Server(server.Name); kept == nil || !keepsServer(*server, *kept) {
			return false
		}
	}
	for name, profile := range last.Profiles {
		if kept := next.Profiles[name]; kept == nil || !keepsProfile(*profile, *kept) {
			return false
		}
	}
	return reflect.DeepEqual(topLevel(*last), topLevel(*next))
}

// topLevel clears the servers, the profiles, and what is only derived from the file.
func topLevel(c Config) Config {
	c.Servers, c.Profiles = nil, nil
	c.Warnings, c.Variables, c.secrets = nil, nil, nil
	clear(c.Digest[:])
	return c
}

// keepsServer reports whether next is the same server as last, with at least its restrictions.
func keepsServer(last, next Server) bool {
	guarded := keepsFilter(last.Filter, next.Filter) && hasAll(next.Confirm, last.Confirm) && (next.Pin || !last.Pin)
	next.Filter, next.Confirm, next.Pin = last.Filter, last.Confirm, last.Pin
	next.deferred = last.deferred // it holds line numbers, and Launch shows any change that counts
	return guarded && reflect.DeepEqual(last, next)
}

func keepsProfile(last, next Profile) bool {
	guarded := keepsFilter(last.Filter, next.Filter)
	next.Filter = last.Filter
	return guarded && reflect.DeepEqual(last, next)
}

func keepsFilter(last, next Filter) bool {
	sameAllow := next.Allow != nil && hasAll(next.Allow, last.Allow) && hasAll(last.Allow, next.Allow)
	return hasAll(next.Block, last.Block) && (last.Allow == nil || sameAllow)
}

// hasAll reports whether each of the wanted patterns is among globs.
func hasAll(globs, wanted Globs) bool {
	return !slices.ContainsFunc(wanted, func(pattern *glob.Pattern) bool { return !globs.Has(pattern.String()) })
}

// clone returns a copy whose servers' settings can be changed without changing those of c.
func (c *Config) clone() *Config {
	clone := *c
	clone.Servers = nil
	for _, server := range c.Servers {
		clone.Servers = append(clone.Servers, new(*server))
	}
	return &clone
}
