package daemon

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

// patient lifts a peer's deadline, since a bubble reports a deadlock by itself.
func patient(p peer) peer {
	_ = p.SetDeadline(time.Time{})
	return p
}

func (p peer) answerPing() {
	p.t.Helper()
	asked := mcptest.JSON(p.hear())
	assert.Equal(p.t, "ping", asked.Get("method").Text())
	p.say(`{"jsonrpc":"2.0","id":` + string(asked.Get("id")) + `,"result":{}}`)
}

func TestAFrozenDaemonIsLeftForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, daemons := startRelay(t.Context(), t)
		frozen := patient(<-daemons)
		patient(client).say(toolCall)
		frozen.hear()
		frozen.answerPing()
		start := time.Now()
		client.say(ping)

		answer := client.hear()
		assert.Equal(t, "unknown", deliveryOf(answer))
		assert.Contains(t, answer, "stopped answering")
		assert.Less(t, time.Since(start), 45*time.Second)
		next := <-daemons
		assert.JSONEq(t, ping, next.hear(), "the call is not sent again")
		next.say(pong)
		assert.JSONEq(t, pong, client.hear())
		_, err := io.WriteString(frozen, result+"\n")
		assert.ErrorIs(t, err, io.ErrClosedPipe, "a late answer goes nowhere")
	})
}

func TestAFormerDaemonThatFreezesLeavesNoCallUnanswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, daemons := startRelay(t.Context(), t)
		former := patient(<-daemons)
		patient(client).say(toolCall)
		former.hear()
		former.say(dismissal)
		next := patient(<-daemons)
		for range maxSilentChecks {
			next.answerPing()
		}
		assert.Equal(t, "unknown", deliveryOf(client.hear()))
		assert.Empty(t, daemons)
	})
}

func TestADaemonWithALongCallIsNotFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, daemons := startRelay(t.Context(), t)
		daemon := patient(<-daemons)
		patient(client).say(toolCall)
		daemon.hear()
		for start := time.Now(); time.Since(start) < time.Hour; {
			daemon.answerPing()
		}
		daemon.say(result)
		assert.Equal(t, result, client.hear())
	})
}

func TestADaemonIsNotFrozenWhileItsClientDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, daemons := startRelay(t.Context(), t)
		daemon := patient(<-daemons)
		patient(client).say(toolCall)
		daemon.hear()
		const notices = 20
		go func() {
			notice := `{"jsonrpc":"2.0","method":"big","params":{"text":"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
			_, _ = io.WriteString(daemon, strings.Repeat(notice, notices)+result+"\n") // the client sees a failure
		}()
		time.Sleep(time.Hour)
		for range notices {
			client.hear()
		}
		assert.Equal(t, result, client.hear())
	})
}

func TestAWindowThatSleptGivesItsDaemonTimeToAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		daemon, conn := newPeer(t)
		client, stdio := newPeer(t)
		join := func(context.Context) (io.ReadWriteCloser, error) { return conn, nil }
		relay := Relay{MaxMessageSize: 1 << 10, Join: join}
		ended := make(chan error)
		go func() { ended <- relay.Serve(t.Context(), stdio, stdio) }()
		t.Cleanup(func() { assert.NoError(t, <-ended) })
		patient(client).say(toolCall)
		patient(daemon).hear()
		daemon.hear() // a ping, which is still open when both sides stop

		relay.post(func() { time.Sleep(time.Hour) })
		time.Sleep(time.Hour + checkInterval)
		daemon.say(result)
		assert.Equal(t, result, client.hear())
	})
}
