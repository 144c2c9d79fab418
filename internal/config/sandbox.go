package config

import (
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"patchbay/internal/state"
)

// Sandbox is what a confined server may reach, beyond the system's folders, its runtime and its private folders.
type Sandbox struct {
	Read, Write []string // absolute paths
	Network     Network
	Hosts       []Host // for NetworkListed
}

// Network is how much of the network a confined server has.
type Network string

// The kinds of network.
const (
	NetworkAny    Network = "any"
	NetworkNone   Network = "none"
	NetworkListed Network = "listed"
)

// String returns the rules as they would be written in a config.
func (s *Sandbox) String() string {
	network := string(s.Network)
	if s.Network == NetworkListed {
		network = HostList(s.Hosts)
	}
	return fmt.Sprintf("{read: %s, write: %s, network: %s}", quotedList(s.Read), quotedList(s.Write), network)
}

// HostList returns hosts as they would be written in a config.
func HostList(hosts []Host) string {
	var texts []string
	for _, host := range hosts {
		texts = append(texts, host.String())
	}
	return quotedList(texts)
}

func quotedList(texts []string) string {
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, fmt.Sprintf("%q", text))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// A sandboxDraft is the key sandbox, before variables are expanded.
type sandboxDraft struct {
	on                 bool
	node               *yaml.Node // the value that set on, which may be that of the defaults
	readable, writable []template
	network            Network
	hosts              []template
}

var networks = enum[Network]{{"any all true yes on", NetworkAny}, {"none false no off", NetworkNone}}

func (s *sandboxDraft) keys() section {
	return section{
		named("read", texts(&s.readable)),
		named("write", texts(&s.writable)),
		named("network", valueFunc(s.readNetwork)),
	}
}

// read takes true, false, or rules to lay over those of the defaults.
func (s *sandboxDraft) read(p *parser, n *yaml.Node) (err error) {
	switch {
	case isVSCodeSandbox(p, n):
		p.warnf(n.Line,
			"this sandbox is in VS Code's form, which patchbay ignores; its own has read, write and network")
	case n.Kind == yaml.ScalarNode && n.Value != "" && isNull(n): // which leaves the default
	case n.Kind == yaml.ScalarNode && n.Value != "":
		s.node = n
		if s.on, err = booleans.parse(strings.TrimSpace(n.Value)); err != nil {
			return errors.New("must be true, false, or a mapping with read, write and network")
		}
	default: // also a key whose rules are all commented out
		s.on, s.node = true, n
		return strict{s.keys()}.read(p, n)
	}
	return nil
}

// isVSCodeSandbox reports whether a mapping has only filesystem and network, with a mapping for the latter.
func isVSCodeSandbox(p *parser, n *yaml.Node) bool {
	entries, _ := p.entries(n)
	for _, e := range entries {
		if e.name != "filesystem" && (e.name != "network" || unalias(e.value).Kind != yaml.MappingNode) {
			return false
		}
	}
	return len(entries) > 0
}

func (s *sandboxDraft) readNetwork(_ *parser, n *yaml.Node) (err error) {
	if isNull(n) {
		return errors.New("is ambiguous without a value; write none, any or a list of hosts")
	}
	if network, err := networks.parse(n.Value); err == nil {
		s.network, s.hosts = network, nil
		return nil
	}
	if s.hosts, err = items(n); err != nil {
		return fmt.Errorf("%w, or none or any", err)
	}
	if n.Kind == yaml.ScalarNode && !strings.ContainsAny(n.Value, ".:$") && n.Value != "localhost" {
		return errors.New("must be none, any or a list of hosts")
	}
	s.network = NetworkListed
	if len(s.hosts) == 0 {
		s.network = NetworkNone
	}
	return nil
}

// resolve returns nil for a server that is not confined.
func (s *sandboxDraft) resolve(p *parser, x *expander) *Sandbox {
	if !s.on {
		return nil
	}
	mode, file := x.references, x.envFile
	defer func() { x.references, x.envFile = mode, file }()
	x.references = refuseReferences // the rules are shown in messages, so they can hold no secret
	x.envFile = envFile{}           // the server may be able to write that file, and must not choose its own rules

	rules := &Sandbox{Read: locateAll(p, x, s.readable), Write: locateAll(p, x, s.writable), Network: s.network}
	if rules.Network == "" {
		rules.Network = NetworkAny // npx and uvx must download their server
	}
	for _, t := range s.hosts {
		text, complete := x.expand(t.text)
		switch host, err := ParseHost(strings.TrimSpace(text)); {
		case err == nil && (host.Name == "none" || host.Name == "any"):
			p.failf(t.line, "network: write %s without a list, or it is taken for a host's name", host.Name)
		case err == nil:
			rules.Hosts = append(rules.Hosts, host)
		case text == t.text && complete:
			p.failf(t.line, "network: %q %v", text, err)
		case complete:
			x.failf("%q in its sandbox's network, with its variables expanded, %v", t.text, err)
		}
	}
	return rules
}

func locateAll(p *parser, x *expander, paths []template) (located []string) {
	for _, path := range paths {
		written := strings.TrimSpace(path.text)
		expanded := x.locate(written)
		switch {
		case written == "":
			p.failf(path.line, "sandbox: a path is empty")
		case expanded == "":
			x.failf("%q in its sandbox is an empty path, with its variables expanded", written)
		}
		located = append(located, expanded)
	}
	return located
}

// checkLinks refuses a file that patchbay would read for a confined server by way of a link that the server
// may have made. It could otherwise have any file handed to it at its next start.
func (x *expander) checkLinks(path string) error {
	if x.sandbox == nil {
		return nil
	}
	trail, _ := state.Follow(path) // reading reports a path that leads nowhere
	configDir, _ := state.Follow(x.dir)
	for _, folder := range x.sandbox.Write {
		grant, err := state.Follow(folder)
		if err != nil {
			continue // and the server does not start
		}
		for _, link := range trail.Links {
			// The server cannot write to the config's folder, even if that lies within a writable one.
			protected := state.IsWithin(link, configDir.Real) && state.IsWithin(configDir.Real, grant.Real)
			if state.IsWithin(link, grant.Real) && !protected {
				return fmt.Errorf("its sandbox lets it replace the link %s, and so choose any file; "+
					"name the real file, if that is what you mean", link)
			}
		}
	}
	return nil
}
