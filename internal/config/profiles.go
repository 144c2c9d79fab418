package config

import (
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"patchbay/internal/config/suggest"
)

// Profile is a narrower view of the servers.
type Profile struct {
	Servers []string // nil for all
	Filter  Filter   // over the names that clients see
}

// Has reports whether a server is among the profile's. A nil Profile has all.
func (p *Profile) Has(server string) bool {
	return p == nil || p.Servers == nil || slices.Contains(p.Servers, server)
}

// Profile returns the named profile: nil for no name, and one with no servers
// for a name that a reload has removed, so that its clients do not get everything.
func (c *Config) Profile(name string) *Profile {
	if profile := c.Profiles[name]; profile != nil || name == "" {
		return profile
	}
	return &Profile{Servers: []string{}}
}

// UnknownProfile returns the message for a name that is no profile, or "".
func (c *Config) UnknownProfile(name string) string {
	if name == "" || c.Profiles[name] != nil {
		return ""
	}
	return suggest.Unknown("profile", name, slices.Sorted(maps.Keys(c.Profiles)))
}

type profileDraft struct {
	Profile
	servers []template
}

func (d *profileDraft) keys() section {
	return section{
		named("servers", valueFunc(d.readServers)),
		named("allow", allowed(&d.Filter.Allow)),
		named("block", additive{globs(&d.Filter.Block)}),
	}
}

func (d *profileDraft) readServers(_ *parser, n *yaml.Node) (err error) {
	d.Servers = []string{}
	d.servers, err = items(n)
	return err
}

func (f *fileDraft) addProfiles(p *parser, n *yaml.Node) error {
	entries, err := p.entries(n)
	for _, e := range entries {
		d := new(profileDraft)
		if !profileName().MatchString(e.name) {
			p.failf(e.line, "the name of a profile is part of a URL, so it takes only letters, digits, - and _")
		}
		p.read("profile "+quoteKey(e.name), e.value, strict{d.keys()})
		f.profiles = append(f.profiles, d)
		f.Profiles[e.name] = &d.Profile
	}
	return err
}

// checkProfiles runs once all servers are known, disabled ones included.
func (p *parser) checkProfiles(f *fileDraft) {
	var known []string
	for _, e := range f.entries {
		known = append(known, e.name)
	}
	for _, d := range f.profiles {
		for _, server := range d.servers {
			d.Servers = append(d.Servers, server.text)
			if !slices.Contains(known, server.text) {
				p.failf(server.line, "%s", suggest.Unknown("server", server.text, known))
			}
		}
	}
}
