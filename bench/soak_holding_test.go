//go:build linux

package bench

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A holding is what a patchbay has of the things that can leak.
type holding struct {
	megabytes                         float64
	children, descriptors, goroutines int
	files                             map[string]int // by their folder in the state directory
}

func (h holding) String() string {
	text := fmt.Sprintf("%.1f MB, %d children, %d descriptors", h.megabytes, h.children, h.descriptors)
	if h.goroutines > 0 {
		text += fmt.Sprintf(", %d goroutines", h.goroutines)
	}
	return text + fmt.Sprint(", files ", h.files)
}

var goroutinesMetric = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)

func (s *subject) holding(t require.TestingT) (h holding) {
	h.megabytes, _ = memory(t, s.Proc)
	h.children = len(s.children())
	h.files = s.stateFiles()
	var err error
	h.descriptors, err = s.FileDescriptorsLen()
	require.NoError(t, err)
	if s.metrics == "" {
		return h
	}
	scraper := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}
	get, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.metrics, nil)
	require.NoError(t, err)
	if len(s.people) > 0 {
		get.Header.Set("Authorization", "Bearer "+tokenOf(operator))
	}
	response, err := scraper.Do(get)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	match := goroutinesMetric.FindSubmatch(text)
	require.NotNil(t, match, "%.300s", text)
	h.goroutines, err = strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return h
}

func (s *subject) stateFiles() map[string]int {
	counts, state := map[string]int{}, os.DirFS(filepath.Join(s.home.dir, "state"))
	// A file may go during the walk.
	_ = fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			folder, _, _ := strings.Cut(path, "/")
			counts[folder]++
		}
		return nil
	})
	return counts
}

// awaitLevel waits until the patchbay, with its clients still there, holds what it did at the start.
func (s *subject) awaitLevel() {
	// The history has filled, the runtime keeps its tables at the size of the largest heap,
	// and some goroutines linger for a while after a reload.
	const spareMB, spareDescriptors, spareGoroutines = 10, 2, 10
	// Catalogs are bounded only by age, so each new launch adds one.
	const maxHistoryFiles, maxLogsEach = 20, 8
	for _, c := range s.callers {
		switch link := c.link.(type) {
		case *httpLink:
			link.CloseIdleConnections()
		case *pipeLink:
			assert.Zero(s.t, link.strays.Load(), "responses to no open request")
		}
	}
	var megabytes float64
	// Memory comes first, since it is given back only when all is quiet, and a scrape is work.
	eventually(s.t, func(t *assert.CollectT) {
		megabytes, _ = memory(t, s.Proc)
		assert.Less(t, megabytes, s.atStart.megabytes+spareMB, s.name)
	})
	eventually(s.t, func(t *assert.CollectT) {
		now := s.holding(t)
		now.megabytes = megabytes
		require.Equal(t, s.atStart.children, now.children, "children of %s", s.name)
		require.LessOrEqual(t, now.descriptors, s.atStart.descriptors+spareDescriptors, "descriptors of %s", s.name)
		require.LessOrEqual(t, now.goroutines, s.atStart.goroutines+spareGoroutines, "goroutines of %s", s.name)
		require.Equal(t, s.atStart.files["sandbox"], now.files["sandbox"], "temporary folders of %s", s.name)
		require.LessOrEqual(t, now.files["history"], maxHistoryFiles, s.name)
		require.LessOrEqual(t, now.files["logs"], maxLogsEach*len(soakServerNames), s.name)
		s.t.Logf("%-12s at the start: %v; at the end: %v", s.name, s.atStart, now)
	})
}
