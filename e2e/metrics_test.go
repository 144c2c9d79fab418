package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// fetch returns what the endpoint at url serves at another path.
func (r *rig) fetch(url, path string) string {
	response, err := http.Get(strings.TrimSuffix(url, "/mcp") + path)
	require.NoError(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	require.Equal(r.t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func TestMetricsAndStatusCountCallsAndRestarts(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy, object{"maxConcurrent": 1})
	s.AddTool("fail", replying(mcptest.Text("no").With(object{"isError": true})))
	s.AddTool(unruly, nil)
	url := r.listen()
	c := r.dial(url, legacy)
	for _, tool := range []string{
		"a__echo", "a__crash", "a__echo", "a__fail", unruly, "a__invented", "patchbay__invented",
	} {
		c.Call(tool, nil)
	}
	c.Begin("a__hold", nil)
	s.AwaitCall("hold")
	c.Begin("a__hold", nil)
	var metrics string
	keepDoing(t, func() bool {
		metrics = r.fetch(url, "/metrics")
		return strings.Contains(metrics, `patchbay_calls_queued{server="a"} 1`)
	})
	assert.Subset(t, strings.Split(metrics, "\n"), []string{
		`patchbay_calls_total{outcome="ok",server="a",tool="echo"} 2`,
		`patchbay_calls_total{outcome="ok",server="a",tool="<img src=x>\"\n{"} 1`,
		`patchbay_calls_total{outcome="error",server="a",tool="fail"} 1`,
		`patchbay_calls_total{outcome="unknown",server="a",tool="crash"} 1`,
		`patchbay_calls_total{outcome="error",server="",tool=""} 2`,
		`patchbay_call_duration_seconds_bucket{server="a",le="300"} 5`,
		`patchbay_call_duration_seconds_count{server="a"} 5`,
		`patchbay_server_restarts_total{server="a"} 1`,
		`patchbay_calls_in_flight{server="a"} 1`,
		`patchbay_server_state{server="a",state="ready"} 1`,
		`patchbay_server_state{server="a",state="failed"} 0`,
		`patchbay_server_tools{server="a"} 5`,
	})
	assert.NotContains(t, metrics, "invented")

	manual, err := os.ReadFile("../docs/observability.md")
	require.NoError(t, err)
	for _, family := range regexp.MustCompile(`# TYPE (patchbay_\w+)`).FindAllStringSubmatch(metrics, -1) {
		assert.Contains(t, string(manual), "`"+family[1]+"`")
	}

	var rows []struct {
		Calls, Errors                       int
		UptimeSeconds, MedianLatencySeconds float64
	}
	require.NoError(t, json.Unmarshal([]byte(r.succeed("status", "--json")), &rows))
	assert.Equal(t, []int{5, 2}, []int{rows[0].Calls, rows[0].Errors})
	assert.Positive(t, rows[0].UptimeSeconds)
	assert.Positive(t, rows[0].MedianLatencySeconds)
	assert.Regexp(t, `UPTIME +CALLS +ERRORS +LATENCY .*\na +ready .*s +5 +2 +\S+s `, r.succeed("status"))
}

func TestARemovedServersSeriesGoAndANewOnesStartAtZero(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern})
	r.save()
	url, entries := r.listen(), slices.Clone(r.servers)
	c := r.dial(url, legacy)
	assertEchoes(t, c, "a")
	late := c.Begin("a__hold", nil)
	held := s.AwaitCall("hold")

	r.remove("a")
	r.reload(c)
	held.Reply(mcptest.Text("done"))
	late.Wait()
	assert.NotContains(t, r.fetch(url, "/metrics"), `server="a"`)

	r.servers = entries
	r.save()
	awaitTools(c, standardTools("a")...)
	assert.Contains(t, r.fetch(url, "/metrics"), `patchbay_call_duration_seconds_count{server="a"} 0`)
}
