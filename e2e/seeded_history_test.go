package e2e

import (
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/mcptest"
)

// fact is something that a client or a server saw, or that the test did. None comes from patchbay's own records.
type fact struct {
	kind   factKind
	call   *callPlan // nil if it is about a server
	server string
	round  int             // of factRan
	reply  mcptest.Message // of factEnded
	text   string          // its line in a story
	events []string        // what it counts as, in the check that the test was not vacuous
}

type factKind int

const (
	factBegan         factKind = iota // a client sent the first round of the call
	factAsked                         // a client got a question about the call
	factApproved                      // a client agreed to let the server run the call
	factDeclined                      // a client did not agree
	factRan                           // the server received a round of the call
	factRefused                       // a server answered a round with an HTTP status
	factScriptStarted                 // the script that makes the call made its first call
	factEnded                         // the client got the call's last reply
	factGuarded                       // the server's guard is certain to be in effect
	factUnguarded                     // the server's guard may be off
	factKeyed                         // a round came with its caller's own key
	factMisdirected                   // a key or a question of the call was another person's
	factDisturbed                     // the test did something to a server or to the config
)

// The events that are counted, apart from disturbances and their moments.
const (
	succeededEvent     = "a call succeeded"
	notDeliveredEvent  = "a call was not_delivered"
	unknownEvent       = "a call was unknown"
	rateLimitEvent     = "a call was over its rateLimit"
	searchEvent        = "a call went through patchbay__call"
	approvedEvent      = "a confirmation was accepted"
	declinedEvent      = "a confirmation was declined"
	firstQuestionEvent = "a first question was asked"
	laterQuestionEvent = "a later question was asked"
	refusedBeforeEvent = "refused before it ran"
	refusedAfterEvent  = "refused after it ran"
)

func ranAtEvent(b back) string { return "a call ran at a server on " + b.String() }

func calledFromEvent(e entrance, era era) string {
	return fmt.Sprintf("a call came from a %s client on %s", era, e.name)
}

func replyEvents(c *callPlan, reply mcptest.Message) []string {
	switch {
	case reply.Text() == resultOf(c):
		return []string{succeededEvent}
	case deliveryVerdict(reply) == "unknown":
		return []string{unknownEvent}
	case deliveryVerdict(reply) != "not_delivered":
		return nil
	case strings.Contains(reply.Text(), "rateLimit"):
		return []string{notDeliveredEvent, rateLimitEvent}
	}
	return []string{notDeliveredEvent}
}

// history is the facts of one scenario, in the order in which they happened.
type history []fact

// about returns the facts of one kind about a call.
func (h history) about(c *callPlan, kind factKind) history {
	return slices.DeleteFunc(slices.Clone(h), func(f fact) bool { return f.call != c || f.kind != kind })
}

// lastReply returns the reply that ended a call, or an empty message.
func (h history) lastReply(c *callPlan) mcptest.Message {
	if ended := h.about(c, factEnded); len(ended) > 0 {
		return ended[0].reply
	}
	return mcptest.Message{}
}

// story tells what happened to a call, and to the servers from the end of the call before it.
func (h history) story(c *callPlan) string {
	first := slices.IndexFunc(h, func(f fact) bool { return f.call == c })
	for first > 0 && h[first-1].kind != factEnded {
		first--
	}
	last := len(h) - 1
	if len(h.about(c, factEnded)) > 0 {
		for h[last].call != c {
			last--
		}
	}
	lines := []string{"the story of " + c.id + ":"}
	for _, f := range h[first : last+1] {
		switch f.call {
		case c:
			lines = append(lines, "  "+f.text)
		case nil:
			lines = append(lines, "    * "+f.text)
		}
	}
	return strings.Join(lines, "\n")
}
