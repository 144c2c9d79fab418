package e2e

import (
	"maps"
	"slices"
	"strings"

	"patchbay/internal/mcptest"
)

// deliveryRules hold for every call, however its steps and the disturbances were timed.
var deliveryRules = []struct {
	violation string
	brokenBy  func(*callPlan, history) bool
}{
	{"a round of a call ran twice", ranTwice},
	{"a call ran at two servers", ranAtTwoServers},
	{"a call ran, and the client was told that it had not", ranThoughReportedAsNotRun},
	{"a call ran, and the client got neither its result nor unknown", ranAndGotAnotherReply},
	{"a guarded call ran without approval", ranUnapproved},
	{"a call ran after it was declined", ranThoughDeclined},
	{"a script was started twice", scriptStartedTwice},
	{"a call ran with another person's key, or its question went to another person", wasMisdirected},
	{"a call was not answered", wasNotAnswered},
}

func ranTwice(c *callPlan, h history) bool {
	seen := map[int]bool{}
	for _, run := range h.about(c, factRan) {
		if seen[run.round] {
			return true
		}
		seen[run.round] = true
	}
	return false
}

func ranAtTwoServers(c *callPlan, h history) bool {
	runs := h.about(c, factRan)
	return slices.ContainsFunc(runs, func(run fact) bool { return run.server != runs[0].server })
}

func saysNotRun(reply mcptest.Message) bool {
	return deliveryVerdict(reply) == "not_delivered" || strings.Contains(reply.Text(), "was not run")
}

func ranThoughReportedAsNotRun(c *callPlan, h history) bool {
	return len(h.about(c, factRan)) > 0 && saysNotRun(h.lastReply(c))
}

// ranAndGotAnotherReply catches replies such as "unknown tool", from which a model also concludes that nothing ran.
func ranAndGotAnotherReply(c *callPlan, h history) bool {
	reply := h.lastReply(c)
	if len(h.about(c, factRan)) == 0 || saysNotRun(reply) || wasNotAnswered(c, h) {
		return false
	}
	return reply.Text() != resultOf(c) && deliveryVerdict(reply) != "unknown"
}

// ranUnapproved holds a call to a guard only if that was in effect at every moment at which patchbay could have sent
// it: from the client's last word on the call until it arrived. An approval counts for the server that it named.
func ranUnapproved(c *callPlan, h history) bool {
	if c.tool != writeTool {
		return false
	}
	guardedNow, guardedThroughout, approved := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range h {
		if f.call != nil && f.call != c {
			continue
		}
		switch f.kind {
		case factGuarded:
			guardedNow[f.server] = true
		case factUnguarded:
			delete(guardedNow, f.server)
			delete(guardedThroughout, f.server)
		case factBegan:
			guardedThroughout = maps.Clone(guardedNow)
		case factApproved:
			guardedThroughout = maps.Clone(guardedNow)
			approved[f.server] = true
		case factRan:
			return guardedThroughout[f.server] && !approved[f.server]
		}
	}
	return false
}

func ranThoughDeclined(c *callPlan, h history) bool {
	declined := slices.IndexFunc(h, func(f fact) bool { return f.call == c && f.kind == factDeclined })
	return declined >= 0 && len(h[declined:].about(c, factRan)) > 0
}

// wasNotAnswered also counts a failed HTTP request, which has neither a result nor an error.
func wasNotAnswered(c *callPlan, h history) bool {
	reply := h.lastReply(c)
	return len(h.about(c, factBegan)) > 0 && reply.Result == "" && reply.Error == ""
}
