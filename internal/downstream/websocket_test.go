package downstream

import (
	"io"
	"net/http"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// dialWebSocketAt returns the error of a handshake that the handler does not accept.
func dialWebSocketAt(t *testing.T, handler http.HandlerFunc, path string, headers map[string]string) error {
	site := mcptest.NewSite(t, handler)
	site.Start()
	remote := Remote{URL: "ws://" + site.Listener.Addr().String() + path, Headers: headers}
	opts := Options{Log: hclog.NewNullLogger(), MaxMessageSize: 1 << 10, Pause: new(Pause)}
	_, err := DialWebSocket(t.Context(), remote, opts)
	require.Error(t, err)
	return err
}

func TestAWebSocketSendsTheConfiguredHost(t *testing.T) {
	echoHost := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) }
	err := dialWebSocketAt(t, echoHost, "/", map[string]string{"Host": "virtual.example"})
	assert.ErrorContains(t, err, "virtual.example")
}

func TestTheErrorOfAWebSocketLeavesOutItsURL(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	err := dialWebSocketAt(t, hangUp, "/hush-key/mcp", nil)
	assert.ErrorContains(t, err, "cannot be reached")
	assert.NotContains(t, err.Error(), "hush-key")
}
