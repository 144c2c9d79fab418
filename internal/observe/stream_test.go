package observe

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

func newStream(t testing.TB) *Stream {
	t.Setenv("OTEL_SDK_DISABLED", "true")
	redactor := new(redact.Redactor)
	s := New(hclog.NewNullLogger(), redactor, history.NewStore(history.FilesOf("", ""), redactor))
	t.Cleanup(s.Close)
	s.SetServers([]string{"a"})
	return s
}

func caller(s *Stream) func() {
	params, reply := wire.Object{wire.Field("name", wire.String("a__echo"))}, call.Text("done")
	c := &call.Call{Method: call.ToolsCall, Params: params, Caller: &call.Caller{Info: wire.Value(`{"name":"agent"}`)}}
	return func() {
		ctx, _, round := s.BeginRound(context.Background(), c)
		round.End(ctx, Ending{Server: "a", Name: "echo", Reply: reply}, new(history.Trail))
	}
}

func ended(tool string, outcome call.Outcome, took time.Duration) call.Event {
	return call.Event{
		Kind: call.EventCall, Method: call.ToolsCall, Server: "a", Name: tool, Outcome: outcome, Duration: took,
	}
}

func TestACallAllocatesNothing(t *testing.T) {
	s := newStream(t)
	assert.Zero(t, testing.AllocsPerRun(1000, caller(s)))
	assert.Equal(t, "agent", s.Recent()[0].Client)
}

func BenchmarkStage(b *testing.B) {
	for _, audited := range []bool{false, true} {
		b.Run("audit="+strconv.FormatBool(audited), func(b *testing.B) {
			s := newStream(b)
			if audited {
				s.AuditTo(filepath.Join(b.TempDir(), "audit.jsonl"))
			}
			call := caller(s)
			for i := 0; b.Loop(); i++ {
				if call(); audited && i%1000 == 0 { // so that writing is measured, and not dropping
					s.audit.Load().flush()
				}
			}
		})
	}
}

func TestAServerCannotMintLabelsWithoutBound(t *testing.T) {
	s := newStream(t)
	for i := range 3 * maxTools {
		s.Publish(ended(strconv.Itoa(i)+strings.Repeat("é", maxText), call.OK, 0))
	}
	tools := s.copyTallies()["a"].tools
	assert.Len(t, tools, maxTools+1)
	assert.Equal(t, 2*maxTools, tools[otherTools][0])
	for label := range tools {
		require.LessOrEqual(t, len(label), maxText+len("…"))
	}
}

func TestNamesThatLookTheSameShareALabel(t *testing.T) {
	s := newStream(t)
	s.Publish(ended("echo", call.OK, 0))
	s.Publish(ended("ec\x00ho", call.OK, 0))
	assert.Equal(t, map[string]*[len(outcomes)]int{"echo": {2}}, s.copyTallies()["a"].tools)
}

func TestHistoryMovesOnWithTime(t *testing.T) {
	s := newStream(t)
	synctest.Test(t, func(t *testing.T) {
		for i := range 100 {
			s.Publish(ended(strconv.Itoa(i), call.OK, time.Duration(i)))
		}
		time.Sleep(2 * status.PeriodLength)
		s.Publish(ended("last", call.Unknown, 100))
		usage := s.Usage("a")
		lastPeriods := []status.Period{{Calls: 100, Spent: 4950}, {}, {Calls: 1, Errors: 1, Spent: 100}}
		assert.Equal(t, lastPeriods, usage.Periods[maxPeriods-3:])
		assert.Equal(t, []time.Duration{50, 95}, []time.Duration{usage.Median, usage.P95})
		recent := s.Recent()
		names := []string{recent[0].Name, recent[1].Name, recent[maxRecent-1].Name}
		assert.Equal(t, []string{"last", "99", "51"}, names)

		time.Sleep(maxPeriods * status.PeriodLength)
		assert.Equal(t, make([]status.Period, maxPeriods), s.Usage("a").Periods)
		assert.Equal(t, 101, s.Usage("a").Calls)
	})
}

func TestAStuckAuditFileCostsLinesAndBlocksNoCall(t *testing.T) {
	s, path := newStream(t), filepath.Join(t.TempDir(), "audit.jsonl")
	s.AuditTo(path)
	audit, call := s.audit.Load(), caller(s)
	audit.writing.Lock()
	for range maxPending + 7 {
		call()
	}
	audit.writing.Unlock()
	audit.flush()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, maxPending, strings.Count(string(text), "\n"))
	assert.Equal(t, 7, s.AuditLost())
}

func TestManualHasEveryAuditField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/observability.md")
	require.NoError(t, err)
	for field := range reflect.TypeFor[line]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		assert.Contains(t, string(manual), "`"+name+"`")
	}
}
