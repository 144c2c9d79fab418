package e2e

import (
	"fmt"
	"regexp"

	"patchbay/internal/mcptest"
)

// scenarioClient makes calls, and answers every question that it gets.
type scenarioClient struct {
	*mcptest.Client
	era      era
	scenario *scenario
	requests map[raw]openRequest // by id
}

type openRequest struct {
	call   *callPlan
	params object // of its first round
}

func newScenarioClient(s *scenario, era era, c *mcptest.Client) *scenarioClient {
	client := &scenarioClient{Client: c, era: era, scenario: s, requests: map[raw]openRequest{}}
	c.Messages.OnAdd(func(m mcptest.Message) {
		s.reactions.Add(func() { client.react(m) })
	})
	return client
}

func (client *scenarioClient) begin(c *callPlan) {
	s := client.scenario
	server := s.peers[c.server]
	name := server.prefix + "__" + c.tool
	params := object{"name": name, "arguments": object{"id": c.id}}
	events := []string{calledFromEvent(s.plan.entrance, client.era)}
	if c.throughScript {
		params = scriptFor(c, name)
		events = append(events, scriptEvent)
	} else if c.throughSearch {
		params = object{"name": "patchbay__call", "arguments": params}
		events = append(events, searchEvent)
	}
	s.note(fact{
		kind: factBegan, call: c, events: events,
		text: fmt.Sprintf("the %s client calls %s's tool: %s", client.era, server.name, mcptest.Encode(params)),
	})
	client.requests[client.Start("tools/call", params).ID] = openRequest{c, params}
}

func (client *scenarioClient) react(m mcptest.Message) {
	if m.Method == elicit {
		client.answer([]raw{m.Params}, func(answers []object) {
			client.Send(mcptest.Encode(object{"jsonrpc": "2.0", "id": m.ID, "result": answers[0]}))
		})
		return
	}
	request, isOpen := client.requests[m.ID]
	if m.Method != "" || !isOpen {
		return
	}
	delete(client.requests, m.ID)
	if m.Result.Get("resultType").Text() == "input_required" {
		client.sendNextRound(request, m.Result)
		return
	}
	if request.call.throughScript {
		m = asDirectReply(m)
	}
	client.scenario.note(fact{
		kind: factEnded, call: request.call, reply: m, events: replyEvents(request.call, m),
		text: fmt.Sprintf("the client gets %.600s", m.Raw),
	})
	client.scenario.unanswered--
}

// sendNextRound repeats a modern request with the answers that its result asks for.
func (client *scenarioClient) sendNextRound(request openRequest, result raw) {
	var keys []string
	var questions []raw
	for key, question := range result.Get("inputRequests").Members() {
		keys = append(keys, key)
		questions = append(questions, question.Get("params"))
	}
	client.answer(questions, func(answers []object) {
		responses := object{}
		for i, key := range keys {
			responses[key] = answers[i]
		}
		params := request.params.With(object{"inputResponses": responses})
		if state := result.Get("requestState"); state != "" {
			params["requestState"] = state
		}
		client.requests[client.Start("tools/call", params).ID] = request
	})
}

// The two kinds of question. Each names its call, since a legacy server's question may come with another of its calls.
var (
	confirmationText = regexp.MustCompile(`(?s)^Let server "(\w+)".*"(call-\d+)"`)
	questionText     = regexp.MustCompile(`^question (\d+) of (call-\d+)$`)
)

// answer passes to send an answer for each question, and applies the disturbances that are planned around that.
func (client *scenarioClient) answer(questions []raw, send func(answers []object)) {
	s := client.scenario
	var answers []object
	var answered []*callPlan
	for _, question := range questions {
		text := question.Get("message").Text()
		if match := confirmationText.FindStringSubmatch(text); match != nil {
			answers = append(answers, client.confirm(s.calls[match[2]], match[1]))
			continue
		}
		match := questionText.FindStringSubmatch(text)
		if match == nil {
			s.t.Fatalf("a question that nobody asked: %s", question)
		}
		c := s.calls[match[2]]
		answers = append(answers, client.answerServer(c, match[1]))
		answered = append(answered, c)
	}
	send(answers)
	for _, c := range answered {
		s.reach(c, afterAnswering)
	}
}

func (client *scenarioClient) confirm(c *callPlan, server string) object {
	s := client.scenario
	client.noteAsked(c)
	s.note(fact{kind: factAsked, call: c, text: "the client is asked to confirm it for " + server})
	s.reach(c, whileConfirming)
	if c.declines {
		s.note(fact{kind: factDeclined, call: c, text: "the client declines", events: []string{declinedEvent}})
		return object{"action": "decline"}
	}
	s.note(fact{kind: factApproved, call: c, server: server, text: "the client approves", events: []string{approvedEvent}})
	return object{"action": "accept", "content": object{}}
}

func (client *scenarioClient) answerServer(c *callPlan, number string) object {
	s := client.scenario
	event := laterQuestionEvent
	if number == "1" {
		event = firstQuestionEvent
	}
	client.noteAsked(c)
	s.note(fact{kind: factAsked, call: c, text: "the client is asked question " + number, events: []string{event}})
	s.reach(c, whileAsking)
	return object{"action": "accept", "content": object{"number": raw(number)}}
}
