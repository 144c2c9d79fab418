package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWindowsDoesNotStartAConfinedServer(t *testing.T) {
	r := newRig(t)
	confined := r.child("a", legacy, object{"sandbox": true})
	r.child("b", legacy)
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "patchbay cannot confine a server on Windows")
	assert.Regexp(t, `b +ready`, output)
	assert.Empty(t, confined.Processes.All())
}
