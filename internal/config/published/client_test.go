package published

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) *Registry {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	t.Setenv("PATCHBAY_REGISTRY", strings.Replace(site.URL, "//", "//me:password@", 1)+"/mirror/v0.1/")
	registry, err := NewRegistry()
	require.NoError(t, err)
	return registry
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestGetAsksForOneVersion(t *testing.T) {
	paths := make(chan string, 1)
	registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
		paths <- r.URL.EscapedPath()
		fmt.Fprint(w, `{"server": {"name": "com.example/wiki", "version": "1/2"},
			"_meta": {"io.modelcontextprotocol.registry/official": {"status": "deprecated"}}}`)
	})
	for suffix, version := range map[string]string{"": "latest", "@1/2": "1%2F2"} {
		entry, err := registry.Get(t.Context(), "com.example/wiki"+suffix)
		require.NoError(t, err)
		assert.True(t, entry.Deprecated())
		assert.Equal(t, "/mirror/v0.1/servers/com.example%2Fwiki/versions/"+version, <-paths)
	}
	_, err := registry.Get(t.Context(), "com.example/wiki@3")
	assert.ErrorContains(t, err, `it answered with "com.example/wiki@1/2"`)
}

func TestABadRegistryGetsAClearError(t *testing.T) {
	for why, handler := range map[string]http.HandlerFunc{
		`503 Service Unavailable: "later"`: replying(503, `{"detail": "later"}`),
		"its answer is not":                replying(200, "<html>"),
		"larger than 8 MiB":                replying(200, strings.Repeat(" ", maxReplySize+1)),
		"more than 200000 values":          replying(200, "["+strings.Repeat("0,", maxReplyValues-1)+"0]"),
		"cannot be reached":                func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"redirects too often":              http.RedirectHandler("/again", http.StatusFound).ServeHTTP,
		"in time":                          func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		registry := serve(t, handler)
		if why == "in time" {
			registry.timeout = 10 * time.Millisecond
		}
		_, getErr := registry.Get(t.Context(), "com.example/wiki")
		_, searchErr := registry.Search(t.Context(), "wiki")
		for _, err := range []error{getErr, searchErr} {
			require.ErrorContains(t, err, why)
			assert.NotContains(t, err.Error(), "password")
		}
	}
	t.Setenv("PATCHBAY_REGISTRY", "localhost:8080")
	_, err := NewRegistry()
	assert.ErrorContains(t, err, "PATCHBAY_REGISTRY")
}

func TestSearchReadsEveryPageAndMatchesEveryWord(t *testing.T) {
	servers := []string{
		`{"name": "com.wiki/tasks", "description": "A tracker."}`,
		`{"name": "com.example/wiki-broken", "packages": 1}`,
		`{"name": "com.example/wiki-gone", "status": "deleted"}`,
		`{"name": "com.example/wiki", "description": "Team pages on S3."}`,
		`{"name": "org.example/pages", "description": "Like a Wiki."}`,
		`{"name": "org.example/s3"}`,
	}
	registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.Atoi(r.FormValue("cursor"))
		for i, server := range servers[start:] {
			if name, _, _ := strings.Cut(server, ","); strings.Contains(name, r.FormValue("search")) {
				fmt.Fprintf(w, `{"servers": [{"server": %s}], "metadata": {"nextCursor": "%d"}}`, server, start+i+1)
				return
			}
		}
		fmt.Fprint(w, `{"servers": []}`)
	})
	for words, want := range map[string][]string{
		"WIKI":       {"com.example/wiki", "com.wiki/tasks"},
		"wiki pages": {"com.example/wiki", "org.example/pages"},
		"s3 wiki":    {"com.example/wiki"},
		"s3":         {"org.example/s3"},
		"wiki &=":    nil,
	} {
		results, err := registry.Search(t.Context(), words)
		require.NoError(t, err)
		var names []string
		for _, entry := range results.Entries {
			names = append(names, entry.Name)
		}
		assert.Equal(t, want, names, words)
		assert.False(t, results.Partial)
	}
}

func TestSearchEndsThoughThePagesDoNot(t *testing.T) {
	registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"servers": [{"name": "a/wiki"}], "metadata": {"nextCursor": "%sx"}}`, r.FormValue("cursor"))
	})
	results, err := registry.Search(t.Context(), "wiki")
	require.NoError(t, err)
	assert.Len(t, results.Entries, 1)
	assert.True(t, results.Partial)
}
