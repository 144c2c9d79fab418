//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestAScriptMovesAMegabytePastTheModel(t *testing.T) {
	t.Parallel()
	from, to := t.TempDir(), t.TempDir()
	var document strings.Builder
	for line := 0; document.Len() < 1<<20; line++ {
		fmt.Fprintf(&document, "Line %d has \"quotes\", a \\ and an é.\n", line)
	}
	require.NoError(t, os.WriteFile(filepath.Join(from, "page.md"), []byte(document.String()), 0o600))

	files := func(dir string) object {
		return object{"command": node, "args": []string{script("server-filesystem"), dir}, "expose": "search"}
	}
	servers := object{"from": files(from), "to": files(to)}
	entry := fmt.Sprintf(`{"command": %q, "args": ["serve", "--config", "<project>/patchbay.json"]}`, patchbay)
	tr := newTrial(t, claudeCode(nil), scenario{files: map[string]string{
		"project/patchbay.json": string(mcptest.Encode(object{"scripts": true, "mcpServers": servers})),
		".claude.json":          `{"mcpServers": {"patchbay": ` + entry + `}}`,
	}})

	code := fmt.Sprintf(`const {content} = await tools.call("from__read_text_file", {path: %q})
		await tools.call("to__write_file", {path: %q, content})
		return content.split("\n").length - 1`, filepath.Join(from, "page.md"), filepath.Join(to, "page.md"))
	tr.model.begin([][]toolUse{{{tr.toolName("patchbay", "patchbay__script"), object{"code": code}}}})
	output := tr.run(t, tr.command[0], tr.command[1:]...)

	results := tr.model.conversation().results
	require.Len(t, results, 1, output)
	require.Contains(t, results[0], fmt.Sprint(strings.Count(document.String(), "\n")))
	assert.Less(t, len(results[0]), 2000)
	assert.True(t, document.String() == readFile(t, filepath.Join(to, "page.md")), "the copy differs")
	t.Logf("%d bytes were moved, and %d reached the model", document.Len(), len(results[0]))
}
