//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestPageLetsALogBeReadWhileItGrows(t *testing.T) {
	s := newStage(t)
	a, b := s.child("a", nil), s.child("b", nil)
	s.open()
	const log = "article:first-child .log "
	lines := 0
	// The other server's line comes later, so when that is on the page, these lines have reached it too.
	write := func(count int) {
		for range count {
			lines++
			a.AwaitStart(1).Stderr(fmt.Sprintf("line %d\n", lines))
		}
		for !strings.Contains(s.logOf("a"), fmt.Sprintf("line %d\n", lines)) {
			require.NoError(t, t.Context().Err())
		}
		b.AwaitStart(1).Stderr(fmt.Sprintf("after %d\n", lines))
		s.await(fmt.Sprintf(`$("article:last-child .log pre").textContent.includes("after %d\n")`, lines))
	}
	s.use(log+"summary", kb.Enter)
	write(100)
	s.awaitText(log+"pre", `^line 1\n.*line 100\n$`)
	s.run(`window.log = $(".log pre")`)
	s.check(`log.scrollTop > 0`)

	s.run(`getSelection().setBaseAndExtent(log.firstChild, 0, log.firstChild, 6)`)
	write(5)
	assert.Equal(t, "line 1", evaluate[string](s.tab, `getSelection().toString()`))
	s.run(`getSelection().empty()`)
	s.awaitText(log+"pre", `^line 6\n.*line 105\n$`)

	s.use(log+"input", " ")
	write(5)
	assert.Regexp(t, `(?s)line 105\n.*held back`, s.text(log))
	assert.NotContains(t, s.text(log), "line 106")
	s.use(log+"input", " ")
	s.awaitText(log+"pre", `line 110\n$`)

	s.run(`log.scrollTop = 0`)
	write(5)
	s.check(`log.scrollTop === 0 && log.textContent.startsWith("line 11\n")`)
}

func (s *stage) logOf(server string) string {
	log, err := s.command("logs", server).Output()
	require.NoError(s.t, err)
	return string(log)
}

func TestPageShowsTheErrorOfAMendedServerAsPast(t *testing.T) {
	s := newStage(t)
	missing := filepath.Join(t.TempDir(), "missing")
	s.child("a", object{"cwd": missing, "restart": false})
	s.open()
	s.press("[value=restart]")
	s.await(`inSight($("#failure")) && $(".trouble.current") && !$("[aria-busy]")`)
	assert.Regexp(t, "Restart a: .*missing", s.text("#failure"))

	require.NoError(t, os.Mkdir(missing, 0o700))
	require.NoError(t, s.command("start", "a").Run())
	s.awaitText("article .state", "ready")
	s.check(`$("#failure").hidden && !$(".trouble")`)
	s.use(".past summary", kb.Enter)
	assert.Regexp(t, "(?s)^Past error, from which it has recovered.*missing", s.text(".past"))
}

func TestPageShowsADisabledServer(t *testing.T) {
	s := newStage(t)
	s.child("a", nil)
	s.open()
	s.child("a", object{"disabled": true})
	s.save()
	s.awaitText("article", `^a\s+disabled.*patchbay enable a`)
	s.check(`!$("article button")`)

	s.child("a", nil)
	s.save()
	s.awaitText("article .state", `^ready$`)
}

func TestPageSortsToolsByTheirCostAndSumsIt(t *testing.T) {
	s := newStage(t)
	tool := func(name string, size int) object {
		return mcptest.Tool(name).With(object{"description": strings.Repeat("x", size)})
	}
	s.child("a", object{"block": []string{"hidden"}}).
		SetList(mcptest.Tools, tool("small", 10), tool("large", 900), tool("hidden", 2000))
	s.child("b", nil).SetList(mcptest.Tools, tool("medium", 300))
	s.open()

	s.use("[data-sort$=tokens]", kb.Enter)
	s.awaitText(".tools tbody code", "^a__large,b__medium,a__small,hidden$")
	var tokens []int
	for figure := range strings.SplitSeq(s.text(".tools tbody tr:not(:last-child) .figure"), ",") {
		n, err := strconv.Atoi(figure)
		require.NoError(t, err)
		tokens = append(tokens, n)
	}
	a, b := tokens[0]+tokens[2], tokens[1]
	assert.Equal(t, fmt.Sprintf("In all %d tokens for 3 listed,a %d,b %d", a+b, a, b), s.text(".totals li"))

	s.check(`document.activeElement.closest("th").ariaSort === "descending"`)
	s.use("[data-sort$=tokens]", kb.Enter)
	s.awaitText(".tools tbody code", "^hidden,a__small,b__medium,a__large$")
}
