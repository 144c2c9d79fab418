package upstream_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const healthCheck = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"

// trickle writes a byte about once a second, until w is closed. No write
// falls on the instant of a limit, where it would race with the hanging up.
func trickle(w io.Writer) {
	for range time.Tick(1100 * time.Millisecond) {
		if _, err := io.WriteString(w, " "); err != nil {
			return
		}
	}
}

func readStatus(t *testing.T, conn io.Reader) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestHeadersHaveTenSeconds(t *testing.T) {
	onPipeServer(t, func(t *testing.T, s *pipeServer) {
		s.dial() // and say nothing
		slow := s.send(healthCheck + "X-Slow:")
		go trickle(slow)
		go func() { _, _ = io.Copy(io.Discard, slow) }() // until the server hangs up
		pass(9 * time.Second)
		assert.EqualValues(t, 2, s.connections.Load())
		pass(3 * time.Second)
		assert.Zero(t, s.connections.Load())
	})
}

func TestHeadersAreBoundedInSize(t *testing.T) {
	onPipeServer(t, func(t *testing.T, s *pipeServer) {
		for size, want := range map[int]int{60 << 10: http.StatusOK, 70 << 10: http.StatusRequestHeaderFieldsTooLarge} {
			assert.Equal(t, want, readStatus(t, s.send(healthCheck+"X-Long: "+strings.Repeat("x", size)+"\r\n\r\n")))
		}
		pass(time.Second) // net/http lingers after a refusal
	})
}

func TestABodyHasAMinute(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *pipeServer, client *http.Client) {
		for takes, want := range map[time.Duration]int{
			59 * time.Second: http.StatusOK,
			time.Hour:        http.StatusRequestTimeout,
		} {
			body, w := io.Pipe()
			go trickle(w)
			finish := time.AfterFunc(takes, func() {
				_, _ = io.WriteString(w, toolCall("1", "small")) // the status shows whether it arrived
				w.Close()
			})
			response, err := client.Do(s.request(s.open(), body))
			require.NoError(t, err)
			assert.Equal(t, want, response.StatusCode)
			response.Body.Close()
			body.Close()
			finish.Stop()
		}
		pass(time.Second)
		assert.Zero(t, s.handlers.Load())
	})
}

func TestABodyThatIsRefusedUnreadHoldsNoConnection(t *testing.T) {
	onPipeServer(t, func(t *testing.T, s *pipeServer) {
		conn := s.send("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n")
		go trickle(conn)
		assert.Equal(t, http.StatusUnsupportedMediaType, readStatus(t, conn))
		pass(2 * time.Second)
		assert.Zero(t, s.connections.Load())
	})
}

func TestAnIdleConnectionIsKeptForTwoMinutes(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *pipeServer, client *http.Client) {
		_, err := io.Copy(io.Discard, s.call(client, "big"))
		require.NoError(t, err)
		pass(119 * time.Second)
		assert.EqualValues(t, 1, s.connections.Load())
		pass(5 * time.Second)
		assert.Zero(t, s.connections.Load())
	})
}

func TestAnAnswerMayTakeAnyTime(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *pipeServer, client *http.Client) {
		stream := s.call(client, "wait")
		go func() { _, _ = io.Copy(io.Discard, stream) }() // until the test ends
		pass(time.Hour)
		assert.EqualValues(t, 1, s.waiting.Load())
		assert.EqualValues(t, 1, s.connections.Load())
	})
}

func TestASlowReaderGetsItsWholeAnswer(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, s *pipeServer, client *http.Client) {
		body := s.call(client, "huge")
		var got int64
		for {
			pass(50 * time.Second)
			n, err := io.CopyN(io.Discard, body, 512<<10)
			got += n
			if err != nil {
				require.ErrorIs(t, err, io.EOF)
				break
			}
		}
		assert.Greater(t, got, int64(hugeSize))
	})
}

func TestAReaderThatStopsIsCutOffAfterAMinute(t *testing.T) {
	for name, stallAt := range map[string]int{"the response": 0, "the connection": 64 << 10} {
		t.Run(name, func(t *testing.T) {
			inBothProtocols(t, func(t *testing.T, s *pipeServer, client *http.Client) {
				s.stallAt = stallAt
				s.call(client, "huge")
				pass(59 * time.Second)
				assert.EqualValues(t, 1, s.handlers.Load())
				pass(62 * time.Second)
				assert.Zero(t, s.handlers.Load())
			})
		})
	}
}

func TestAClientThatLeavesASmallAnswerUnreadIsCutOff(t *testing.T) {
	onPipeServer(t, func(t *testing.T, s *pipeServer) {
		s.send(healthCheck + "\r\n")
		require.NoError(t, s.request(s.open(), strings.NewReader(toolCall("1", "small"))).Write(s.dial()))
		pass(59 * time.Second)
		assert.EqualValues(t, 2, s.connections.Load())
		pass(62 * time.Second)
		assert.Zero(t, s.connections.Load())
	})
}

func TestTooMuchUnreadBreaksOffTheLongestStalled(t *testing.T) {
	onPipeServer(t, func(t *testing.T, s *pipeServer) {
		const room = (64 << 20) / hugeSize
		var conns []io.Reader
		for range room + 2 {
			conn := s.dial()
			require.NoError(t, s.request(s.open(), strings.NewReader(toolCall("1", "huge"))).Write(conn))
			conns = append(conns, conn)
			pass(time.Second)
		}
		assert.EqualValues(t, room, s.handlers.Load())
		for i, conn := range conns {
			_, err := conn.Read(make([]byte, 1))
			assert.Equal(t, i < 2, err != nil, "client %d: %v", i, err)
		}
	})
}
