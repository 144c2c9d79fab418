package await

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestResultPassesOnWhatTheWorkReturns(t *testing.T) {
	result, err := Result(t.Context(), func() (string, error) { return "half", io.ErrUnexpectedEOF })
	assert.Equal(t, "half", result)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestResultGivesTheCauseWhenTheContextEndsFirst(t *testing.T) {
	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	result, err := Result(ctx, func() (string, error) {
		cancel(interrupted)
		<-t.Context().Done()
		return "late", nil
	})
	assert.Empty(t, result)
	assert.ErrorIs(t, err, interrupted)
}

func TestAtMostSaysWhetherTheWorkFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.True(t, AtMost(time.Minute, func() { time.Sleep(time.Second) }))
		assert.False(t, AtMost(time.Minute, func() { <-t.Context().Done() }))
	})
}
