package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"patchbay/internal/mcptest"
)

const (
	clientTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	clientSpan  = "00f067aa0ba902b7"
	traceparent = "00-" + clientTrace + "-" + clientSpan + "-01"
)

type span struct {
	name, trace, id, parent string
	attributes              map[string]string
	failed                  bool
}

// exportTo turns tracing on, towards a collector of the test's own.
func (r *rig) exportTo(collector http.HandlerFunc) {
	site := mcptest.NewSite(r.t, collector)
	site.Start()
	r.env["OTEL_EXPORTER_OTLP_ENDPOINT"], r.env["OTEL_BSP_SCHEDULE_DELAY"] = site.URL, "1"
}

// collectSpans returns a function that waits for the nth span of a name.
func (r *rig) collectSpans() func(name string, n int) span {
	spans := new(mcptest.Log[span])
	r.exportTo(func(_ http.ResponseWriter, request *http.Request) {
		var data otlp.TracesData
		if body, err := io.ReadAll(request.Body); err == nil {
			assert.NoError(r.t, proto.Unmarshal(body, &data))
		}
		for _, resource := range data.GetResourceSpans() {
			for _, s := range resource.GetScopeSpans()[0].GetSpans() {
				attributes := map[string]string{}
				for _, pair := range append(s.GetAttributes(), resource.GetResource().GetAttributes()...) {
					attributes[pair.GetKey()] = pair.GetValue().GetStringValue()
				}
				spans.Add(span{
					s.GetName(), hex.EncodeToString(s.GetTraceId()),
					hex.EncodeToString(s.GetSpanId()), hex.EncodeToString(s.GetParentSpanId()),
					attributes, s.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR,
				})
			}
		}
	})
	return func(name string, n int) span {
		return spans.Await(r.t, "the span "+name, n, func(s span) bool { return s.name == name })
	}
}

func callWithin(c *mcptest.Client, tool, parent string) *mcptest.Pending {
	return c.Start("tools/call", object{
		"name": tool, "_meta": object{"traceparent": parent, "tracestate": "vendor=1", "baggage": "k=v"},
	})
}

func TestASpanLiesBetweenTheClientsAndTheServers(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		await := r.collectSpans()
		s := r.child("a", serverEra)
		c := r.connect(clientEra)

		callWithin(c, "a__echo", traceparent).Wait()
		got, sent := await("tools/call echo", 1), s.AwaitCall("echo").Params.Get("_meta")
		assert.Equal(t, []string{clientTrace, clientSpan}, []string{got.trace, got.parent})
		assert.Equal(t, "00-"+clientTrace+"-"+got.id+"-01", sent.Get("traceparent").Text())
		assert.Equal(t, []string{"vendor=1", "k=v"}, []string{sent.Get("tracestate").Text(), sent.Get("baggage").Text()})
		assert.False(t, got.failed)
		assert.Subset(t, got.attributes, map[string]string{
			"service.name": "patchbay", "mcp.method.name": "tools/call", "mcp.protocol.version": string(clientEra),
			"gen_ai.tool.name": "echo", "patchbay.server": "a",
		})

		callWithin(c, "a__echo", "nonsense").Wait()
		got, sent = await("tools/call echo", 2), s.AwaitCall("echo").Params.Get("_meta")
		assert.Empty(t, got.parent)
		assert.Equal(t, "00-"+got.trace+"-"+got.id+"-01", sent.Get("traceparent").Text())
		assert.Empty(t, sent.Get("tracestate"))
	})
}

func TestEachRoundOfACallIsAChildOfTheClientsSpan(t *testing.T) {
	r := newRig(t)
	await := r.collectSpans()
	s := r.child("a", modern)
	pending := callWithin(r.connect(legacy, object{"elicitation": object{}}), "a__hold", traceparent)
	asked := s.AwaitCall("hold").Ask("elicitation/create", object{"message": "Which one?"})
	_, answer := pending.Question()
	answer(object{"action": "accept"})
	_, call := asked.Wait()
	call.Reply(mcptest.Text("no").With(object{"isError": true}))
	first, second := await("tools/call hold", 1), await("tools/call hold", 2)
	assert.Equal(t, []string{clientSpan, clientSpan}, []string{first.parent, second.parent})
	assert.Equal(t, "tool_error", second.attributes["error.type"])
}

func TestStartsRestartsAndFailuresHaveSpans(t *testing.T) {
	r := newRig(t)
	await := r.collectSpans()
	r.child("a", legacy)
	r.child("b", legacy, object{"restart": false}).OnStart(failToStart)
	c := r.connect(legacy)
	c.Call("a__crash", nil)
	c.Call("invented", nil)
	assert.False(t, await("start a", 1).failed)
	assert.True(t, await("start b", 1).failed)
	assert.Empty(t, await("restart a", 1).parent)
	assert.Equal(t, "unknown", await("tools/call crash", 1).attributes["error.type"])
	assert.Equal(t, "-32602", await("tools/call", 1).attributes["error.type"])
}

func TestMetaIsUntouchedWhenTracingIsOff(t *testing.T) {
	cases := map[string][2]string{
		"no endpoint": {"OTEL_EXPORTER_OTLP_ENDPOINT", ""},
		"disabled":    {"OTEL_SDK_DISABLED", "TRUE"},
		"no exporter": {"OTEL_TRACES_EXPORTER", "none"},
	}
	eachCase(t, cases, func(t *testing.T, r *rig, variable [2]string) {
		r.collectSpans()
		r.env[variable[0]] = variable[1]
		s := r.child("a", legacy)
		c := r.connect(legacy)
		callWithin(c, "a__echo", traceparent).Wait()
		assert.Equal(t, traceparent, s.AwaitCall("echo").Params.Get("_meta", "traceparent").Text())
		c.Call("a__echo", nil)
		assert.Empty(t, s.AwaitCall("echo").Params.Get("_meta", "traceparent"))
	})
}

func TestACollectorThatNeverAnswersHoldsUpNeitherCallsNorShutdown(t *testing.T) {
	r := newRig(t)
	var exports mcptest.Log[bool]
	r.exportTo(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		exports.Add(true)
		<-request.Context().Done()
	})
	r.env["OTEL_EXPORTER_OTLP_TIMEOUT"] = "3600000"
	r.env["OTEL_BSP_EXPORT_TIMEOUT"] = "3600000"
	r.env["OTEL_BSP_MAX_QUEUE_SIZE"] = "4"
	r.child("a", legacy)
	p := r.serve()
	c := open(p.client(legacy))
	exports.Await(t, "an export", 1, nil)
	for range 20 {
		assertEchoes(t, c, "a")
	}
	p.stdin.Close()
	require.Zero(t, p.wait())
}
