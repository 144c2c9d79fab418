package version

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFilesThatNameTheReleaseAgree(t *testing.T) {
	for file, before := range map[string]string{
		".goreleaser.yaml":                     "version_template: ",
		"deploy/kubernetes/kustomization.yaml": "newTag: ",
		"docs/kubernetes.md":                   "/patchbay:",
	} {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		assert.Contains(t, string(text), before+release, file)
	}
}
