package config

import (
	"errors"
	"slices"
	"time"

	"gopkg.in/yaml.v3"
)

const minScriptMemory = 1 << 20 // room for the engine's own objects

// Scripts holds the limits of one script.
type Scripts struct {
	Timeout  time.Duration
	Memory   int
	MaxCalls int
}

func defaultScripts() *Scripts {
	return &Scripts{Timeout: time.Minute, Memory: 128 << 20, MaxCalls: 100}
}

func (s *Scripts) keys() section {
	return section{
		named("timeout", scalar(&s.Timeout, parseScriptTimeout)),
		named("memory", scalar(&s.Memory, atLeast(minScriptMemory, parseSize))),
		named("maxCalls", scalar(&s.MaxCalls, atLeast(1, parseInt))),
	}
}

func parseScriptTimeout(s string) (time.Duration, error) {
	timeout, err := parseDuration(s)
	if err == nil && timeout == 0 {
		err = errors.New("cannot be off, since nothing else stops an endless loop")
	}
	return timeout, err
}

// scripts reads true, false or a mapping of limits. Other programs keep commands and paths under this name,
// so anything else loads, and leaves scripts off.
func scripts(to **Scripts) valueFunc {
	const advice = "to turn them on, write true, or a mapping of timeout, memory and maxCalls"
	return func(p *parser, n *yaml.Node) error {
		limits := defaultScripts()
		if on, err := booleans.parse(n.Value); err == nil || isNull(n) {
			if on {
				*to = limits
			}
			return nil
		}
		entries, _ := p.entries(n) // what is no mapping has none
		if len(entries) == 0 {
			p.warnf(n.Line, "scripts stay off, since this value may be another program's; %s", advice)
			return nil
		}
		for _, e := range entries {
			known := slices.ContainsFunc(limits.keys(), func(k key) bool { return slices.Contains(k.names, e.name) })
			if !known {
				p.warnf(e.line, "scripts stay off, since the key %s may be another program's; %s",
					quoteKey(e.name), advice)
				return nil
			}
		}
		*to = limits
		return limits.keys().read(p, n)
	}
}
