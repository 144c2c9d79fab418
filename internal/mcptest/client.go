package mcptest

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
)

// Client is an MCP client that does nothing unasked and keeps all it receives.
type Client struct {
	// Set these before Open.
	Capabilities Object
	Header       http.Header // for each HTTP request

	Messages Log[Message] // everything that was received

	t        testing.TB
	era      Era
	url      string     // empty on a byte stream
	write    func(JSON) // nil on HTTP
	lastID   atomic.Int64
	answered int // questions that were taken from Messages
}

// NewClient returns a client that speaks a frame to a line.
func NewClient(t testing.TB, era Era, r io.Reader, w io.Writer) *Client {
	c := &Client{t: t, era: era, write: lineWriter(w)}
	go func() {
		for line := range lines(r) {
			c.Messages.Add(parse(JSON(line)))
		}
	}()
	return c
}

func (c *Client) info() Object { return Object{"name": "mcptest", "version": "1"} }

// Open does the handshake of the client's era and returns its result. From then
// on the client hears of changes to every list.
func (c *Client) Open() JSON {
	c.t.Helper()
	if c.era == Modern {
		result := c.Result("server/discover", nil)
		c.Listen(Object{"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true})
		return result
	}
	reply := c.Request("initialize", Object{
		"protocolVersion": c.era, "capabilities": c.Capabilities, "clientInfo": c.info(),
	})
	c.requireResult(reply)
	if c.url != "" {
		c.Header.Set(sessionHeader, reply.Header.Get(sessionHeader))
		c.Header.Set("Mcp-Protocol-Version", reply.Result.Get("protocolVersion").Text())
	}
	c.Notify("notifications/initialized", nil)
	if c.url != "" {
		c.openStream()
	}
	return reply.Result
}

// Listen opens a modern subscription and waits until it is acknowledged.
func (c *Client) Listen(filter Object) *Pending {
	c.t.Helper()
	p := c.Start("subscriptions/listen", Object{"notifications": filter})
	c.Messages.Await(c.t, "the acknowledgement of a subscription", 1, func(m Message) bool {
		return m.Method == "notifications/subscriptions/acknowledged" &&
			m.Params.Get("_meta", Meta+"subscriptionId") == p.ID
	})
	return p
}

// Send writes any frame, byte for byte. On HTTP it waits for the response.
func (c *Client) Send(frame JSON) {
	c.t.Helper()
	if c.url == "" {
		c.write(frame)
		return
	}
	c.Do(http.MethodPost, frame, nil)
}

// Notify sends a notification.
func (c *Client) Notify(method string, params Object) {
	c.t.Helper()
	c.Send(frame(Object{"method": method, "params": params}))
}

// Frame returns a request as the client would write it.
func (c *Client) Frame(id JSON, method string, params Object) JSON {
	if c.era == Modern {
		params = withMeta(params, Object{
			Meta + "protocolVersion":    Modern,
			Meta + "clientCapabilities": c.Capabilities,
			Meta + "clientInfo":         c.info(),
		})
	}
	return frame(Object{"id": id, "method": method, "params": params})
}

// Start sends a request under a fresh id.
func (c *Client) Start(method string, params Object) *Pending {
	return c.StartAs(Encode(c.lastID.Add(1)), method, params)
}

// StartAs sends a request under the given id.
func (c *Client) StartAs(id JSON, method string, params Object) *Pending {
	p := &Pending{ID: id, client: c, method: method, params: params}
	request := c.Frame(id, method, params)
	if c.url == "" {
		c.write(request)
		return p
	}
	ctx, hangUp := context.WithCancel(c.t.Context())
	p.hangUp = hangUp
	c.postInBackground(ctx, request)
	return p
}

// Request sends a request and waits for its response.
func (c *Client) Request(method string, params Object) Message {
	c.t.Helper()
	return c.Start(method, params).Wait()
}

// Result is Request for when anything but a result fails the test.
func (c *Client) Result(method string, params Object) JSON {
	c.t.Helper()
	reply := c.Request(method, params)
	c.requireResult(reply)
	return reply.Result
}

func (c *Client) requireResult(reply Message) {
	c.t.Helper()
	if reply.Result == "" {
		c.t.Fatalf("want a result, got %s", reply.Raw)
	}
}

// Begin starts a call to a tool.
func (c *Client) Begin(tool string, arguments Object) *Pending {
	return c.Start("tools/call", Object{"name": tool, "arguments": arguments})
}

// Call calls a tool and waits for the response.
func (c *Client) Call(tool string, arguments Object) Message {
	c.t.Helper()
	return c.Begin(tool, arguments).Wait()
}

// List returns the first page of a list, as an array.
func (c *Client) List(list List) JSON {
	c.t.Helper()
	return c.Result(list.Method, nil).Get(list.Key)
}

// Received returns the messages so far that have a method.
func (c *Client) Received(method string) []Message {
	return c.Messages.Filter(func(m Message) bool { return m.Method == method })
}

// Await waits for the nth message that has a method.
func (c *Client) Await(method string, n int) Message {
	c.t.Helper()
	return c.Messages.Await(c.t, method+" at the client", n, func(m Message) bool { return m.Method == method })
}

// AwaitReply waits for the response that has an id.
func (c *Client) AwaitReply(id JSON) Message {
	c.t.Helper()
	return c.Messages.Await(c.t, "the response to "+string(id), 1, isResponseTo(id))
}

func isResponseTo(id JSON) func(Message) bool {
	return func(m Message) bool { return m.Method == "" && m.ID == id }
}
