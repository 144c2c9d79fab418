package e2e

import (
	"fmt"
	"slices"
	"time"

	"patchbay/internal/mcptest"
)

// entrance is a way for the clients of a scenario to reach patchbay.
type entrance struct {
	name       string
	oneClient  bool
	identities bool // each client is another person
	// start starts patchbay, and returns a function that opens a client.
	start func(*rig) func(era) *mcptest.Client
}

var entrances = []entrance{
	{name: "stdio", oneClient: true, start: func(r *rig) func(era) *mcptest.Client {
		return func(era era) *mcptest.Client { return r.connect(era, answersAnything) }
	}},
	{name: "http", start: func(r *rig) func(era) *mcptest.Client {
		url := r.listen()
		return func(era era) *mcptest.Client { return r.dial(url, era, answersAnything) }
	}},
	{name: "http with tokens", identities: true, start: listenForPeople},
}

// markerServer gets a new prefix with each save of the config, so its tools show which save is in effect.
const markerServer = "marker"

// scenario plays a plan. The peers' goroutines only add to facts and reactions. All else is done on the test's.
type scenario struct {
	*rig
	plan  scenarioPlan
	calls map[string]*callPlan // by id; never changes

	facts     mcptest.Log[fact]
	reactions mcptest.Log[func()] // to the messages that the peers received
	reacted   int

	clients    []*scenarioClient
	peers      []*scenarioServer
	unanswered int // calls of the current wave
	disturbed  map[callMoment]bool
	saves      int
	keyChanges [len(scenarioPeople)]int
}

type callMoment struct {
	call   *callPlan
	moment moment
}

// newScenario sets up the servers and the config. It does not start patchbay.
func newScenario(r *rig, plan scenarioPlan) *scenario {
	s := &scenario{rig: r, plan: plan, calls: map[string]*callPlan{}, disturbed: map[callMoment]bool{}}
	for _, c := range plan.calls() {
		s.calls[c.id] = c
	}
	r.server(markerServer, back{"http", modern})
	s.allowScripts()
	s.admitPeople()
	for _, server := range plan.servers {
		s.peers = append(s.peers, newScenarioServer(s, server))
	}
	r.save()
	return s
}

func (s *scenario) play() {
	openClient := s.plan.entrance.start(s.rig)
	for _, era := range s.plan.clients {
		s.clients = append(s.clients, newScenarioClient(s, era, openClient(era)))
	}
	for _, wave := range s.plan.waves {
		if !s.playWave(wave) {
			return
		}
		s.restoreServers()
	}
}

// playWave reports whether every call was answered.
func (s *scenario) playWave(wave []*callPlan) bool {
	s.unanswered = len(wave)
	for _, c := range wave {
		s.reach(c, beforeSending)
		s.clients[c.client].begin(c)
		s.reach(c, afterSending)
	}
	// Only the time spent waiting for patchbay counts, and not that of the disturbances.
	for patience := mcptest.Patience; s.unanswered > 0; s.reacted++ {
		began := time.Now()
		react, ok := s.reactions.At(s.reacted, began.Add(patience))
		if !ok {
			return false
		}
		patience -= time.Since(began)
		react()
	}
	return true
}

// reach applies the disturbance that is planned for a moment of a call, the first time that the moment comes.
func (s *scenario) reach(c *callPlan, m moment) {
	d, planned := c.disturbances[m]
	server := s.peers[c.server]
	if !planned || s.disturbed[callMoment{c, m}] || server.removedEntry != "" {
		return
	}
	s.disturbed[callMoment{c, m}] = true
	s.note(fact{
		kind: factDisturbed, text: fmt.Sprintf("%s: %s (for %s, %s)", server.name, d.name, c.id, m),
		events: []string{d.name, string(m)},
	})
	d.apply(s, server)
}

// restoreServers brings back the servers that a wave has removed or stopped.
func (s *scenario) restoreServers() {
	for _, server := range s.peers {
		if server.removedEntry != "" {
			s.note(fact{kind: factDisturbed, text: server.name + ": add it again"})
			s.servers = append(s.servers, server.removedEntry)
			server.removedEntry = ""
			s.reload()
		}
		if server.stopped {
			s.note(fact{kind: factDisturbed, text: server.name + ": start"})
			s.control("start", server)
			server.stopped = false
		}
	}
}

// reload saves the config and waits until it is in effect.
func (s *scenario) reload() {
	s.saves++
	prefix := fmt.Sprint(markerServer, s.saves)
	s.set(markerServer, object{"prefix": prefix})
	s.save()
	keepDoing(s.t, func() bool { return slices.Contains(toolNames(s.clients[0].Client), prefix+"__echo") })
}

// control runs a command on a server. It may fail, since other disturbances can have left the server in any state.
func (s *scenario) control(command string, server *scenarioServer) {
	if output, status := s.run(command, server.name); status != 0 {
		s.note(fact{kind: factDisturbed, text: fmt.Sprintf("%s: %s failed: %.200q", server.name, command, output)})
	}
}

func (s *scenario) note(f fact) { s.facts.Add(f) }
