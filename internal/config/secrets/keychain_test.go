package secrets

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMissingBusIsNamedAsTheCause(t *testing.T) {
	_, err := askKeychain(t.Context(), func() (string, error) {
		return "", &exec.Error{Name: "dbus-launch", Err: exec.ErrNotFound}
	})
	assert.ErrorContains(t, err, "no D-Bus session")
}
