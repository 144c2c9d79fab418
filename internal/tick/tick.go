// Package tick puts patchbay's periodic checks on whole seconds, so that an idle process wakes once for all of them.
// Waking costs more than any of the checks.
package tick

import "time"

// Next returns the whole second that is nearest to a period from now. The period must be a second or more.
func Next(period time.Duration) time.Time { return time.Now().Add(period).Round(time.Second) }

// After is time.After for the time that Next returns.
func After(period time.Duration) <-chan time.Time { return time.After(time.Until(Next(period))) }
