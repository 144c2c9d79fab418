package bench

import (
	"bufio"
	"bytes"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// BenchmarkAuditAndMetrics times a small HTTP call through two patchbays, in turns. One writes an audit file and is
// scraped every second, and the other does neither. The target is 10%. Both count their calls, since that cannot be
// turned off; BenchmarkStage in internal/observe has its cost.
func BenchmarkAuditAndMetrics(b *testing.B) {
	const turn = 500 // calls
	plain, _ := serveOverHTTP(b, false)
	observed, audit := serveOverHTTP(b, true)
	scrapes := time.Tick(time.Second)
	timeCalls := func(url string, scrapes <-chan time.Time) time.Duration {
		began := time.Now()
		for range turn {
			callEcho(b, url)
		}
		select {
		case <-scrapes:
			require.Contains(b, exchange(b, http.MethodGet, url+"/metrics", "", nil), "patchbay_calls_total")
		default:
		}
		return time.Since(began) / turn
	}

	var without, with []time.Duration
	for b.Loop() {
		without, with = append(without, timeCalls(plain, nil)), append(with, timeCalls(observed, scrapes))
	}
	require.Eventually(b, func() bool {
		lines, _ := os.ReadFile(audit)
		return bytes.Count(lines, []byte(`"event":"call"`)) == turn*len(with)
	}, mcptest.Patience, 100*time.Millisecond, "every call is in the file")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(meanMicros(without), "plain-µs")
	b.ReportMetric(meanMicros(with), "observed-µs")
	b.ReportMetric(100*(meanMicros(with)/meanMicros(without)-1), "%added")
}

// meanMicros is no median, which would leave out the turns that a batch or a scrape falls into.
func meanMicros(times []time.Duration) float64 {
	var sum time.Duration
	for _, t := range times {
		sum += t
	}
	return sum.Seconds() * 1e6 / float64(len(times))
}

func serveOverHTTP(b *testing.B, audited bool) (url, audit string) {
	cmd := install(b, mcptest.NewServer(b, "a", mcptest.Legacy))("serve")
	if config := cmd.Args[slices.Index(cmd.Args, "--config")+1]; audited {
		text, err := os.ReadFile(config)
		require.NoError(b, err)
		audit = config + ".audit"
		require.NoError(b, os.WriteFile(config, append([]byte(`{"audit":`+mcptest.Encode(audit)+","), text[1:]...), 0o600))
	}
	cmd.Args = append(cmd.Args, "--http", ":0")
	stderr, err := cmd.StderrPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		require.NoError(b, cmd.Process.Signal(os.Interrupt))
		require.NoError(b, cmd.Wait())
	})
	for log := bufio.NewScanner(stderr); log.Scan() && !strings.Contains(log.Text(), "ready"); {
		url += regexp.MustCompile(`http://[\d.:]+`).FindString(log.Text())
	}
	return url, audit
}

// callEcho does as little as a client can, so that patchbay's part of the time is as large as it gets.
func callEcho(b *testing.B, url string) {
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call",` +
		`"params":{"name":"a__echo","arguments":{"text":"hello"},"_meta":{` +
		`"` + mcptest.Meta + `protocolVersion":"` + string(mcptest.Modern) + `",` +
		`"` + mcptest.Meta + `clientCapabilities":{},` +
		`"` + mcptest.Meta + `clientInfo":{"name":"bench","version":"1"}}}}`
	answer := exchange(b, http.MethodPost, url+"/mcp", request, http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {string(mcptest.Modern)}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"a__echo"},
	})
	if !strings.Contains(answer, "a ran echo") {
		b.Fatal(answer)
	}
}

func exchange(b *testing.B, method, url, body string, header http.Header) string {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(b, err)
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	return string(answer)
}
