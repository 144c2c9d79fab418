package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBriefKeepsTwoFigures(t *testing.T) {
	for exact, want := range map[string]string{
		"87.4us": "87µs", "1234us": "1.2ms", "345.6ms": "350ms", "12.34s": "12s",
		"125s": "2m 5s", "3h4m5s": "3h 4m", "50h": "2d 2h",
	} {
		d, _ := time.ParseDuration(exact)
		assert.Equal(t, want, Brief(d))
	}
}
