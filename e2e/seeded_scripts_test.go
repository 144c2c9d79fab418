package e2e

import (
	"fmt"
	"strings"

	"patchbay/internal/mcptest"
)

// A scripted call is the second call of a script. The first goes to startServer, which nothing disturbs,
// and so counts how often the script was started.
const startServer = "starts"

const scriptEvent = "a call went through patchbay__script"

func (s *scenario) allowScripts() {
	s.settings["scripts"] = true
	s.server(startServer, back{"http", modern}, inReach).Messages.OnAdd(func(m *mcptest.Call) {
		if c := s.calls[m.Params.Get("arguments", "id").Text()]; c != nil {
			s.note(fact{kind: factScriptStarted, call: c, text: "its script starts"})
		}
	})
}

func scriptFor(c *callPlan, tool string) object {
	code := fmt.Sprintf(`const id = %q; await tools.call("%s__echo", {id}); return tools.call(%q, {id})`,
		c.id, startServer, tool)
	return object{"name": scriptTool, "arguments": object{"code": code}}
}

// asDirectReply restates what a script's reply says of the scripted call, so that the same rules judge it.
func asDirectReply(reply mcptest.Message) mcptest.Message {
	calls := innerCalls(reply)
	if len(calls) == 0 {
		return reply
	}
	outcome := "not_delivered" // if the script did not get so far
	if len(calls) > 1 {
		_, outcome, _ = strings.Cut(calls[1], " ")
	}
	result := mcptest.Text(reply.Text())
	switch outcome {
	case "ok":
		result = mcptest.Text(raw(reply.Text()).Text())
	case "denied":
		result = mcptest.Text("It was not run. " + reply.Text())
	case "not_delivered", "unknown":
		result["_meta"] = object{"patchbay/delivery": outcome}
	}
	reply.Result = mcptest.Encode(result)
	return reply
}

func scriptStartedTwice(c *callPlan, h history) bool { return len(h.about(c, factScriptStarted)) > 1 }
