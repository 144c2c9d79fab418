package page

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
)

// A view is what the templates render.
type view struct {
	Proxies []Snapshot
	Private bool // it is the page of patchbay ui, which has buttons and payloads
	Order   toolOrder
	Calls   *callList // nil unless it is private
}

func newView(proxies []Snapshot, query url.Values) view {
	return view{Proxies: proxies, Order: toolOrder(query.Get("sort"))}
}

// AllHaveHistory reports whether a patchbay is running, and all that answer have this setting.
func (v view) AllHaveHistory(setting config.History) bool {
	answering := slices.DeleteFunc(slices.Clone(v.Proxies), func(s Snapshot) bool { return s.Silent })
	differs := func(s Snapshot) bool { return s.History != setting }
	return len(answering) > 0 && !slices.ContainsFunc(answering, differs)
}

// ListsInHistory reports whether the page has the calls of a patchbay in its history.
func (v view) ListsInHistory(proxy Snapshot) bool {
	return v.Private && (proxy.History == config.HistoryMemory || proxy.History == config.HistoryDisk)
}

// A notice is something that the reader must learn wherever they have scrolled to.
type notice struct {
	Kind   string // "waiting" or "bad"
	Text   string
	Target string // the id of the element that says more, if one does
}

// Notices returns the most urgent first.
func (v view) Notices() (notices []notice) {
	if len(v.Proxies) == 0 {
		return []notice{{Kind: "bad", Text: "No patchbay is running"}}
	}
	var waiting []status.Waiting
	for _, proxy := range v.Proxies {
		waiting = append(waiting, proxy.Waiting...)
	}
	if len(waiting) > 0 {
		notices = append(notices, notice{"waiting", describeWaiting(waiting), "approvals"})
	}
	if slices.ContainsFunc(v.Proxies, Snapshot.hasChangedTools) {
		notices = append(notices, notice{"waiting", "Changed tools await approval", "approvals"})
	}
	if slices.ContainsFunc(v.Proxies, func(s Snapshot) bool { return s.Silent }) {
		notices = append(notices, notice{Kind: "bad", Text: "A patchbay does not answer"})
	}
	return notices
}

// Title leads with the most urgent notice, for a reader who is in another tab.
func (v view) Title() string {
	if notices := v.Notices(); len(notices) > 0 {
		return notices[0].Text + " · patchbay"
	}
	return "patchbay"
}

// describeWaiting counts the calls, and names the one with the least time left.
// The figures come first, since a tab shows only the beginning.
func describeWaiting(calls []status.Waiting) string {
	first := calls[0]
	for _, c := range calls {
		if !c.Deadline.IsZero() && (first.Deadline.IsZero() || c.Deadline.Before(first.Deadline)) {
			first = c
		}
	}
	text := fmt.Sprintf("(%d) ", len(calls))
	if !first.Deadline.IsZero() {
		text += timeLeft(first.Deadline) + " · "
	}
	text += fmt.Sprintf("Approve %.40s", first.Tool)
	if first.Client != "" {
		text += " for " + first.Client
	}
	return redact.Printable(text + "?")
}

func timeLeft(deadline time.Time) string {
	return status.Brief(max(0, time.Until(deadline)).Truncate(time.Second)) + " left"
}

// clock writes a time of today without its date.
func clock(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2 15:04")
}
