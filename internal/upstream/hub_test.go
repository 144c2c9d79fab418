package upstream_test

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"patchbay/internal/call"
	"patchbay/internal/upstream"
	"patchbay/internal/wire"
)

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`

// hugeSize is more than an HTTP/2 client takes in without reading.
const hugeSize = 8 << 20

var (
	huge     = call.Text(strings.Repeat("x", hugeSize))
	options  = upstream.Options{Log: hclog.NewNullLogger(), MaxMessageSize: 1 << 10}
	megabyte = call.Text(strings.Repeat("x", 1<<20))
)

// A countingHub has a tool "wait" that never answers, and the tools "big" and "huge" with large answers.
type countingHub struct {
	call.Hub
	calls, waiting, watching atomic.Int32
	notify                   func(string, wire.Object) // of the latest watcher
}

func (h *countingHub) Handle(ctx context.Context, c *call.Call) call.Reply {
	h.calls.Add(1)
	switch c.Params.Get("name").Text() {
	case "wait":
		h.waiting.Add(1)
		defer h.waiting.Add(-1)
		<-ctx.Done()
		return call.Unanswered(c.Method, call.Unknown, context.Cause(ctx).Error())
	case "big":
		return megabyte
	case "huge":
		return huge
	}
	return call.Result()
}

func (h *countingHub) Watch(_ *call.Caller, notify func(string, wire.Object)) call.Watcher {
	h.watching.Add(1)
	h.notify = notify
	return countedWatcher{hub: h}
}

type countedWatcher struct {
	call.Watcher
	hub *countingHub
}

func (w countedWatcher) Close() { w.hub.watching.Add(-1) }

func toolCall(id, name string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + name + `"}}`
}
