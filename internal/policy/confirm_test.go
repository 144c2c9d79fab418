package policy

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/wire"
)

// An absentUser answers no question.
type absentUser struct{}

func (absentUser) Notify(string, wire.Object) {}

func (absentUser) Ask(ctx context.Context, _ string, _ wire.Object) call.Reply {
	<-ctx.Done()
	return call.Result(wire.Field("action", wire.String("accept")))
}

// A guard is the approvals of one client's calls.
type guard struct {
	*Approvals
	caller call.Caller
}

func guarded(t *testing.T, test func(*testing.T, *guard)) {
	synctest.Test(t, func(t *testing.T) { test(t, &guard{Approvals: NewApprovals(hclog.NewNullLogger())}) })
}

// begin returns when the call has its verdict or is waiting.
func (g *guard) begin(ctx context.Context, params string) <-chan error {
	c := &call.Call{Params: wire.Value(params).Object(), Caller: &g.caller, Peer: absentUser{}, Item: &call.Item{Key: "t"}}
	verdict := make(chan error, 1)
	go func() { verdict <- g.Confirm(ctx, c) }()
	synctest.Wait()
	return verdict
}

func assertDenied(t *testing.T, why string, verdict error) {
	t.Helper()
	assert.ErrorContains(t, verdict, why)
}

func TestTwoMinutesWithoutAnAnswerAreARefusal(t *testing.T) {
	for _, capabilities := range []string{`{}`, `{"elicitation":{}}`} {
		guarded(t, func(t *testing.T, g *guard) {
			g.caller.Capabilities = wire.Value(capabilities)
			start := time.Now()
			assertDenied(t, "nobody agreed to it within two minutes", <-g.begin(t.Context(), `{}`))
			assert.Equal(t, 2*time.Minute, time.Since(start))
			assert.Empty(t, g.Waiting())
		})
	}
}

func TestACancelledCallCannotBeApproved(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		ctx, cancel := context.WithCancel(t.Context())
		reply, id := g.begin(ctx, `{}`), g.Waiting()[0].ID
		cancel()
		require.Error(t, <-reply)
		assert.False(t, g.Decide(id, true))
	})
}

func TestAWaitingCallHasItsClientAndItsDeadline(t *testing.T) {
	for want, caller := range map[string]call.Caller{
		"":                            {},
		"an editor":                   {Info: wire.Value(`{"name":"an\n\u001b[31meditor"}`)},
		"ann":                         {Identity: "ann"},
		"ann (editor)":                {Identity: "ann", Info: wire.Value(`{"name":"editor"}`)},
		strings.Repeat("語", 64) + "…": {Info: wire.Value(`{"name":"` + strings.Repeat("語", 999) + `"}`)},
	} {
		guarded(t, func(t *testing.T, g *guard) {
			g.caller = caller
			verdict, waiting := g.begin(t.Context(), `{}`), g.Waiting()[0]
			assert.Equal(t, want, waiting.Client)
			require.Error(t, <-verdict)
			assert.WithinDuration(t, time.Now(), waiting.Deadline, 0)
		})
	}
}

func TestAnIDIsGoodInEitherCase(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		verdict := g.begin(t.Context(), `{}`)
		require.True(t, g.Decide(strings.ToUpper(g.Waiting()[0].ID), true))
		assert.NoError(t, <-verdict)
	})
}

func TestWhatCannotBePutToAPersonIsRefusedAtOnce(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		assertDenied(t, "over 1 MiB", <-g.begin(t.Context(), `{"arguments":{"a":"`+strings.Repeat("x", 1<<20)+`"}}`))
		assertDenied(t, "repeat a key", <-g.begin(t.Context(), `{"arguments":{"to":{"path":"a","p\u0061th":"b"}}}`))
		for range maxWaiting {
			g.begin(t.Context(), `{}`)
		}
		assertDenied(t, "too many", <-g.begin(t.Context(), `{}`))
	})
}

func TestLegible(t *testing.T) {
	for value, want := range map[string]string{
		`{"a":[9007199254740993,1.0]}`:     "{\n  \"a\": [\n    9007199254740993,\n    1.0\n  ]\n}",
		`"\u0072m \u8a9e"`:                 `"rm 語"`,
		"\"\u202e\u200b\ufe0f\u3164\x7f\"": `"\u202e\u200b\ufe0f\u3164\u007f"`,
		"\"\U000e0041\\n\"":                `"\udb40\udc41\n"`,
	} {
		assert.Equal(t, want, legible(wire.Value(value)))
	}
}

func TestWhatIsBothDeepAndWideIsNotIndented(t *testing.T) {
	value := strings.Repeat("[", 1000) + strings.Repeat("0,", 10_000) + "0" + strings.Repeat("]", 1000)
	assert.Len(t, legible(wire.Value(value)), len(value))
	assert.Contains(t, legible(wire.Value("["+strings.Repeat(`{"a":0},`, 10_000)+"0]")), "\n    \"a\": 0\n")
}
