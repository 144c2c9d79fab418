package daemon

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/mcptest"
)

const (
	toolCall  = `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`
	ping      = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	result    = `{"jsonrpc":"2.0","id":1,"result":{}}`
	pong      = `{"jsonrpc":"2.0","id":2,"result":{}}`
	dismissal = `{"jsonrpc":"2.0","method":"` + call.Dismissed + `"}`
)

// A peer is the far end of one of a relay's connections.
type peer struct {
	net.Conn
	t     *testing.T
	lines *bufio.Reader
}

func newPeer(t *testing.T) (p peer, near net.Conn) {
	near, far := net.Pipe()
	_ = far.SetDeadline(time.Now().Add(mcptest.Patience))
	t.Cleanup(func() { far.Close() })
	return peer{far, t, bufio.NewReader(far)}, near
}

func (p peer) say(line string) {
	_, err := io.WriteString(p, line+"\n")
	require.NoError(p.t, err)
}

func (p peer) hear() string {
	p.t.Helper()
	line, err := p.lines.ReadString('\n')
	require.NoError(p.t, err)
	return strings.TrimSpace(line)
}

// startRelay returns a relay's client, and each daemon as the relay joins it.
func startRelay(ctx context.Context, t *testing.T) (client peer, daemons <-chan peer) {
	joined := make(chan peer, 2)
	relay := Relay{MaxMessageSize: 1 << 10, Join: func(context.Context) (io.ReadWriteCloser, error) {
		daemon, conn := newPeer(t)
		joined <- daemon
		return conn, nil
	}}
	client, conn := newPeer(t)
	ended := make(chan error)
	go func() { ended <- relay.Serve(ctx, conn, conn) }()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	return client, joined
}

func deliveryOf(response string) string {
	return mcptest.JSON(response).Get("result", "_meta", "patchbay/delivery").Text()
}

func TestPartOfAnAnswerIsNotPassedOn(t *testing.T) {
	for _, part := range []string{result[:len(result)/2], result[:len(result)-1]} {
		t.Run(part, func(t *testing.T) {
			client, daemons := startRelay(t.Context(), t)
			daemon := <-daemons
			client.say(toolCall)
			daemon.hear()
			_, err := io.WriteString(daemon, part)
			require.NoError(t, err)
			daemon.Close()
			assert.Equal(t, "unknown", deliveryOf(client.hear()))
		})
	}
}

func TestAnAnswerThatTheDaemonWidenedPastTheLimitIsPassedOn(t *testing.T) {
	client, daemons := startRelay(t.Context(), t)
	daemon := <-daemons
	client.say(toolCall)
	daemon.hear()
	wide := `{"jsonrpc":"2.0","id":1,"result":{` + strings.Repeat(`"a":0,`, 10_000) + `"resultType":"complete"}}`
	daemon.say(wide)
	assert.Equal(t, wide, client.hear())
}

func TestTheEndOfInputIsSeenFromAClientThatHasStoppedReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		daemon, conn := net.Pipe()
		in, requests := io.Pipe()
		unread, out := io.Pipe()
		defer unread.Close()
		join := func(context.Context) (io.ReadWriteCloser, error) { return conn, nil }
		relay := Relay{MaxMessageSize: 1 << 10, Join: join}
		ended := make(chan error, 1)
		go func() { ended <- relay.Serve(t.Context(), in, out) }()
		go func() {
			notice := `{"jsonrpc":"2.0","method":"big","params":{"text":"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
			for err := error(nil); err == nil; {
				_, err = io.WriteString(daemon, notice)
			}
		}()
		synctest.Wait()
		_, err := io.WriteString(requests, ping+"\n")
		require.NoError(t, err)
		requests.Close()
		time.Sleep(time.Second)
		assert.Len(t, ended, 1)
	})
}

func TestARequestThatMovedIsAnsweredOnce(t *testing.T) {
	for name, frames := range map[string]struct{ asked, answered, forClient string }{
		"apart":      {toolCall + "\n" + ping, pong + "\n" + result, result},
		"in a batch": {"[" + ping + "," + toolCall + "]", "[" + pong + "," + result + "]", "[" + result + "]"},
	} {
		t.Run(name, func(t *testing.T) {
			client, daemons := startRelay(t.Context(), t)
			former := <-daemons
			client.say(frames.asked)
			for range strings.Lines(frames.asked) {
				former.hear()
			}
			former.say(dismissal)
			next := <-daemons
			assert.JSONEq(t, ping, next.hear())
			next.say(pong)
			assert.JSONEq(t, pong, client.hear())

			former.say(frames.answered)
			assert.JSONEq(t, frames.forClient, client.hear())
			_, err := former.lines.ReadByte()
			assert.ErrorIs(t, err, io.EOF, "the former daemon is let go with its last call")
		})
	}
}

func TestAClosingWindowAnswersTheCallsAtAFormerDaemon(t *testing.T) {
	ctx, closeWindow := context.WithCancel(t.Context())
	defer closeWindow()
	client, daemons := startRelay(ctx, t)
	former := <-daemons
	client.say(toolCall)
	former.hear()
	former.say(dismissal)
	<-daemons
	closeWindow()
	assert.Equal(t, "unknown", deliveryOf(client.hear()))
}
