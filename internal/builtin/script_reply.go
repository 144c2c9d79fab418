package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"patchbay/internal/builtin/script"
	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// scriptReply tells the model how a script has ended. Bound applies to what the script returned and logged,
// and never to the account of its calls.
func scriptReply(ctx context.Context, result script.Result, bound func(wire.Object) wire.Object) call.Reply {
	var output []wire.Value
	if result.Err == nil {
		output = append(output, call.TextBlock(string(result.Value)).Value())
	}
	if result.Log != "" {
		output = append(output, call.TextBlock("\nIt logged:\n"+result.Log).Value())
	}
	bounded := bound(wire.Object{wire.Field("content", wire.Array(output...))})
	content := bounded.Get("content").Elements()

	var reply call.Reply
	switch {
	case result.Err != nil:
		reply = scriptFailure(ctx, result)
		content = append(reply.Result.Get("content").Elements(), content...)
	case slices.ContainsFunc(result.Calls, func(c script.Call) bool { return c.Unfinished }):
		notice := "\nThe script returned before all of its calls had ended, and the rest were cancelled.\n"
		content = append(content, call.TextBlock(notice+listCalls(result.Calls)).Value())
	}
	meta := append(reply.Result.Meta(), bounded.Meta()...).With("patchbay/calls", encodeCalls(result.Calls))
	reply.Result = reply.Result.With("content", wire.Array(content...)).WithMeta(meta)
	return reply
}

func scriptFailure(ctx context.Context, result script.Result) call.Reply {
	summary := fmt.Sprintf("The script %s.", strings.TrimSuffix(result.Err.Error(), "."))
	text := summary + "\n" + listCalls(result.Calls)
	reply := call.ToolError(text)
	if ctx.Err() != nil { // it was cut off, as any other call can be
		reply = call.Unanswered(call.ToolsCall, call.Unknown, text)
	}
	reply.Cause = summary
	if _, thrown := errors.AsType[*script.Thrown](result.Err); thrown {
		reply.Cause = "The script threw an error." // its text may quote a payload
	}
	return reply
}

var outcomeNotes = map[call.Outcome]string{
	call.Errored:      " (the tool reported a failure)",
	call.Denied:       " (it did not run)",
	call.NotDelivered: " (it did not run)",
	call.Unknown:      " (it may have run, so check before you repeat it)",
}

// listCalls numbers the calls in order. Neighbors with the same name and outcome share a line.
func listCalls(calls []script.Call) string {
	if len(calls) == 0 {
		return "It made no calls."
	}
	lines := []string{"Its calls, none of which is undone or sent again:"}
	for first := 0; first < len(calls); {
		c, next := calls[first], first+1
		for next < len(calls) && calls[next].Name == c.Name && calls[next].Outcome == c.Outcome {
			next++
		}
		numbers := strconv.Itoa(first + 1)
		if next > first+1 {
			numbers += "-" + strconv.Itoa(next)
		}
		lines = append(lines, fmt.Sprintf("%s. %s: %s%s", numbers, oneLine(c.Name), c.Outcome, outcomeNotes[c.Outcome]))
		first = next
	}
	return strings.Join(lines, "\n")
}

// oneLine keeps a name that a script made up from passing for further lines of a list.
func oneLine(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

func encodeCalls(calls []script.Call) wire.Value {
	var list []wire.Value
	for _, c := range calls {
		list = append(list, wire.Object{
			wire.Field("name", wire.String(c.Name)), wire.Field("outcome", wire.String(string(c.Outcome))),
		}.Value())
	}
	return wire.Array(list...)
}
