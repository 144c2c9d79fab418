//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// failures maps each scenario that fails to the ids of its failing checks.
type failures map[string][]string

// The tools of these scenarios send a request to the client, which the modern
// era forbids. The fixture's own SDK refuses to, so no question reaches patchbay.
var legacyClientModernServer = failures{
	"tools-call-sampling":          {"tools-call-sampling"},
	"tools-call-elicitation":       {"tools-call-elicitation"},
	"elicitation-sep1034-defaults": {"elicitation-sep1034-general"},
	"elicitation-sep1330-enums":    {"elicitation-sep1330-general"},
}

var modernClientLegacyServer = failures{
	// The suite wants a tool to refuse a request that lacks the sampling capability.
	// A legacy server learns capabilities once for all clients, and sampling is among them.
	"server-stateless": {"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"},
	// The suite wants the question under the fixture's key, "user_name". A legacy
	// request carries no key, so patchbay chooses one.
	"input-required-result-basic-elicitation": {"sep-2322-elicitation-incomplete"},
	// A legacy server keeps the roots that it is given, so one that clients share is given none.
	"input-required-result-basic-list-roots": {"sep-2322-list-roots-incomplete"},
	// The suite wants three questions in one round, one of them for roots. A legacy
	// server sends each by itself, and nothing says that more will follow.
	"input-required-result-multiple-input-requests": {"sep-2322-multiple-inputs-incomplete"},
	// In the legacy era the fixture's SDK asks one round, and returns the second as the final result.
	"input-required-result-multi-round": {"sep-2322-multi-round-r2"},
}

// racingScenario does not cross from a modern client to a legacy server either,
// but often seems to. The server, told of both capabilities, asks for sampling
// and elicitation at once, and the client has only the first. The suite is
// content if that question arrives before the refusal of the other ends the call.
const racingScenario = "input-required-result-capability-check"

func TestConformance(t *testing.T) {
	for _, pairing := range []struct {
		client, server string
		required       int
		cannotCross    failures
	}{
		{legacy, legacy, 30, failures{}},
		{modern, modern, 37, failures{}},
		{legacy, modern, 30, legacyClientModernServer},
		{modern, legacy, 37, modernClientLegacyServer},
	} {
		t.Run(fmt.Sprintf("client %s server %s", pairing.client, pairing.server), func(t *testing.T) {
			proxy, url := serveHTTP(t, config{
				MaxNameLength: 64,
				Servers:       map[string]server{"fixture": {URL: startFixture(t, pairing.server), Prefix: new("")}},
			})
			proxy.awaitReady(t, "fixture")
			scenarios := requiredScenarios(t, pairing.client)
			require.Len(t, scenarios, pairing.required)

			failed := runSuite(t, url, pairing.client, scenarios)
			t.Logf("%d of %d required scenarios pass", len(scenarios)-len(failed), len(scenarios))
			if pairing.client == modern && pairing.server == legacy {
				delete(failed, racingScenario)
			}
			assert.Equal(t, pairing.cannotCross, failed)
		})
	}
}

// startFixture runs the Go SDK's conformance server, and returns its URL. It
// neither reports a port of its own choosing nor says when it is listening.
func startFixture(t *testing.T, revision string) string {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	require.NoError(t, free.Close())

	start(t, exec.CommandContext(t.Context(), fixture, "-http", address, fmt.Sprint("-stateless=", revision == modern)))
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, patience, 10*time.Millisecond, "the fixture is not listening")
	return "http://" + address + "/mcp"
}

func requiredScenarios(t *testing.T, revision string) []string {
	t.Helper()
	data, err := os.ReadFile(packageFile("conformance", "requirements/"+revision+".yaml"))
	require.NoError(t, err)
	var requirements struct{ Server []string }
	require.NoError(t, yaml.Unmarshal(data, &requirements))
	return requirements.Server
}

// runSuite returns the failures among scenarios. The suite runs others too, and does not score them.
func runSuite(t *testing.T, url, revision string, scenarios []string) failures {
	t.Helper()
	results := t.TempDir()
	output, verdict := exec.CommandContext(t.Context(), node, script("conformance"), "server",
		"--url", url, "--requirements", revision, "--output-dir", results).CombinedOutput()

	failed := failures{}
	for _, scenario := range scenarios {
		reports, err := filepath.Glob(filepath.Join(results, "server-"+scenario+"-????-??-??T*", "checks.json"))
		require.NoError(t, err)
		require.Len(t, reports, 1, "reports of %s; the suite printed:\n%s", scenario, output)
		for _, c := range readChecks(t, reports[0]) {
			if c.Status == "FAILURE" {
				failed[scenario] = append(failed[scenario], c.ID)
			}
			if c.Status == "FAILURE" || c.Status == "WARNING" {
				t.Logf("%s in %s: %s", c.Status, scenario, c.ErrorMessage)
			}
		}
	}
	require.Equal(t, len(failed) == 0, verdict == nil,
		"the suite's exit status (%v) disagrees with its reports:\n%s", verdict, output)
	return failed
}

type check struct{ ID, Status, ErrorMessage string }

func readChecks(t *testing.T, path string) (checks []check) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &checks))
	require.NotEmpty(t, checks, path)
	return checks
}
