package published

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEntryIsTakenUpToEachLimitAndNoFurther(t *testing.T) {
	list := func(item string, count int) string {
		return "[" + strings.Repeat(item+",", count-1) + item + "]"
	}
	for _, tt := range []struct {
		limit   int
		refusal string
		entry   func(size int) string
	}{
		{maxMethods, "more than 100 packages", func(size int) string {
			return `{"name": "com.example/wiki", "packages": ` + list("{"+npm+"}", size) + "}"
		}},
		{maxInputs, "more than 500 arguments", func(size int) string {
			return withPackage(npm, `"packageArguments": `+list(`{"value": "a"}`, size))
		}},
		{maxInputs, "more than 500 variables", func(size int) string {
			const argument = `"packageArguments": [{"value": %q, "variables": {"a": {"default": "b"}}}]`
			return withPackage(npm, fmt.Sprintf(argument, strings.Repeat("{a}", size)))
		}},
		{maxFileSize, "1 MiB", func(size int) string {
			return withPackage(npm) + strings.Repeat(" ", size-len(withPackage(npm)))
		}},
	} {
		take := func(size int) error {
			path := filepath.Join(t.TempDir(), "server.json")
			require.NoError(t, os.WriteFile(path, []byte(tt.entry(size)), 0o600))
			if _, err := ReadFile(path); err != nil {
				return err
			}
			_, err := convert(tt.entry(size), Request{})
			return err
		}
		assert.NoError(t, take(tt.limit), tt.refusal)
		assert.ErrorContains(t, take(tt.limit+1), tt.refusal)
	}
}
