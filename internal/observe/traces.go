package observe

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"patchbay/internal/call"
	"patchbay/internal/observe/redact"
	"patchbay/internal/version"
	"patchbay/internal/wire"
)

// exportWait is how long the last spans have to reach a collector that has been taking them.
const exportWait = 300 * time.Millisecond

// traces makes spans of events. It sets none of OpenTelemetry's globals, which belong to an embedder.
type traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	exporter *exporter
	redactor *redact.Redactor
}

func tracingIsOn() bool {
	setting := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_" + name))) }
	if setting("SDK_DISABLED") == "true" {
		return false
	}
	if exporters := setting("TRACES_EXPORTER"); exporters != "" {
		return strings.Contains(exporters, "otlp")
	}
	return setting("EXPORTER_OTLP_ENDPOINT")+setting("EXPORTER_OTLP_TRACES_ENDPOINT") != ""
}

// newTraces returns nil when tracing is off.
func newTraces(log hclog.Logger, redactor *redact.Redactor) *traces {
	if !tracingIsOn() {
		return nil
	}
	ctx := context.Background()
	otlp, err := otlptracehttp.New(ctx)
	if err != nil {
		log.Warn("tracing is off", "error", err)
		return nil
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(
			attribute.String("service.name", "patchbay"),
			attribute.String("service.version", version.String()),
		),
		resource.WithFromEnv())
	if err != nil {
		log.Warn("a part of OTEL_RESOURCE_ATTRIBUTES is left out", "error", err)
	}
	t := &traces{exporter: &exporter{SpanExporter: otlp, log: log}, redactor: redactor}
	t.provider = sdk.NewTracerProvider(sdk.WithBatcher(t.exporter), sdk.WithResource(service))
	t.tracer = t.provider.Tracer("patchbay")
	return t
}

// begin opens a call's span as a child of the client's span. It returns a copy of the call whose _meta names the
// new span, so that the server's span becomes a child of it.
func (t *traces) begin(ctx context.Context, c *call.Call) (context.Context, *call.Call) {
	meta, w3c := c.Params.Meta(), propagation.TraceContext{}
	in, out := propagation.MapCarrier{}, propagation.MapCarrier{}
	for _, key := range w3c.Fields() {
		in[key] = meta.Get(key).Text()
	}
	ctx, _ = t.tracer.Start(w3c.Extract(ctx, in), c.Method, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(
			attribute.String("mcp.method.name", c.Method),
			attribute.String("mcp.protocol.version", c.Caller.Version),
		))
	w3c.Inject(ctx, out)
	meta = meta.Without(w3c.Fields()...)
	for key, value := range out {
		meta = meta.With(key, wire.String(value))
	}
	return ctx, c.With(c.Params.WithMeta(meta))
}

func (t *traces) record(ctx context.Context, e *call.Event) {
	span := trace.SpanFromContext(ctx)
	switch {
	case e.Attempt != "":
		_, span = t.tracer.Start(ctx, e.Attempt+" "+e.Server, trace.WithTimestamp(e.Time.Add(-e.Duration)),
			trace.WithAttributes(attribute.String("patchbay.state", e.State)))
	case e.Kind == call.EventCall || e.Kind == call.EventRound:
		t.describeCall(span, e)
	default:
		return
	}
	span.SetAttributes(
		attribute.String("patchbay.server", e.Server),
		attribute.String("patchbay.outcome", string(e.Outcome)),
	)
	if e.Outcome != call.OK {
		span.SetAttributes(attribute.String("error.type", errorType(e)))
		span.SetStatus(codes.Error, t.redactor.Clean(e.Cause))
	}
	span.End(trace.WithTimestamp(e.Time))
}

func (t *traces) describeCall(span trace.Span, e *call.Event) {
	set := func(key, value string) { span.SetAttributes(attribute.String(key, value)) }
	switch name := t.redactor.Clean(e.Name); {
	case name == "":
	case e.Method == call.ToolsCall:
		span.SetName(e.Method + " " + name)
		set("gen_ai.operation.name", "execute_tool")
		set("gen_ai.tool.name", name)
	case e.Method == call.PromptsGet:
		span.SetName(e.Method + " " + name)
		set("gen_ai.prompt.name", name)
	default:
		set("mcp.resource.uri", name)
	}
	if e.Code != 0 {
		set("rpc.response.status_code", strconv.Itoa(e.Code))
	}
}

func errorType(e *call.Event) string {
	switch {
	case e.Outcome != call.Errored || e.Attempt != "":
		return string(e.Outcome)
	case e.Code != 0:
		return strconv.Itoa(e.Code)
	}
	return "tool_error"
}

func (t *traces) close() {
	wait := exportWait
	if t.exporter.failing.Load() {
		wait = time.Millisecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // what has not left by now is dropped
}

// An exporter says once, in patchbay's log, that spans do not reach the collector. The SDK would print each failure
// on stderr.
type exporter struct {
	sdk.SpanExporter
	log     hclog.Logger
	failing atomic.Bool
}

func (x *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := x.SpanExporter.ExportSpans(ctx, spans)
	if wasFailing := x.failing.Swap(err != nil); err != nil && !wasFailing {
		x.log.Warn("spans cannot be exported", "error", err)
	}
	return nil
}
