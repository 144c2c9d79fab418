package page

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
)

const (
	// rowsAtOnce is how many calls are listed at first, and how many more each time the reader asks.
	rowsAtOnce = 100
	// anyFailure is the choice of an outcome that stands for all but success.
	anyFailure = "failed"
	// A read of the history is reused for cacheFactor times as long as it took, up to maxCacheTime.
	// So reading a long history takes about a tenth of the time.
	cacheFactor  = 9
	maxCacheTime = 5 * time.Second
)

// HistorySource returns the calls that a query selects, oldest first.
type HistorySource func(context.Context, history.Query) ([]history.Record, error)

// A callIndex caches every call without its payloads. The page asks for it each second, and files are slow to read.
type callIndex struct {
	source HistorySource

	mu        sync.Mutex
	records   []history.Record
	goodUntil time.Time
}

func (c *callIndex) read(ctx context.Context) ([]history.Record, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	if began.Before(c.goodUntil) {
		return c.records, nil
	}
	records, err := c.source(ctx, history.Query{Brief: true})
	if err != nil || ctx.Err() != nil { // a read that was given up may lack calls
		return nil, cmp.Or(err, ctx.Err())
	}
	cacheTime := min(cacheFactor*time.Since(began), maxCacheTime)
	c.records = records
	c.goodUntil = time.Now().Add(cacheTime)
	return records, nil
}

// A callList is the part of the history that the reader has chosen.
type callList struct {
	Server, Tool, Outcome filter
	Rows                  []*history.Record // newest first
	Matches, Total        int
	MoreRows              int // how many rows to ask for next; 0 if all are shown
	Problem               error
}

// A filter is one of the menus above the list.
type filter struct {
	Name    string // in the query
	Chosen  string // "" lets all pass
	Choices []string
}

func newFilter(name string, query url.Values) filter {
	f := filter{Name: name, Chosen: redact.Printable(query.Get(name))}
	f.offer(f.Chosen)
	return f
}

// offer adds a choice, and keeps them sorted.
func (f *filter) offer(choice string) {
	if i, found := slices.BinarySearch(f.Choices, choice); !found && choice != "" {
		f.Choices = slices.Insert(f.Choices, i, choice)
	}
}

func (f *filter) passes(value string) bool { return f.Chosen == "" || f.Chosen == value }

func newCallList(records []history.Record, query url.Values) *callList {
	list := &callList{
		Server: newFilter("server", query), Tool: newFilter("tool", query), Outcome: newFilter("outcome", query),
		Total: len(records),
	}
	list.Outcome.offer(anyFailure)
	rows, _ := strconv.Atoi(query.Get("rows"))
	rows = max(rows, rowsAtOnce)
	for i := range slices.Backward(records) {
		r := &records[i]
		server, tool := redact.Printable(r.Server), redact.Printable(r.Name())
		list.Server.offer(server)
		list.Outcome.offer(string(r.Outcome))
		if !list.Server.passes(server) {
			continue
		}
		list.Tool.offer(tool)
		outcomePasses := list.Outcome.passes(string(r.Outcome)) || list.Outcome.Chosen == anyFailure && r.Failed()
		if !outcomePasses || !list.Tool.passes(tool) {
			continue
		}
		list.Matches++
		if len(list.Rows) < rows {
			list.Rows = append(list.Rows, r)
		}
	}
	if list.Matches > rows {
		list.MoreRows = rows + rowsAtOnce
	}
	return list
}
