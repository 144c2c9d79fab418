package page

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// An openCall is one call of the history, with its payloads.
type openCall struct{ *history.Record }

// serveCall renders the call whose id is in the path, for the page to show in its dialog.
func serveCall(source HistorySource) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		records, err := source(r.Context(), history.Query{ID: r.PathValue("id"), Limit: 1})
		switch {
		case err != nil:
			http.Error(w, redact.Printable(err.Error()), http.StatusInternalServerError)
		case len(records) == 0:
			http.Error(w, "This call is no longer in the history.", http.StatusNotFound)
		default:
			render(w, "call.html", openCall{&records[0]})
		}
	}
}

// JSON returns what history --json prints, indented. Invisible characters are spelled out, which changes no value.
func (c openCall) JSON() (string, error) {
	var indented bytes.Buffer
	err := json.Indent(&indented, wire.Encode(c.Record), "", "  ")
	return redact.Escape(indented.String(), redact.Invisible), err
}

// Text returns the text blocks of a tool's result, whose lines are hard to read as JSON strings.
func (c openCall) Text() string {
	var result struct {
		Content []struct{ Text string }
	}
	_ = json.Unmarshal(c.Result, &result) // a result of any other shape has no text
	var blocks []string
	for _, block := range result.Content {
		if block.Text != "" {
			blocks = append(blocks, block.Text)
		}
	}
	return redact.Printable(strings.Join(blocks, "\n\n"))
}
