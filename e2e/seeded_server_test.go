package e2e

import (
	"fmt"

	"patchbay/internal/mcptest"
)

// shortWaits end the calls that a disturbance has stranded.
// If a busy machine makes them end others too, no rule breaks.
var shortWaits = object{"callTimeout": "2s", "readyWait": "2s", "maxBackoff": "100ms"}

// scenarioServer asks the questions that are planned for a call, and then answers it.
type scenarioServer struct {
	*mcptest.Server
	serverPlan
	scenario *scenario
	site     *mcptest.Site // nil for a child

	prefix       string
	stopped      bool
	removedEntry string            // its entry, while that is out of the config
	onAnswer     map[string]func() // by the id of a legacy question
}

func newScenarioServer(s *scenario, plan serverPlan) *scenarioServer {
	server := &scenarioServer{serverPlan: plan, scenario: s, prefix: plan.name, onAnswer: map[string]func(){}}
	settings := shortWaits.With(plan.settings).With(server.guardSetting()).With(plan.personalSettings())
	if isChild(plan.back) {
		server.Server = s.child(plan.name, plan.back.era, settings)
	} else {
		server.Server = mcptest.NewServer(s.t, plan.name, plan.back.era)
		server.site = s.remote(plan.name, plan.back.handler(server.Server), settings, object{"type": plan.back.transport})
	}
	server.AddTool(readTool, mcptest.Hold)
	server.AddTool(writeTool, mcptest.Hold)
	server.Refuse(server.chooseRefusal)
	server.Messages.OnAdd(server.receive)
	server.noteGuard()
	return server
}

func (server *scenarioServer) guardSetting() object {
	if server.guarded {
		return object{"confirm": []string{writeTool}}
	}
	return object{"confirm": []string{}}
}

func (server *scenarioServer) noteGuard() {
	f := fact{kind: factUnguarded, server: server.name, text: server.name + " may be unguarded from here on"}
	if server.guarded {
		f.kind, f.text = factGuarded, server.name+" is guarded from here on"
	}
	server.scenario.note(f)
}

// identify returns the planned call that a message belongs to, if any. Its round is the number of the question that
// it answers, which only a modern server's later rounds have.
func (server *scenarioServer) identify(m mcptest.Message) (c *callPlan, round int) {
	c = server.scenario.calls[m.Params.Get("arguments", "id").Text()]
	return c, m.Params.Get("inputResponses", "question", "content", "number").Int()
}

func (server *scenarioServer) chooseRefusal(m mcptest.Message) mcptest.Refusal {
	c, round := server.identify(m)
	if c == nil || c.refusal.Status == 0 || round != c.refusedRound {
		return mcptest.Refusal{}
	}
	event := refusedBeforeEvent
	if c.refusal.AfterRunning {
		event = refusedAfterEvent
	}
	server.scenario.note(fact{
		kind: factRefused, call: c, events: []string{event},
		text: fmt.Sprintf("%s gives round %d HTTP %d: %s", server.name, round, c.refusal.Status, event),
	})
	return c.refusal
}

// receive runs on the server's goroutine.
func (server *scenarioServer) receive(m *mcptest.Call) {
	s := server.scenario
	if m.Method == "" {
		s.reactions.Add(func() { server.takeAnswer(m.ID.Text()) })
		return
	}
	c, round := server.identify(m.Message)
	if c == nil {
		return
	}
	s.note(fact{
		kind: factRan, call: c, server: server.name, round: round, events: []string{ranAtEvent(server.back)},
		text: fmt.Sprintf("%s runs round %d", server.name, round),
	})
	server.noteKey(m, c)
	if !m.Refused {
		s.reactions.Add(func() { server.proceed(m, c, round) })
	}
}

// proceed asks the next question of a call, or answers the call when none is left.
func (server *scenarioServer) proceed(m *mcptest.Call, c *callPlan, asked int) {
	server.scenario.reach(c, whileRunning)
	if asked >= c.questions {
		m.Reply(mcptest.Text(resultOf(c)))
		return
	}
	question := object{"method": elicit, "params": object{
		"message":         fmt.Sprintf("question %d of %s", asked+1, c.id),
		"requestedSchema": object{"type": "object", "properties": object{"number": object{"type": "integer"}}},
	}}
	if server.back.era == legacy {
		id := fmt.Sprint("question-", len(server.onAnswer))
		server.onAnswer[id] = func() { server.proceed(m, c, asked+1) }
		m.Send(mcptest.Encode(question.With(object{"jsonrpc": "2.0", "id": id})))
		return
	}
	result := object{"resultType": "input_required", "inputRequests": object{"question": question}}
	if !c.stateless {
		result["requestState"] = fmt.Sprint(c.id, "/", asked+1)
	}
	m.Reply(result)
}

// takeAnswer goes on after any answer to a legacy question, an error too.
func (server *scenarioServer) takeAnswer(id string) {
	if proceed := server.onAnswer[id]; proceed != nil {
		proceed()
	}
}

// resultOf returns the text with which a server answers a call.
func resultOf(c *callPlan) string { return "the result of " + c.id }
