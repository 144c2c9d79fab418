package supervisor

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/config"
	"patchbay/internal/downstream/sandbox/egress"
)

func TestOnlyTheFirstRefusedHostsAreKept(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.begin()
		rules := &config.Sandbox{Network: config.NetworkListed}
		for i := range maxRefusals + 1 {
			r.noteRefusal(rules, egress.Refusal{To: config.Host{Name: fmt.Sprintf("a%d.test", i), Port: 443}})
		}
		assert.Len(t, r.refusals, maxRefusals)
	})
}
