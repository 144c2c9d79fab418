//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestConformanceAsAClient(t *testing.T) {
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-tags", "interop", "-o", bin, "./driver")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	for revision, required := range map[string]int{legacy: 18, modern: 32} {
		t.Run(revision, func(t *testing.T) {
			data, err := os.ReadFile(packageFile("conformance", "requirements/"+revision+".yaml"))
			require.NoError(t, err)
			var requirements struct{ Client []string }
			require.NoError(t, yaml.Unmarshal(data, &requirements))
			require.Len(t, requirements.Client, required)

			results := t.TempDir()
			output, verdict := exec.CommandContext(t.Context(), node, script("conformance"),
				"client", "--requirements", revision,
				"--command", filepath.Join(bin, "driver")+" "+patchbay,
				"--timeout", "120000", "--output-dir", results).CombinedOutput()
			passed := 0
			for _, scenario := range requirements.Client {
				if t.Run(scenario, func(t *testing.T) { assertClean(t, results, scenario) }) {
					passed++
				}
			}
			t.Logf("%d of %d required scenarios pass", passed, required)
			assert.NoError(t, verdict, "the suite printed:\n%s", output[max(0, len(output)-6000):])
		})
	}
}

// assertClean takes a warning for a failure, as the suite does with a client.
func assertClean(t *testing.T, results, scenario string) {
	reports, err := filepath.Glob(filepath.Join(results, scenario+"-????-??-??T*"))
	require.NoError(t, err)
	require.Len(t, reports, 1)
	stderr, err := os.ReadFile(filepath.Join(reports[0], "stderr.txt"))
	require.NoError(t, err)
	for _, c := range readChecks(t, filepath.Join(reports[0], "checks.json")) {
		assert.NotContains(t, []string{"FAILURE", "WARNING"}, c.Status, "%s: %s\n%s", c.ID, c.ErrorMessage, stderr)
	}
}
