package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestManualHasEveryKey(t *testing.T) {
	manual := readText(t, "../../docs/configuration.md")
	var check func(section)
	check = func(s section) {
		for _, k := range s {
			for _, name := range k.names {
				assert.True(t, strings.Contains(manual, "`"+name+"`"), "the manual lacks %s", name)
			}
			if _, foreign := k.value.(ignored); !foreign {
				row := "\n| `" + k.names[0] + "` |"
				assert.True(t, strings.Contains(manual, row), "the manual has no row for %s", k.names[0])
			}
			if nested, ok := k.value.(section); ok {
				check(nested)
			}
		}
	}
	check(newFileDraft("").keys())
	check(new(profileDraft).keys())
	check(new(Scripts).keys())
	check(slices.Concat(new(httpDraft).keys(), new(httpDraft).tlsKeys(), new(tokenDraft).keys(), new(oidcDraft).keys()))
}

var configBlock = regexp.MustCompile("(?ms)^```(?:yaml|json)\n(.*?)^```")

// manualExamples returns each YAML and JSON block of the manual, by its page and line.
func manualExamples(t *testing.T) map[string]string {
	t.Helper()
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	examples := map[string]string{}
	for _, page := range append(pages, "../../README.md") {
		text := readText(t, page)
		for _, at := range configBlock.FindAllStringSubmatchIndex(text, -1) {
			line := 1 + strings.Count(text[:at[0]], "\n")
			examples[fmt.Sprintf("%s:%d", filepath.Base(page), line)] = text[at[2]:at[3]]
		}
	}
	require.NotEmpty(t, examples)
	return examples
}

func TestManualExamplesLoadWithoutWarnings(t *testing.T) {
	tempHome(t)
	variable := regexp.MustCompile(`\$\{([A-Z_]+)\}`)
	for place, example := range manualExamples(t) {
		t.Run(place, func(t *testing.T) {
			for _, match := range variable.FindAllStringSubmatch(example, -1) {
				t.Setenv(match[1], "long-enough-for-a-token-"+match[1])
			}
			for _, warning := range mustParse(t, example).Warnings {
				assert.Contains(t, warning, "there are no servers", "an example may only leave out its servers")
			}
		})
	}
}

func TestExampleLoadsWithoutWarnings(t *testing.T) {
	c, err := Load("../../config.yaml.example")
	require.NoError(t, err)
	assert.Empty(t, c.Warnings)
	require.NotEmpty(t, c.Servers)
	for _, s := range c.Servers {
		assert.NoError(t, s.Problem, s.Name)
	}
}
