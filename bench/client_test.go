//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"patchbay/internal/mcptest"
)

// A client searches what it receives and parses none of it, so that it costs less than what it measures.
// Any number of goroutines may use it.
type client struct {
	era    mcptest.Era
	lastID atomic.Int64
	link   interface{ send(request) ([]byte, error) }
}

// A request with no id is a notification.
type request struct {
	id           int64
	method, tool string
	frame        []byte
}

// open does the handshake, if the era has one.
func (c *client) open(t testing.TB) *client {
	if c.era == mcptest.Modern {
		return c
	}
	hello := fmt.Sprintf(`"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"bench","version":"1"}`, c.era)
	reply, err := c.request("initialize", "", hello)
	require.NoError(t, err)
	require.Contains(t, string(reply), `"result"`)
	_, err = c.link.send(request{frame: []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")})
	require.NoError(t, err)
	return c
}

// request takes the members of params, and returns the response.
func (c *client) request(method, tool, members string) ([]byte, error) {
	if c.era == mcptest.Modern {
		if members != "" {
			members += ","
		}
		members += `"_meta":{"` + mcptest.Meta + `protocolVersion":"` + string(c.era) + `",` +
			`"` + mcptest.Meta + `clientCapabilities":{}}`
	}
	id := c.lastID.Add(1)
	frame := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`+"\n", id, method, members)
	return c.link.send(request{id, method, tool, frame})
}

// list checks how many tools of fastServers there are.
func (c *client) list(t testing.TB, want int) {
	reply, err := c.request("tools/list", "", "")
	require.NoError(t, err)
	require.Equal(t, want, bytes.Count(reply, []byte(`search_records_`)), "in %.300s", reply)
}

func (c *client) call(tool string, number, size int) ([]byte, error) {
	return c.request("tools/call", tool, fmt.Sprintf(`"name":%q,"arguments":{"number":%d,"size":%d}`, tool, number, size))
}

// isAnswer reports whether a response holds every byte of a fastServer's answer to that call.
func isAnswer(reply []byte, number, size int) bool {
	_, text, ok := bytes.Cut(reply, fmt.Appendf(nil, `"text":"%d `, number))
	for left := size; ok && left > 0; left -= len(filler) {
		text, ok = bytes.CutPrefix(text, filler[:min(left, len(filler))])
	}
	return ok && bytes.HasPrefix(text, []byte(`"`))
}

// A load is a number of callers, who each make calls one after another.
type load struct{ callers, calls, size int }

// run returns the time that passed, for each call.
func (l load) run(t testing.TB, tool string, clients ...*client) time.Duration {
	var callers errgroup.Group
	began := time.Now()
	for caller := range l.callers {
		callers.Go(func() error {
			for i := range l.calls {
				number := caller*l.calls + i
				reply, err := clients[caller%len(clients)].call(tool, number, l.size)
				if err != nil || !isAnswer(reply, number, l.size) {
					return errors.Join(err, fmt.Errorf("call %d got %.300q", number, reply))
				}
			}
			return nil
		})
	}
	require.NoError(t, callers.Wait())
	return time.Since(began) / time.Duration(l.callers*l.calls)
}

// A pipeLink speaks over a program's stdio.
type pipeLink struct {
	stdin   io.Writer
	waiting sync.Map // id → chan []byte
	strays  atomic.Int64
}

func newPipeLink(stdin io.Writer, stdout io.Reader) *pipeLink {
	l := &pipeLink{stdin: stdin}
	go func() {
		for lines := bufio.NewReaderSize(stdout, 64<<10); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			l.receive(line)
		}
	}()
	return l
}

func (l *pipeLink) receive(line []byte) {
	_, rest, isResponse := bytes.Cut(line, []byte(`"id":`))
	if !isResponse {
		return
	}
	id, _ := strconv.ParseInt(string(rest[:bytes.IndexAny(rest, ",}")]), 10, 64)
	if waiter, ok := l.waiting.LoadAndDelete(id); ok {
		waiter.(chan []byte) <- line
	} else {
		l.strays.Add(1)
	}
}

func (l *pipeLink) send(r request) ([]byte, error) {
	reply := make(chan []byte, 1)
	if r.id != 0 {
		l.waiting.Store(r.id, reply)
	}
	if _, err := l.stdin.Write(r.frame); err != nil || r.id == 0 {
		return nil, err
	}
	select {
	case line := <-reply:
		return line, nil
	case <-time.After(mcptest.Patience):
		return nil, fmt.Errorf("no response to %s", r.frame)
	}
}

// An httpLink speaks streamable HTTP, over connections of its own.
type httpLink struct {
	http.Client
	url, session string
	token        string
	era          mcptest.Era
}

func dial(t testing.TB, url string, era mcptest.Era) (*client, *httpLink) {
	return dialWith(t, "", url, era)
}

// dialWith is dial with a bearer token.
func dialWith(t testing.TB, token, url string, era mcptest.Era) (*client, *httpLink) {
	l := &httpLink{url: url, token: token, era: era}
	l.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	t.Cleanup(l.CloseIdleConnections)
	return (&client{era: era, link: l}).open(t), l
}

func (l *httpLink) header() http.Header {
	header := http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {string(l.era)},
	}
	if l.token != "" {
		header.Set("Authorization", "Bearer "+l.token)
	}
	if l.session != "" {
		header.Set("Mcp-Session-Id", l.session)
	}
	return header
}

func (l *httpLink) send(r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), mcptest.Patience)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url, bytes.NewReader(r.frame))
	if err != nil {
		return nil, err
	}
	post.GetBody = nil // so that a call that runs twice is not net/http's doing
	if post.Header = l.header(); l.era == mcptest.Modern {
		post.Header.Set("Mcp-Method", r.method)
		post.Header.Set("Mcp-Name", r.tool)
	}
	response, err := l.Do(post)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if r.method == "initialize" {
		l.session = response.Header.Get("Mcp-Session-Id")
	}
	return io.ReadAll(response.Body)
}

// listen keeps a legacy session's GET stream open, as a real client does, until the program ends.
func (l *httpLink) listen(t testing.TB) {
	get, err := http.NewRequestWithContext(t.Context(), http.MethodGet, l.url, nil)
	require.NoError(t, err)
	get.Header = l.header()
	response, err := l.Do(get) //nolint:bodyclose // The goroutine below closes it.
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	go func() {
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
	}()
}
