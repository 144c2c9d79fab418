package script

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheTimeoutLeavesOutSuspensions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancelCause(t.Context())
		began, c := time.Now(), startClock(time.Minute, stop)
		for range 2 {
			time.Sleep(20 * time.Second)
			c.setSuspended(true)
			time.Sleep(9 * time.Minute)
			c.setSuspended(false)
		}
		<-ctx.Done()
		assert.Equal(t, errTimeout, context.Cause(ctx))
		assert.Equal(t, 19*time.Minute, time.Since(began))
	})
}

func TestASuspensionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancelCause(t.Context())
		began, r := time.Now(), &run{Script: Script{People: new(Waits)}, clock: startClock(time.Minute, stop)}
		defer r.clock.stop()
		time.AfterFunc(time.Second, func() { r.People.Begin() })
		_, err := r.awaitAnswer(ctx)
		assert.Error(t, err)
		assert.Equal(t, errUnanswered, context.Cause(ctx))
		assert.Equal(t, time.Second+maxSuspension, time.Since(began))
	})
}
