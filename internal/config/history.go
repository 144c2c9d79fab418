package config

import "gopkg.in/yaml.v3"

// History is where the latest calls are kept.
type History string

// The places. HistoryUnset is HistoryMemory, but without the payloads of clients that authenticate.
const (
	HistoryUnset  History = ""
	HistoryMemory History = "memory"
	HistoryDisk   History = "disk"
	HistoryOff    History = "off"
)

var histories = enum[History]{
	{"memory true yes on", HistoryMemory}, {"disk file", HistoryDisk}, {"off false no none", HistoryOff},
}

// history ignores a number, which is another program's setting.
// An unknown word is an error, since it may be a misspelt off.
func history(to *History) valueFunc {
	return func(p *parser, n *yaml.Node) error {
		if _, err := parseInt(n.Value); err == nil {
			p.warnf(n.Line, "history is memory, disk or off; a number is another program's setting, and is ignored")
			return nil
		}
		return scalar(to, histories.parse)(p, n)
	}
}
