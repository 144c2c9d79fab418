package state

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEmptyPathLeadsNowhere(t *testing.T) {
	_, err := Follow("")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
