package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

type (
	object = mcptest.Object
	raw    = mcptest.JSON
	era    = mcptest.Era
)

const (
	legacy = mcptest.Legacy
	modern = mcptest.Modern
	meta   = mcptest.Meta
)

// The JSON-RPC error codes that the tests expect.
const (
	parseError         = -32700
	invalidRequest     = -32600
	methodNotFound     = -32601
	invalidParams      = -32602
	resourceNotFound   = -32002
	headerMismatch     = -32020
	unsupportedVersion = -32022
)

// front is how a client reaches patchbay.
type front struct {
	transport string
	era       era
}

// back is how patchbay reaches a server.
type back front

func (f front) String() string { return f.transport + "-" + string(f.era) }
func (b back) String() string  { return front(b).String() }

func (b back) handler(s *mcptest.Server) http.Handler {
	return map[string]http.Handler{"http": s.HTTP(), "sse": s.SSE(), "ws": s.WebSocket()}[b.transport]
}

var (
	eras    = []era{legacy, modern}
	fronts  = []front{{"stdio", legacy}, {"stdio", modern}, {"http", legacy}, {"http", modern}}
	remotes = []back{{"http", legacy}, {"http", modern}, {"sse", legacy}, {"ws", legacy}, {"ws", modern}}
	backs   = append([]back{{"stdio", legacy}, {"stdio", modern}}, remotes...)
)

// each runs a parallel subtest, with a rig of its own, for each value.
func each[T any](t *testing.T, values []T, test func(*testing.T, *rig, T)) {
	t.Parallel()
	for _, value := range values {
		t.Run(fmt.Sprint(value), func(t *testing.T) { test(t, newRig(t), value) })
	}
}

// eachCase is each for a table of named cases.
func eachCase[T any](t *testing.T, cases map[string]T, test func(*testing.T, *rig, T)) {
	t.Parallel()
	for name, value := range cases {
		t.Run(name, func(t *testing.T) { test(t, newRig(t), value) })
	}
}

// eachPairing runs a test for the four pairings of a client's era and a server's.
func eachPairing(t *testing.T, test func(t *testing.T, r *rig, clientEra, serverEra era)) {
	pairs := [][2]era{{legacy, legacy}, {legacy, modern}, {modern, legacy}, {modern, modern}}
	each(t, pairs, func(t *testing.T, r *rig, pair [2]era) {
		test(t, r, pair[0], pair[1])
	})
}

// toolNames lists the servers' tools, without patchbay's own.
func toolNames(c *mcptest.Client) []string {
	return slices.DeleteFunc(c.List(mcptest.Tools).Each("name"), func(name string) bool {
		return strings.HasPrefix(name, "patchbay__")
	})
}

// standardTools returns the names under which an unaltered server's tools are listed.
func standardTools(server string) []string {
	return []string{server + "__echo", server + "__hold", server + "__crash"}
}

// awaitTools waits until the client has been told of a list with just these names.
func awaitTools(c *mcptest.Client, names ...string) {
	for {
		notices := len(c.Received(mcptest.Tools.Changed))
		if sorted(toolNames(c)) == sorted(names) {
			return
		}
		c.Await(mcptest.Tools.Changed, notices+1)
	}
}

func sorted(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

// assertDelivery checks that a call to a tool got patchbay's verdict in place of an answer.
func assertDelivery(t *testing.T, want string, reply mcptest.Message) {
	t.Helper()
	assert.Equal(t, want, deliveryVerdict(reply), "in %.500s", reply.Raw)
	assert.Equal(t, raw("true"), reply.Result.Get("isError"))
}

// assertEchoes checks that a server can be called.
func assertEchoes(t *testing.T, c *mcptest.Client, server string) {
	t.Helper()
	reply := c.Call(server+"__echo", nil)
	assert.Equal(t, server+" ran echo", reply.Text(), "in %.500s", reply.Raw)
}

// refused reports whether a reply is an error of either kind.
func refused(reply mcptest.Message) bool {
	return reply.Error != "" || reply.Result.Get("isError") == "true"
}

// replying returns a Handler that always gives the same result.
func replying(result object) mcptest.Handler { return func(c *mcptest.Call) { c.Reply(result) } }

func resource(uri string) object { return object{"name": "resource", "uri": uri} }

// readBy reads a resource and returns the name of the server that answered.
func readBy(c *mcptest.Client, uri string) string {
	return strings.Join(c.Result("resources/read", object{"uri": uri}).Get("contents").Each("text"), "")
}

// deafen adds a tool, "deafen", after whose answer the server reads nothing more.
func deafen(s *mcptest.Server) {
	s.AddTool("deafen", func(c *mcptest.Call) {
		c.Reply(mcptest.Text("not listening"))
		c.Stall()
	})
}

// startSlowly keeps the server's next processes from reading until release is called.
func startSlowly(s *mcptest.Server) (release func()) {
	released := make(chan struct{})
	s.OnStart(func(p *mcptest.Process) {
		select {
		case <-released:
		case <-p.Done():
		}
	})
	return func() { close(released) }
}

const noDatabase = "cannot open the database"

// failToStart is for Server.OnStart.
func failToStart(p *mcptest.Process) { p.Exit(1, noDatabase) }

// probe returns the method by which an era's servers are checked for life.
func probe(era era) string {
	if era == modern {
		return "server/discover"
	}
	return "ping"
}

// keepDoing plays a peer that acts at a steady pace, until act reports that it
// has had its effect.
func keepDoing(t *testing.T, act func() (done bool)) {
	t.Helper()
	pace, timeout := time.Tick(20*time.Millisecond), time.After(mcptest.Patience)
	for !act() {
		select {
		case <-pace:
		case <-timeout:
			t.Fatal("gave up waiting for an effect")
		}
	}
}

func deliveryVerdict(reply mcptest.Message) string {
	return reply.Result.Get("_meta", "patchbay/delivery").Text()
}
