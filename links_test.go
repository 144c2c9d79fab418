package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`\]\(([^)\s:]+)\)`) // one with a colon leads to another site
	mention     = regexp.MustCompile(`[\s"(](docs/[\w-]+\.md(?:#[\w-]+)?)`)
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// readProse returns a page without its blocks of code.
func readProse(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(readText(t, page), "")
}

// anchors returns the names that GitHub gives to the headings of a page.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var names []string
	for _, match := range heading.FindAllStringSubmatch(readProse(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// filesEndingIn returns the project's files that have one of these extensions.
func filesEndingIn(t *testing.T, extensions ...string) []string {
	t.Helper()
	var paths []string
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".cache", "dist", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case slices.Contains(extensions, filepath.Ext(path)):
			paths = append(paths, path)
		}
		return nil
	}))
	require.NotEmpty(t, paths)
	return paths
}

func assertTarget(t *testing.T, from, path, anchor string) {
	t.Helper()
	_, err := os.Stat(path)
	if assert.NoError(t, err, "a link in %s", from) && anchor != "" {
		assert.Contains(t, anchors(t, path), anchor, "a link from %s to %s", from, path)
	}
}

func TestLinksBetweenPagesHold(t *testing.T) {
	for _, page := range filesEndingIn(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(readProse(t, page), -1) {
			path, anchor, _ := strings.Cut(match[1], "#")
			if path == "" {
				path = filepath.Base(page)
			}
			assertTarget(t, page, filepath.Join(filepath.Dir(page), path), anchor)
		}
	}
}

func TestPagesThatTheSourceNamesExist(t *testing.T) {
	for _, source := range filesEndingIn(t, ".go", ".html", ".json", ".yaml", ".example", ".conf", ".service") {
		for _, match := range mention.FindAllStringSubmatch(readText(t, source), -1) {
			path, anchor, _ := strings.Cut(match[1], "#")
			assertTarget(t, source, path, anchor)
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages, err := fs.Glob(os.DirFS("."), "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	readme := readText(t, "README.md")
	for _, page := range pages {
		assert.True(t, strings.Contains(readme, "]("+page+") |"), "the README's table lacks %s", page)
	}
}
