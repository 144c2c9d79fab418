package config

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readManual(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	return string(manual)
}

func TestManualHasEveryKey(t *testing.T) {
	manual := readManual(t)
	var check func(section)
	check = func(s section) {
		for _, k := range s {
			for _, name := range k.names {
				assert.True(t, strings.Contains(manual, "`"+name+"`"), "the manual lacks %s", name)
			}
			if _, foreign := k.value.(ignored); !foreign {
				assert.True(t, strings.Contains(manual, "\n| `"+k.names[0]+"` |"), "the manual has no row for %s", k.names[0])
			}
			if nested, ok := k.value.(section); ok {
				check(nested)
			}
		}
	}
	check(newFile("").keys())
	check(new(profileDraft).keys())
	check(new(Scripts).keys())
	check(slices.Concat(new(httpDraft).keys(), new(httpDraft).tlsKeys(), new(tokenDraft).keys(), new(oidcDraft).keys()))
}

func TestManualSamplesLoad(t *testing.T) {
	samples := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllStringSubmatch(readManual(t), -1)
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		assert.Empty(t, mustParse(t, sample[1]).Warnings)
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
