package page

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/status"
)

// get fetches a path of the private page, which has these instances and an empty history.
func get(path string, snapshots ...Snapshot) *httptest.ResponseRecorder {
	handler, root := Private(
		func(context.Context) []Snapshot { return snapshots },
		func(context.Context, history.Query) ([]history.Record, error) { return nil, nil },
		nil)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+root+path, nil))
	return response
}

func TestAnInstanceOfAnEarlierReleaseIsShownWithWhatItTells(t *testing.T) {
	var earlier Snapshot
	require.NoError(t, json.Unmarshal([]byte(`{
		"Servers": [{"Name": "a", "Instances": [{"State": "ready"}]}],
		"Waiting": [{"id": "x", "server": "a", "tool": "write", "arguments": "{}"}],
		"Recent": [{"Server": "a", "Method": "tools/call", "Name": "read", "Outcome": "ok"}]
	}`), &earlier))
	page := get("", earlier).Body.String()
	assert.Contains(t, page, "<title>(1) Approve write? · patchbay</title>")
	assert.Contains(t, page, "<code>read</code>")
	assert.Contains(t, page, "an earlier release, which keeps no history")
	assert.NotContains(t, page, " left")
}

func TestTheTitleNamesTheCallWithTheLeastTimeLeft(t *testing.T) {
	v := view{Proxies: []Snapshot{
		{Waiting: []status.Waiting{{Tool: "unlimited"}, {Tool: "later", Deadline: time.Now().Add(time.Hour)}}},
		{Waiting: []status.Waiting{{Tool: "due", Client: "agent", Deadline: time.Now().Add(-time.Second)}}},
	}}
	assert.Equal(t, "(3) 0s left · Approve due for agent? · patchbay", v.Title())
}

func TestTroubleWithTheHistoryIsShown(t *testing.T) {
	page := get("", Snapshot{History: config.HistoryDisk, HistoryProblem: "the disk is full"}).Body.String()
	assert.Contains(t, page, "the disk is full")

	gone := get("calls/abc-1")
	assert.Equal(t, http.StatusNotFound, gone.Code)
	assert.Contains(t, gone.Body.String(), "no longer in the history")
}
