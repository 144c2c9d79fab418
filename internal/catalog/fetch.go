package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/wire"
)

// The bounds of one list. What lies beyond them is left out, with a note.
const (
	maxPages = 1000
	maxItems = 10_000
	maxBytes = 64 << 20
)

const (
	defaultTTL = time.Minute
	maxTTL     = 24 * time.Hour
)

// Requester sends a request to a server. It returns a JSON-RPC error as a *wire.Error.
type Requester interface {
	Request(ctx context.Context, method string, params wire.Object) (wire.Object, error)
}

// Fetch gets every page of a list. A server that lacks the method has an empty one.
func Fetch(ctx context.Context, server Requester, kind Kind) (List, error) {
	var (
		protocol = Kinds[kind]
		received []wire.Value
		params   = wire.Object{}
		cursors  = map[string]bool{"": true} // those that have been followed, so that a cycle ends the list
		ttl      = defaultTTL
		size     int
		cut      bool
	)
	for !cut {
		page, err := server.Request(ctx, protocol.Method, params)
		if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == mcp.METHOD_NOT_FOUND {
			break
		}
		if err != nil {
			return List{}, fmt.Errorf("failed %s: %w", protocol.Method, err)
		}
		if ms, ok := page.Get("ttlMs").Int(); ok {
			ttl = time.Duration(min(max(ms, 0), maxTTL.Milliseconds())) * time.Millisecond
		}
		// The whole page counts, since its items keep all of it in memory.
		size += page.Size()
		for item := range page.Get(protocol.Member).Each {
			if len(received) <= maxItems { // one item too many shows that the list was cut
				received = append(received, item)
			}
		}
		cursor := page.Get("nextCursor")
		if cursors[cursor.Text()] {
			break
		}
		cut = len(cursors) >= maxPages || len(received) >= maxItems || size >= maxBytes
		cursors[cursor.Text()] = true
		params = params.With("cursor", cursor)
	}

	list := NewList(kind, slices.Clone(received[:min(len(received), maxItems)]))
	list.TTL = ttl
	if cut || len(received) > maxItems {
		note := fmt.Sprintf("%s was cut short: the limits are %d pages, %d items and %d MiB",
			protocol.Method, maxPages, maxItems, maxBytes>>20)
		list.Notes = append(list.Notes, note)
	}
	return list, nil
}
