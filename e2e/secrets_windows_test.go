package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWindowsRunsACommandForASecret(t *testing.T) {
	r := newRig(t)
	r.env["V"] = "a & echo b"
	s := r.child("a", legacy, object{"env": object{"A": `${cmd:echo "two words"!}`, "B": "${cmd:echo ${V}}"}})
	r.connect(legacy)
	assert.Subset(t, s.AwaitStart(1).Env, map[string]string{"A": `"two words"!`, "B": "a & echo b"})
}
