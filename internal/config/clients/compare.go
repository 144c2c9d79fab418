package clients

import (
	"errors"
	"maps"
	"slices"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
)

// This file compares a server of a client with the servers that the config has already.

// bypasses returns the names of the config's servers through which a client could get round its own limits on a
// server: they start or reach that same server, and allow more than the client does.
func (c *Config) bypasses(server *conversion) (names []string) {
	const trialName = "(imported)"
	trial := *c
	if trial.Add(trialName, server.server.With("disabled", nil)) != nil {
		return nil
	}
	want := trial.parsed.Server(trialName)
	if want == nil {
		return nil
	}
	for _, have := range c.parsed.Servers {
		if !launchesSame(have.Launch, want.Launch) {
			continue
		}
		if server.guarded || server.off || showsMore(have.Filter, want.Filter) {
			names = append(names, have.Name)
		}
	}
	return names
}

// checkCovers returns an error if the server of that name cannot stand in for wanted. Settings
// that a user may have tuned since an import, such as timeouts, do not count.
func (c *Config) checkCovers(name string, wanted *edit.Node) error {
	if c.entry(name).Equal(wanted) {
		return nil
	}
	// Added to a copy of the config, the wanted server gets the same defaults and variables as the real one.
	trial, trialName := *c, name+" (imported)"
	if err := trial.Add(trialName, wanted); err != nil {
		return err
	}
	have, want := trial.parsed.Server(name), trial.parsed.Server(trialName)
	if have == nil || want == nil {
		return errors.New("name clash: the config has a server of this name, and one of the two is turned off")
	}
	switch {
	case !launchCovers(have.Launch, want.Launch):
		return errors.New("name clash: the config has a different server of this name")
	case showsMore(have.Filter, want.Filter):
		return errors.New("name clash: the config has this server, but shows tools that are hidden here")
	}
	return nil
}

func launchesSame(a, b config.Launch) bool {
	sameProcess := a.Command == b.Command && slices.Equal(a.Args, b.Args) && a.Dir == b.Dir && maps.Equal(a.Env, b.Env)
	return sameProcess && a.EnvFile == b.EnvFile && a.URL == b.URL && maps.Equal(a.Headers, b.Headers)
}

// launchCovers reports whether have starts the same server as want, with at least the same variables.
func launchCovers(have, want config.Launch) bool {
	return launchesSame(have, want) && (have.InheritAll || subset(want.Inherit, have.Inherit))
}

// showsMore reports whether have might show a tool that want hides.
func showsMore(have, want config.Filter) bool {
	if !subset(patterns(want.Block), patterns(have.Block)) {
		return true
	}
	return want.Allow != nil && (have.Allow == nil || !subset(patterns(have.Allow), patterns(want.Allow)))
}

// patterns returns the text of each glob.
func patterns(globs config.Globs) []string { return globs.Unmatched(nil) }

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(s string) bool { return !slices.Contains(whole, s) })
}
