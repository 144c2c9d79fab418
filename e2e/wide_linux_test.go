package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// wideValues are an object with distinct names and two arrays, of 6 MiB each.
func wideValues() (object, numbers, texts string) {
	const size = 6 << 20
	var members strings.Builder
	for i := 0; members.Len() < size; i++ {
		fmt.Fprintf(&members, `"%x":0,`, i)
	}
	object = "{" + members.String() + `"":0}`
	numbers = "[" + strings.Repeat("0,", size/2) + "0]"
	texts = "[" + strings.Repeat(`"1",`, size/4) + `"1"]`
	return object, numbers, texts
}

func TestAWideRequestTakesModestMemory(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector multiplies memory")
	}
	wide, numbers, texts := wideValues()
	capable := func(capabilities string) string {
		return `"_meta":{"` + meta + `protocolVersion":"2026-07-28","` + meta + `clientCapabilities":` + capabilities + `}`
	}
	elicits := capable(`{"elicitation":{}}`)
	type request struct{ method, name, params string }
	eachCase(t, map[string]request{
		"capabilities": {"tools/call", "a__t", capable(wide)},
		"extensions": {"initialize", "", `"protocolVersion":"2025-11-25",` +
			`"capabilities":{"tasks":{},"extensions":` + wide + `}`},
		"repair":         {"tools/call", "a__t", elicits + `,"arguments":{"list":` + texts + `}`},
		"mirrored":       {"tools/call", "a__t", elicits + `,"arguments":` + wide},
		"mirrored value": {"tools/call", "a__t", elicits + `,"arguments":{"region":` + numbers + `}`},
		"later round":    {"tools/call", "a__t", elicits + `,"requestState":"s","arguments":` + wide},
		"own tool":       {"tools/call", "patchbay__search", elicits + `,"arguments":` + wide},
		"found tool":     {"tools/call", "patchbay__call", elicits + `,"arguments":{"name":"a__t","arguments":` + wide + `}`},
		"completion":     {"completion/complete", "", elicits + `,"ref":` + wide},
	}, func(t *testing.T, r *rig, q request) {
		s := mcptest.NewServer(t, "a", modern)
		r.remote("a", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ContentLength < 1<<20 {
				s.HTTP().ServeHTTP(w, r)
				return
			}
			_, _ = io.Copy(io.Discard, r.Body) // decoding it would take the test seconds
		}), object{"repairArguments": true, "expose": "search", "scope": "session"})
		s.SetList(mcptest.Tools, object{"name": "t", "inputSchema": raw(`{"type":"object","properties":{` +
			`"list":{"type":"array","items":{"type":"integer"}},"region":{"type":"string","x-mcp-header":"Region"}}}`)})
		p := r.serve("--http", "127.0.0.1:0")
		body := `{"jsonrpc":"2.0","id":1,"method":"` + q.method + `","params":{"name":"` + q.name + `",` + q.params + `}}`
		post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.url(), strings.NewReader(body))
		require.NoError(t, err)
		post.Header.Set("Content-Type", "application/json")
		if q.method != "initialize" {
			post.Header.Set("Mcp-Protocol-Version", string(modern))
			post.Header.Set("Mcp-Method", q.method)
			post.Header.Set("Mcp-Name", q.name)
		}
		response, err := http.DefaultClient.Do(post)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Contains(t, string(answer), `"id":1`)

		process, err := procfs.NewProc(p.cmd.Process.Pid)
		require.NoError(t, err)
		status, err := process.NewStatus()
		require.NoError(t, err)
		t.Logf("%d MB at the peak", status.VmHWM/1e6)
		assert.Less(t, status.VmHWM, uint64(100e6))
	})
}
