package status

import (
	"fmt"
	"time"
)

// Usage sums up the tool calls to all instances of one server.
type Usage struct {
	Calls, Errors int
	Median, P95   time.Duration // of the latest calls
	Periods       []Period      // oldest first, each PeriodLength long
}

// PeriodLength is how long a Period is.
const PeriodLength = 15 * time.Second

// Period is the calls that ended in one stretch of time.
type Period struct {
	Calls, Errors int
	Spent         time.Duration
}

// Brief writes a duration with no more digits than a person takes in at a glance.
func Brief(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	}
	unit := time.Microsecond
	for d >= 100*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}
