package config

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
