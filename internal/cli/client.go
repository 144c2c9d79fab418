package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"patchbay/internal/call"
	"patchbay/internal/control"
	"patchbay/internal/observe/redact"
	"patchbay/internal/version"
	"patchbay/internal/wire"
)

// shellClientName is the client of a call from a shell, in the history and the audit log.
const shellClientName = "patchbay-shell"

// cancelWait is how long an interrupted command waits to see that its cancellation has been read.
const cancelWait = time.Second

var (
	errDisconnected = errors.New("the connection to patchbay's daemon was lost")
	errInterrupted  = errors.New("interrupted")
)

// A terminalClient is a command's one session with a proxy, through the front that real clients use.
type terminalClient struct {
	cmd       *cobra.Command
	outbox    *wire.Outbox
	lastID    int64
	responses chan wire.Message // closed when no more can come
	hangUp    func()
	own       control.Target // nil unless the proxy is in this process
}

// newTerminalClient speaks MCP over conn. HangUp closes conn, and ends whatever was started to serve it.
func newTerminalClient(cmd *cobra.Command, conn io.ReadWriter, hangUp func()) *terminalClient {
	c := &terminalClient{
		cmd: cmd, outbox: wire.NewOutbox(conn, wire.Lines), responses: make(chan wire.Message, 1), hangUp: hangUp,
	}
	go c.outbox.Run() //nolint:errcheck // a failure shows as a missing answer
	go c.read(conn)
	return c
}

func (c *terminalClient) close() {
	c.outbox.Close()
	c.hangUp()
}

func (c *terminalClient) initialize() error {
	info := wire.Object{
		wire.Field("name", wire.String(shellClientName)), wire.Field("version", wire.String(version.String())),
	}
	_, err := c.request(call.Initialize, wire.Object{
		wire.Field("protocolVersion", wire.String(mcp.LATEST_LEGACY_PROTOCOL_VERSION)),
		wire.Field("capabilities", wire.Value(`{"elicitation":{"form":{}}}`)),
		wire.Field("clientInfo", info.Value()),
	})
	c.outbox.Send(wire.Message{Method: call.Initialized})
	return err
}

func (c *terminalClient) read(answers io.Reader) {
	defer close(c.responses)
	for frames := wire.NewReader(answers, math.MaxInt); ; {
		frame, err := frames.Next()
		if err != nil {
			return
		}
		switch m, _ := wire.Parse(frame); {
		case m.IsRequest():
			c.outbox.Send(answerQuestion(c.cmd, m))
		case m.IsResponse():
			c.responses <- m
		}
	}
}

// request asks one thing, and waits for the answer.
func (c *terminalClient) request(method string, params wire.Object) (wire.Object, error) {
	c.lastID++
	c.outbox.Send(wire.Message{ID: wire.Int(c.lastID), Method: method, Params: params})
	select {
	case response, ok := <-c.responses:
		// A request other than a call goes undelivered only when the daemon has dismissed this command.
		if !ok || method != call.ToolsCall && response.Error.Get("data", "delivery") != nil {
			return nil, errDisconnected
		}
		if response.Error != nil {
			return nil, wire.DecodeError(response.Error)
		}
		return response.Result, nil
	case <-c.cmd.Context().Done():
		c.cancelLast()
		return nil, errInterrupted
	}
}

// cancelLast cancels the request in flight. A daemon drops what it has not read when its client hangs up,
// so a ping follows, whose answer shows that it has read this far.
func (c *terminalClient) cancelLast() {
	cancellation := wire.Object{wire.Field("requestId", wire.Int(c.lastID))}
	c.outbox.Send(wire.Message{Method: call.Cancelled, Params: cancellation})
	c.outbox.Send(wire.Message{ID: wire.Int(c.lastID + 1), Method: call.Ping})
	select {
	case <-c.responses:
	case <-time.After(cancelWait):
	}
}

// findTool returns the definition of a tool, or nil.
func (c *terminalClient) findTool(name string) (wire.Value, error) {
	result, err := c.request(call.FindTool, wire.Object{wire.Field("name", wire.String(name))})
	return result.Get("tool"), err
}

// callTool sends a call once. Whatever becomes of the connection, it is never sent again.
func (c *terminalClient) callTool(name string, arguments wire.Value) (wire.Object, error) {
	params := wire.Object{wire.Field("name", wire.String(name)), wire.Field("arguments", arguments)}
	result, err := c.request(call.ToolsCall, params)
	if errors.Is(err, errDisconnected) || errors.Is(err, errInterrupted) {
		text := fmt.Sprintf("The call has no answer: %v. %s", err, call.Unknown.Advice())
		return call.Unanswered(call.ToolsCall, call.Unknown, text).Result, nil
	}
	return result, err
}

// answerQuestion puts a yes-or-no question to the person at the terminal, and declines a form with fields.
func answerQuestion(cmd *cobra.Command, question wire.Message) wire.Message {
	result := wire.Object{wire.Field("action", wire.String("decline"))}
	message := redact.Printable(question.Params.Get("message").Text())
	if len(question.Params.Get("requestedSchema").Get("properties").Object()) > 0 {
		warnf(cmd, "declined a form, which a terminal cannot fill in: %s", message)
	} else if agrees(cmd, message+"\nGo ahead?") {
		result = result.With("action", wire.String("accept")).With("content", wire.EmptyObject)
	}
	return wire.Message{ID: question.ID, Result: result}
}
