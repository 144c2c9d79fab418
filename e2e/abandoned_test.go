package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAtMost64ProcessesAreKeptForIdleSessions(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"scope": "session", "protocol": "legacy"})
	address := r.listen()
	listening := r.dial(address, legacy)
	own := reach(listening, s)

	// These open no stream, and so are idle between their requests.
	var vanished []*mcptest.Client
	for range 64 + 3 {
		c := mcptest.NewHTTPClient(t, legacy, address)
		hello := c.Request("initialize", object{"protocolVersion": legacy})
		c.Header.Set("Mcp-Session-Id", hello.Header.Get("Mcp-Session-Id"))
		assertEchoes(t, c, "a")
		vanished = append(vanished, c)
	}
	for n := 2; n <= 4; n++ {
		s.AwaitStart(n).AwaitExit()
	}
	assert.Len(t, s.Processes.Filter(alive), 1+64)
	assert.Same(t, own, reach(listening, s))
	assertEchoes(t, vanished[0], "a")
}

func TestWhatWaitsForHTTPClientsThatDoNotReadIsBounded(t *testing.T) {
	const answerSize, clients = 16 << 20, 9 // more than the limit holds, even beside full socket buffers
	r := newRig(t)
	r.settings["maxMessageSize"] = "17MiB"
	s := r.server("a", back{"http", modern}, object{"maxResultSize": "off"})
	address := r.listen()
	healthy := r.dial(address, modern)
	endpoint, err := url.Parse(address)
	require.NoError(t, err)
	text := strings.Repeat("x", answerSize)

	var responses []*http.Response
	for i := range clients {
		conn, err := net.Dial("tcp", endpoint.Host)
		require.NoError(t, err)
		defer conn.Close()
		body := healthy.Frame("1", "tools/call", object{"name": "a__hold", "_meta": object{"progressToken": 1}})
		fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nMcp-Protocol-Version: %s\r\n"+
			"Mcp-Method: tools/call\r\nMcp-Name: a__hold\r\nContent-Length: %d\r\n\r\n%s",
			endpoint.Host, modern, len(body), body)
		call := s.AwaitCall("hold")
		if i%2 == 1 {
			call.Progress(1) // which makes the response an event stream
		}
		answerWith(call, `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"`+text+`"}]}}`)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = io.CopyN(io.Discard, response.Body, 1<<10) // so the answer is in patchbay's hands
		require.NoError(t, err)
		responses = append(responses, response) //nolint:bodyclose // its Close is deferred above
	}
	assertEchoes(t, healthy, "a")

	_, err = io.Copy(io.Discard, responses[0].Body)
	assert.Error(t, err, "the one that has waited longest is broken off")
	rest, err := io.Copy(io.Discard, responses[clients-1].Body)
	assert.NoError(t, err)
	assert.Greater(t, rest, int64(answerSize-1<<10))
}
