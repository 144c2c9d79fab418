package call

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/identity"
	"patchbay/internal/wire"
)

func callOf(person string) *Call {
	return &Call{Method: ToolsCall, Caller: &Caller{Identity: identity.OfToken(person, "secret")}}
}

// fill issues tickets until one is refused, and returns their states.
func fill(tickets *Tickets[int], c *Call) (states []wire.Value) {
	for {
		state := tickets.Issue(c, len(states))
		if state == nil {
			return states
		}
		states = append(states, state)
	}
}

func TestOnePersonsTicketsLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tickets, ada := new(Tickets[int]), callOf("ada")
		states := fill(tickets, ada)
		require.Len(t, states, 1024)
		for i := range 7 {
			assert.Len(t, fill(tickets, callOf(strconv.Itoa(i))), 1024)
		}
		assert.Empty(t, fill(tickets, callOf("late")))

		kept, ok := tickets.Redeem(ada.With(ada.Params.With("requestState", states[7])))
		require.True(t, ok)
		assert.Equal(t, 7, kept)
		assert.Len(t, fill(tickets, ada), 1, "a ticket that is used makes room")

		time.Sleep(TicketLife + time.Second)
		assert.Len(t, fill(tickets, ada), 1024, "and so does one that expires")
	})
}
