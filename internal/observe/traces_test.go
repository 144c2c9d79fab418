package observe

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"patchbay/internal/call"
	"patchbay/internal/observe/history"
)

func TestTheStatusOfASpanHoldsNoSecret(t *testing.T) {
	s, recorder := newStream(t), tracetest.NewSpanRecorder()
	s.redactor.Add("hunter2-hunter2")
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	s.traces = &traces{provider: provider, tracer: provider.Tracer(""), exporter: new(exporter), redactor: s.redactor}

	// A client that fails to ask for a confirmation may quote the question, and so the arguments.
	reply := call.ToolError("It was not run.")
	reply.Outcome, reply.Cause = call.Denied, "The client could not show: hunter2-hunter2."
	ctx, _, round := s.BeginRound(t.Context(), &call.Call{Method: call.ToolsCall, Caller: new(call.Caller)})
	round.End(ctx, Ending{Server: "a", Name: "deploy", Reply: reply}, new(history.Trail))

	spans := recorder.Ended()
	require.Len(t, spans, 1)
	assert.Equal(t, "The client could not show: [redacted].", spans[0].Status().Description)
}
