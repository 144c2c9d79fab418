package policy

import (
	"context"
	"fmt"
	"time"

	"patchbay/internal/observe/status"
)

// announcementGap is the least time between two notifications. The calls that come meanwhile share the next one.
const announcementGap = 10 * time.Second

// Announce tells a person of the calls that begin to wait, through show, until ctx ends. No call waits for show.
func (a *Approvals) Announce(ctx context.Context, show func(ctx context.Context, title, body string) error) {
	for {
		select {
		case <-a.arrived:
		case <-ctx.Done():
			return
		}
		calls := a.takeUnannounced()
		if len(calls) == 0 {
			continue
		}
		if err := show(ctx, "patchbay needs your approval", announcement(calls)); err != nil {
			a.log.Debug("no desktop notification was shown", "error", err)
		}
		select {
		case <-time.After(announcementGap):
		case <-ctx.Done():
			return
		}
	}
}

func (a *Approvals) takeUnannounced() (calls []status.Waiting) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.waiting {
		if !w.announced {
			w.announced = true
			calls = append(calls, w.Waiting)
		}
	}
	return calls
}

// announcement leaves the arguments out, since a desktop keeps notifications and shows them on a locked screen.
func announcement(calls []status.Waiting) string {
	if len(calls) > 1 {
		return fmt.Sprintf("%d calls are waiting. 'patchbay status' shows them, and 'patchbay approve ID' runs one.",
			len(calls))
	}
	w, from := calls[0], ""
	if w.Client != "" {
		from = " from " + w.Client
	}
	return fmt.Sprintf("A call%s to \"%s\" of %s is waiting.\n"+
		"'patchbay status' shows it, and 'patchbay approve %s' runs it.",
		from, label(w.Tool), label(w.Server), w.ID)
}
