package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheSavedLogOfAServerThatARunningPatchbayLacksIsNoError(t *testing.T) {
	r := newRig(t)
	r.add("a", object{"command": "no-such-program"})
	r.child("b", legacy)
	r.save()
	_, status := r.run("check", "a")
	assert.Equal(t, 1, status)

	r.set("a", object{"disabled": true})
	r.save()
	assertEchoes(t, r.connect(legacy), "b")
	assert.Contains(t, r.succeed("logs", "a"), "no-such-program")
	assert.Regexp(t, `(?s)no-such-program.*nothing to follow.*disabled`, r.succeed("logs", "a", "--follow"))
}
