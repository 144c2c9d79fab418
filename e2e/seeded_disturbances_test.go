package e2e

import (
	"fmt"
	"os"
	"slices"
)

// disturbance is something that happens to a server, or to its config, while calls are under way.
type disturbance struct {
	name            string
	weight          int // how likely it is, among those that fit the server
	fits            func(back) bool
	apply           func(*scenario, *scenarioServer)
	endsSessions    bool
	needsIdentities bool // it fits only a personal server
}

var disturbances = []disturbance{
	{name: "change an unrelated key", weight: 1, fits: anyBack, apply: changeUnrelatedKey},
	{name: "change its launch", weight: 1, fits: anyBack, apply: changeLaunch},
	{name: "change its guard", weight: 1, fits: anyBack, apply: changeGuard},
	{name: "swap its prefix with another server's", weight: 1, fits: anyBack, apply: swapPrefixes},
	{name: "remove it", weight: 1, fits: anyBack, apply: removeServer},
	{name: "stop", weight: 1, fits: anyBack, apply: stopServer},
	{name: "restart", weight: 1, fits: anyBack, apply: restartServer},
	{name: "kill it", weight: 3, fits: isChild, apply: killServer},
	{name: "change a person's key", weight: 5, fits: anyBack, apply: changePersonsKey, needsIdentities: true},
	{name: "cut its connections", weight: 1, fits: isRemote, apply: cutConnections},
	{name: "expire sessions (404)", weight: 3, fits: hasSessions, apply: expireWith(404), endsSessions: true},
	{name: "expire sessions (400)", weight: 3, fits: hasSessions, apply: expireWith(400), endsSessions: true},
}

func anyBack(back) bool       { return true }
func isChild(b back) bool     { return b.transport == "stdio" }
func isRemote(b back) bool    { return !isChild(b) }
func takesPosts(b back) bool  { return b.transport == "http" || b.transport == "sse" }
func hasSessions(b back) bool { return takesPosts(b) && b.era == legacy }

func changeUnrelatedKey(s *scenario, _ *scenarioServer) {
	s.settings["startupWait"] = fmt.Sprintf("%ds", 31+s.saves)
	s.reload()
}

func changeLaunch(s *scenario, server *scenarioServer) {
	key := "headers"
	if isChild(server.back) {
		key = "env"
	}
	s.set(server.name, object{key: server.ownKey().With(object{"Launch": fmt.Sprint(s.saves)})})
	s.reload()
}

// changeGuard turns the guard on or off. While the reload is under way, the record says that it is off.
func changeGuard(s *scenario, server *scenarioServer) {
	server.guarded = !server.guarded
	if !server.guarded {
		server.noteGuard()
	}
	s.set(server.name, server.guardSetting())
	s.reload()
	if server.guarded {
		server.noteGuard()
	}
}

func swapPrefixes(s *scenario, server *scenarioServer) {
	at := slices.Index(s.peers, server)
	for _, other := range slices.Concat(s.peers[at+1:], s.peers[:at]) {
		if other.removedEntry != "" {
			continue
		}
		server.prefix, other.prefix = other.prefix, server.prefix
		s.set(server.name, object{"prefix": server.prefix})
		s.set(other.name, object{"prefix": other.prefix})
		s.reload()
		return
	}
}

func removeServer(s *scenario, server *scenarioServer) {
	server.removedEntry = s.servers[s.indexOf(server.name)]
	s.remove(server.name)
	s.reload()
}

func stopServer(s *scenario, server *scenarioServer) {
	server.stopped = true
	s.control("stop", server)
}

func restartServer(s *scenario, server *scenarioServer) { s.control("restart", server) }

func killServer(_ *scenario, server *scenarioServer) {
	for _, process := range server.Processes.All() {
		process.Signal(os.Kill)
	}
}

func cutConnections(_ *scenario, server *scenarioServer) { server.site.Cut() }

func expireWith(status int) func(*scenario, *scenarioServer) {
	return func(_ *scenario, server *scenarioServer) { server.ExpireSessions(status) }
}
