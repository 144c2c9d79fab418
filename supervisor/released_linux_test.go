package supervisor

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/identity"
)

// A server whose home was not found would lose all that it had stored there.
func TestAReleasedPrivateHomeIsFound(t *testing.T) {
	opts := Options{
		StateDir: "../testdata/0.2.0/state", ConfigPath: "/home/ada/team.yaml",
		Identity: identity.OfToken("ada", "sample-token-for-ada-only"),
	}
	assert.FileExists(t, filepath.Join(privateFolder(opts, "diary"), "home", "entry"))
}
