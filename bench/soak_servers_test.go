//go:build linux

package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// Each reload gives "relaunched" a new environment and adds or removes "transient". Calls do not wait for
// "impatient" to restart, so that some are not delivered. Scripts call "searched", and each identity has an
// instance of "personal".
var soakServerNames = []string{
	"legacy", "modern", "relaunched", "impatient", "transient", "confined", "searched", "personal",
}

// soakServers makes the entries of those servers.
type soakServers struct {
	record  string // the file in which they all note their calls
	sandbox any    // the rules, or false where the system cannot enforce them
}

func newSoakServers(t *testing.T, binary string) soakServers {
	record := filepath.Join(t.TempDir(), "record")
	require.NoError(t, os.WriteFile(record, nil, 0o600))
	// With a list of hosts, each start also opens listeners in patchbay.
	rules := mcptest.Object{"write": []string{record}, "network": []string{"localhost:5432"}}
	if output, err := confinedHome(t, binary, rules).command("check").CombinedOutput(); err != nil {
		t.Logf("no server is confined, because one does not start here:\n%s", output)
		return soakServers{record, false}
	}
	return soakServers{record, rules}
}

func (s soakServers) entries(generation int) mcptest.Object {
	entry := func(more mcptest.Object, flags ...string) mcptest.Object {
		// At the usual backoff the soak would mostly wait.
		return fastEntry(append(flags, "-record", s.record)...).With(mcptest.Object{"maxBackoff": "50ms"}).With(more)
	}
	ownKey := mcptest.Object{keyVariable: "${user:SOAK_KEY}"}
	return mcptest.Object{
		"legacy":     entry(nil),
		"modern":     entry(nil, "-modern"),
		"relaunched": entry(mcptest.Object{"env": mcptest.Object{"GENERATION": generation}}),
		"impatient":  entry(mcptest.Object{"readyWait": "1ms"}, "-modern"),
		"transient":  entry(mcptest.Object{"disabled": generation%2 == 1}),
		"confined":   entry(mcptest.Object{"sandbox": s.sandbox}),
		"searched":   entry(mcptest.Object{"expose": "search"}, "-modern"),
		"personal":   entry(mcptest.Object{"scope": "user", "env": ownKey, "sandbox": s.sandbox}),
	}
}
