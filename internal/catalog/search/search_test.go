package search

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/wire"
)

func defined(server, name, definition string) Tool {
	return Tool{Server: server, Name: name, Shown: server + "__" + name, Definition: wire.Value(definition).Object()}
}

func described(server, name, description string) Tool {
	return defined(server, name, fmt.Sprintf(`{"description":%s}`, wire.String(description)))
}

func TestFindsOnlyTheToolThatHasTheWord(t *testing.T) {
	tools := []Tool{
		described("a", "renameBranch", ""),
		described("b", "t1", "Deletes queries.\nIrreversible."),
		described("postgres", "t2", ""),
		defined("c", "t3", `{"title":"Invoice"}`),
		defined("d", "t4", `{"annotations":{"title":"Payroll"}}`),
		defined("e", "t5", `{"inputSchema":{"type":"object","properties":{"timeZone":{"description":"Olson"},`+
			`"unit":{"anyOf":[{"enum":["kelvin",1]},{"const":"rankine"}]}},`+
			`"$defs":{"x":{"items":{"description":"waypoint"}}}}}`),
		described("f", "t6", "查询城市的天气预报"),
		described("g", "t7", "メールを送信します"),
		described("h", "t8", "GitHub repository config"),
		described("i", "t9", "Saves a webpage as a flow chart"),
		defined("j", "t10", `{"title":1,"description":[],"annotations":"x",`+
			`"inputSchema":{"properties":[],"enum":{},"anyOf":3}}`),
	}
	x := New(tools)
	for want, queries := range [][]string{
		{"branch", "RENAMING", "brnach", "brench", "branh"},
		{"deleting a query", "irreversible"},
		{"postgres"},
		{"invoices"},
		{"payroll"},
		{"zone", "olson", "kelvin", "rankine", "waypoints"},
		{"明天天气怎么样", "城"},
		{"メール", "ﾒｰﾙ", "送信する"},
		{"github", "git", "repo", "configuration"},
		{"web page", "flowchart"},
		{"t10"},
	} {
		for _, query := range queries {
			assert.Equal(t, []int{want}, x.Search(query, "", 5), query)
		}
	}
	for _, query := range []string{"", " \n", "?!", "\xff", "zebra", "as a", "object", "properties"} {
		assert.Empty(t, x.Search(query, "", 5), query)
	}
}

func TestRanking(t *testing.T) {
	for name, c := range map[string]struct {
		query         string
		worse, better Tool
	}{
		"name over description":    {"merge it", described("s", "join", "merge"), described("s", "merge", "join")},
		"first line over the rest": {"merge", described("s", "x", "join\nmerge"), described("s", "y", "merge\njoin")},
		"phrase over its words": {
			"pull request", described("s", "x", "request a pull"), described("s", "y", "a pull request"),
		},
		"word over its completion": {"stock", described("s", "x", "stockholm"), described("s", "y", "stock")},
		"stop word in a name": {
			"scroll down", described("s", "scroll_up", ""), described("s", "scroll_down", ""),
		},
		"exact name over words":     {" get_it\n", described("get", "get", "get it"), described("s", "get_it", "")},
		"exact name in other case":  {"GET_IT", described("get", "get", "get it"), described("s", "get_it", "")},
		"own case over another":     {"Get", described("get", "get", "get"), described("s", "Get", "")},
		"shown name over bare name": {"s__get", described("get", "s__get", "get"), described("s", "get", "")},
	} {
		assert.Equal(t, []int{1, 0}, New([]Tool{c.worse, c.better}).Search(c.query, "", 5), name)
	}
}

func TestPrefersTheNameThatTheQueryCovers(t *testing.T) {
	// BM25F alone gives the first two one score. The query leaves out a rare word of one,
	// and a common word of the other.
	x := New([]Tool{described("s", "purge_issue", ""), described("s", "get_issue", ""), described("s", "get_user", "")})
	assert.Equal(t, []int{1, 0}, x.Search("issue", "", 5))
}

func TestServerAndLimit(t *testing.T) {
	x := New([]Tool{described("x", "read", ""), described("y", "read", ""), described("z", "read", "")})
	assert.Equal(t, []int{0, 1}, x.Search("reading", "", 2))
	assert.Equal(t, []int{2}, x.Search("read", "z", 1))
	assert.Empty(t, x.Search("x__read", "other", 5))
	assert.Empty(t, x.Search("read", "", -1))
	assert.Empty(t, New(nil).Search("read", "", 5))
}

func TestReadsOnlyTheBeginningOfHugeText(t *testing.T) {
	filler := strings.Repeat("lorem ", 1<<17)
	deep := strings.Repeat(`{"items":`, maxDepth) + `{"description":"omega"}` + strings.Repeat("}", maxDepth)
	x := New([]Tool{
		described("s", "x", "alpha "+filler+"omega"),
		defined("s", "y", `{"inputSchema":{"enum":["beta","`+filler+`","omega"]}}`),
		defined("s", "z", `{"inputSchema":`+deep+`}`),
	})
	assert.Equal(t, []int{1}, x.Search("beta", "", 5))
	assert.Empty(t, x.Search("omega", "", 5))
	assert.Equal(t, []int{0}, x.Search("alpha "+strings.Repeat("zebra ", 1<<17)+"beta", "", 5))
}

func TestEveryNameFindsItsTool(t *testing.T) {
	tools := newGenerator().tools(200)
	x := New(tools)
	for i, tool := range tools {
		require.Equal(t, []int{i}, x.Search(tool.Shown, "", 1))
		require.Equal(t, tool.Name, tools[x.Search(tool.Name, "", 1)[0]].Name)
	}
}

func TestConcurrentSearchesAgree(t *testing.T) {
	g := newGenerator()
	tools := g.tools(200)
	first, second := New(tools), New(tools)
	var searches sync.WaitGroup
	for range 20 {
		query := g.words(8, " ")
		want := first.Search(query, "", len(tools))
		require.Greater(t, len(want), 5)
		require.Equal(t, want[:5], first.Search(query, "", 5))
		searches.Go(func() { assert.Equal(t, want, second.Search(query, "", len(tools))) })
	}
	searches.Wait()
}

func BenchmarkSearch(b *testing.B) {
	g := newGenerator()
	x := New(g.tools(5000))
	for _, words := range []int{3, 20, 100_000} {
		queries := make([]string, 16)
		for i := range queries {
			queries[i] = g.words(words, " ") + "zq" // ends in a word that the index lacks
		}
		b.Run(fmt.Sprintf("words=%d", words), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				x.Search(queries[i%len(queries)], "", 5)
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	tools := newGenerator().tools(5000)
	for b.Loop() {
		New(tools)
	}
}

// generator makes up words that are as unevenly common as those of a language.
type generator struct {
	vocabulary []string
	rank       *rand.Zipf
}

func newGenerator() generator {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := make([]string, 20_000)
	for i := range vocabulary {
		for range 2 + random.IntN(3) {
			vocabulary[i] += string([]byte{"bcdfglmnprst"[random.IntN(12)], "aeiou"[random.IntN(5)]})
		}
	}
	return generator{vocabulary, rand.NewZipf(random, 1.1, 2, uint64(len(vocabulary)-1))}
}

func (g generator) words(n int, separator string) string {
	words := make([]string, n)
	for i := range words {
		words[i] = g.vocabulary[g.rank.Uint64()]
	}
	return strings.Join(words, separator)
}

func (g generator) tools(n int) []Tool {
	tools := make([]Tool, n)
	for i := range tools {
		var properties wire.Object
		for range 4 {
			name := g.words(2, "_")
			property := fmt.Appendf(nil, `{"type":"string","description":%q}`, g.words(8, " "))
			properties = properties.With(name, property)
		}
		tools[i] = defined(fmt.Sprint("server", i/10), g.words(3, "_"), fmt.Sprintf(
			`{"description":%q,"inputSchema":{"type":"object","properties":%s}}`,
			g.words(15, " ")+"\n"+g.words(30, " "), properties.Value()))
	}
	return tools
}
