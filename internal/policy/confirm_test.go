package policy

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

// An absentUser answers no question.
type absentUser struct {
	mu       sync.Mutex
	progress []wire.Object
}

func (u *absentUser) Notify(method string, params wire.Object) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if method == call.Progress {
		u.progress = append(u.progress, params)
	}
}

func (*absentUser) Ask(ctx context.Context, _ string, _ wire.Object) call.Reply {
	<-ctx.Done()
	return call.Result(wire.Field("action", wire.String("accept")))
}

// A guard is the approvals of one client's calls.
type guard struct {
	*Approvals
	caller  call.Caller
	user    absentUser
	timeout *time.Duration
	last    *call.Call
}

func guarded(t *testing.T, test func(*testing.T, *guard)) {
	synctest.Test(t, func(t *testing.T) { test(t, &guard{Approvals: NewApprovals(hclog.NewNullLogger())}) })
}

// begin returns when the call has its verdict or is waiting.
func (g *guard) begin(ctx context.Context, params string) <-chan error {
	c := &call.Call{Params: wire.Value(params).Object(), Caller: &g.caller, Peer: &g.user, Item: &call.Item{Key: "t"}}
	g.last = c
	verdict := make(chan error, 1)
	go func() { verdict <- g.Confirm(ctx, c, g.timeout) }()
	synctest.Wait()
	return verdict
}

func assertDenied(t *testing.T, why string, verdict error) {
	t.Helper()
	assert.ErrorContains(t, verdict, why)
}

const withToken = `{"_meta":{"progressToken":0}}`

func TestACallWithoutAnAnswerIsRefusedAtItsLimit(t *testing.T) {
	const asks = `{"elicitation":{}}`
	for _, c := range []struct {
		capabilities, params string
		timeout              *time.Duration
		want                 time.Duration
	}{
		{`{}`, `{}`, nil, 50 * time.Second},
		{`{}`, `{"_meta":{"progressToken":null}}`, nil, 50 * time.Second},
		{`{}`, withToken, nil, 2 * time.Minute},
		{asks, `{}`, nil, 2 * time.Minute},
		{`{}`, `{}`, new(time.Hour), time.Hour},
		{`{}`, withToken, new(time.Second), time.Second},
		{asks, `{}`, new(time.Second), time.Second},
	} {
		guarded(t, func(t *testing.T, g *guard) {
			g.caller.Capabilities, g.timeout = wire.Value(c.capabilities), c.timeout
			start := time.Now()
			refusal := <-g.begin(t.Context(), c.params)
			assertDenied(t, "nobody agreed to it within", refusal)
			assert.Equal(t, c.want, time.Since(start))
			assert.Equal(t, c.capabilities != asks, strings.Contains(Advice(refusal), "patchbay approve"))
			assert.Empty(t, g.Waiting())
		})
	}
}

func TestATimeoutOfZeroIsNoLimit(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		g.timeout = new(time.Duration(0))
		verdict := g.begin(t.Context(), `{}`)
		time.Sleep(24 * time.Hour)
		assert.Zero(t, g.Waiting()[0].Deadline)
		require.True(t, g.Decide(g.Waiting()[0].ID, true))
		assert.NoError(t, <-verdict)
	})
}

func TestAnApprovalAtTheDeadlineEndsOneWay(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		for range 200 {
			verdict, waiting := g.begin(t.Context(), `{}`), g.Waiting()[0]
			time.Sleep(time.Until(waiting.Deadline))
			approved := g.Decide(waiting.ID, true)
			assert.Equal(t, approved, <-verdict == nil)
			assert.Equal(t, approved, g.Missed(waiting.ID) == nil)
		}
	})
}

func TestProgressIsRepeatedAndTheServersOwnFollowsOn(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		verdict, id := g.begin(t.Context(), withToken), g.Waiting()[0].ID
		time.Sleep(2*progressInterval + time.Second)
		require.True(t, g.Decide(id, true))
		require.NoError(t, <-verdict)
		for _, value := range []string{"0", "0.25", "1", "1"} {
			g.last.Peer.Notify(call.Progress, wire.Object{wire.Field("progress", wire.Value(value))})
		}
		time.Sleep(time.Minute)

		var values []string
		for _, params := range g.user.progress {
			values = append(values, string(params.Get("progress")))
		}
		assert.Equal(t, []string{"0.0000010", "0.0000020", "0.0000030", "0.0000040", "0.25", "1", "1"}, values)
		assert.Contains(t, g.user.progress[0].Get("message").Text(), "patchbay approve "+id)
	})
}

func TestCallsThatComeTogetherShareANotification(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		shown := make(chan string, maxWaiting)
		go g.Announce(t.Context(), func(_ context.Context, _, body string) error {
			shown <- body
			return errors.New("no desktop")
		})
		for range 20 {
			g.begin(t.Context(), `{"arguments":{"a":"private"}}`)
		}
		require.Len(t, shown, 1)
		first := <-shown
		assert.Contains(t, first, "patchbay approve "+g.Waiting()[0].ID)
		assert.NotContains(t, first, "private")

		require.True(t, g.Decide(g.Waiting()[1].ID, false))
		assert.Contains(t, <-shown, "18 calls")
		time.Sleep(time.Hour)
		assert.Empty(t, shown)
	})
}

func TestACancelledCallCannotBeApproved(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		ctx, cancel := context.WithCancel(t.Context())
		reply, id := g.begin(ctx, `{}`), g.Waiting()[0].ID
		cancel()
		assert.False(t, g.Decide(id, true))
		require.Error(t, <-reply)
		assert.ErrorContains(t, g.Missed(id), "its client cancelled it")
	})
}

func TestAWaitingCallHasItsClientAndItsDeadline(t *testing.T) {
	for want, caller := range map[string]call.Caller{
		"":          {},
		"an editor": {Info: wire.Value(`{"name":"an\n\u001b[31meditor"}`)},
		"ann":       {Identity: identity.Identity{Name: "ann"}},
		"ann (editor)": {
			Identity: identity.Identity{Name: "ann"}, Info: wire.Value(`{"name":"editor"}`),
		},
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
	})
}

func TestOnePersonsWaitingCallsLeaveRoomForOthers(t *testing.T) {
	guarded(t, func(t *testing.T, g *guard) {
		for _, person := range []string{"ann", "bob"} {
			g.caller.Identity.Name = person
			for range 256 {
				g.begin(t.Context(), `{}`)
			}
			assertDenied(t, "too many", <-g.begin(t.Context(), `{}`))
		}
		assert.Len(t, g.Waiting(), 512)
		g.caller.Identity.Name = "cy"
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
