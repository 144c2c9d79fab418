package registry_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gobwas/glob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/wire"
	"patchbay/registry"
)

// source returns a server that lists keys of one kind.
func source(name, prefix string, kind catalog.Kind, keys ...string) registry.Source {
	var items []wire.Value
	for _, key := range keys {
		item := wire.Object{wire.Field("name", wire.String("n"))}.With(catalog.Kinds[kind].Key, wire.String(key))
		items = append(items, item.Value())
	}
	capabilities := wire.Object{wire.Field(catalog.Kinds[kind].Capability, wire.EmptyObject)}
	c := &catalog.Catalog{Capabilities: capabilities.Value()}
	c.Lists[kind] = catalog.NewList(kind, items)
	return registry.Source{Settings: &config.Server{Name: name, Prefix: prefix}, Catalog: c}
}

func merge(sources ...registry.Source) *registry.View {
	return registry.New(sources, registry.Options{MaxNameLength: 46})
}

func shown(v *registry.View, kind catalog.Kind) (keys []string) {
	for _, item := range v.List(kind).Elements() {
		keys = append(keys, item.Get(catalog.Kinds[kind].Key).Text())
	}
	return keys
}

func where(route registry.Route, found bool) string {
	if !found {
		return "nowhere"
	}
	return fmt.Sprintf("%d %s", route.Source, route.Key)
}

// Clients keep permissions under these names, so the hashes must not change between releases.
func TestNames(t *testing.T) {
	v := merge(
		source("my files", "my files", catalog.Tools, "a.b", "a-b", strings.Repeat("long", 12)),
		source("one", "", catalog.Tools, "c.d", "3d", "same", "patchbay__status"),
		source("two", "", catalog.Tools, "same", "c_d"),
	)
	assert.Equal(t, []string{
		"my_files__a_b", "my_files__a-b_ca7c0e", "my_files__longlonglonglonglonglonglongl_988b68",
		"c_d_64e50a", "x3d", "same", "xpatchbay__status_b43983",
		"same_fd6b59", "c_d",
	}, shown(v, catalog.Tools))
}

func FuzzNames(f *testing.F) {
	f.Add("a", "a_", "b,_b,-b,é,1", uint8(0))
	f.Add("", "", "patchbay,patchbay_,patchbay-_x,"+strings.Repeat("z", 99), uint8(3))
	f.Add("patchbay", "patchbay-docs", "a,a_very_long_name", uint8(0))
	f.Fuzz(func(t *testing.T, first, second, list string, slack uint8) {
		keys, opts := strings.Split(list, ","), registry.Options{MaxNameLength: 16 + int(slack%48)}
		twoServers := func() []registry.Source {
			return []registry.Source{
				source("a", first, catalog.Tools, keys...),
				source("b", second, catalog.Tools, keys...),
			}
		}
		sources := twoServers()
		slices.Reverse(keys)
		reversed := registry.New(twoServers(), opts)

		v := registry.New(sources, opts)
		names, folded := shown(v, catalog.Tools), map[string]bool{}
		for i, s := range sources {
			for _, item := range s.Catalog.Items(catalog.Tools) {
				name, fold := names[len(folded)], strings.ReplaceAll(names[len(folded)], "-", "_")
				require.Regexp(t, `^[A-Za-z][A-Za-z0-9_-]*$`, name)
				require.LessOrEqual(t, len(name), opts.MaxNameLength)
				require.False(t, folded[fold] || strings.HasPrefix(fold, "patchbay__"), name)
				folded[fold] = true
				want := fmt.Sprintf("%d %s", i, item.Key)
				require.Equal(t, want, where(v.Named(catalog.Tools, name)))
				require.Equal(t, want, where(reversed.Named(catalog.Tools, name)), "the order of a list decided a name")
			}
		}
	})
}

func TestABlockedToolIsReachedByNoName(t *testing.T) {
	a := source("a", "a", catalog.Tools, "read", "drop", "drop_all")
	a.Settings.Filter.Block = config.Globs{glob.MustCompile("drop*")}
	v := merge(a, source("b", "b", catalog.Tools, "drop"))

	assert.Equal(t, []string{"a__read", "b__drop"}, shown(v, catalog.Tools))
	assert.Equal(t, "nowhere", where(v.Named(catalog.Tools, "a__drop")))
	assert.Equal(t, "0 drop", where(v.Hidden(catalog.Tools, "a__drop")))
	assert.NotContains(t, v.Nearest(catalog.Tools, "a__drob"), "a__drop")
	for name, want := range map[string]string{"read": "0 read", "drop_all": "nowhere", "drop": "nowhere"} {
		assert.Equal(t, want, where(v.Bare(catalog.Tools, name)), name)
	}
}

func TestAWithdrawnServerKeepsItsNames(t *testing.T) {
	a, b := source("a", "", catalog.Tools, "same"), source("b", "", catalog.Tools, "same")
	before := merge(a, b)
	assert.Empty(t, merge(a, b).Changes(before))
	a.Withdrawn = true
	after := merge(a, b)

	assert.Equal(t, shown(before, catalog.Tools)[1:], shown(after, catalog.Tools))
	assert.Equal(t, "0 same", where(after.Named(catalog.Tools, "same")))
	assert.Equal(t, "nowhere", where(after.Bare(catalog.Tools, "same")))
	assert.Equal(t, []string{call.ToolsChanged}, after.Changes(before))
}

func TestResourcesAndTemplatesShareOneNotice(t *testing.T) {
	v := merge(source("a", "a", catalog.Resources, "x:a"), source("b", "b", catalog.Templates, "y:{b}"))
	assert.Equal(t, []string{call.ResourcesChanged}, v.Changes(merge()))
}

func TestEveryShownURIReadsFromItsServer(t *testing.T) {
	v := merge(
		source("a", "a", catalog.Resources, "x:same", "x:same?patchbay=b+c"),
		source("b c", "b", catalog.Resources, "x:same", "x:own"),
	)
	var routes []string
	for _, uri := range shown(v, catalog.Resources) {
		routes = append(routes, where(v.Listed(uri)))
	}
	assert.Equal(t, []string{"0 x:same", "0 x:same?patchbay=b+c", "1 x:same", "1 x:own"}, routes)
	assert.Subset(t, shown(v, catalog.Resources), []string{"x:same", "x:own"})
}

func TestAnUnlistedURIGoesToTheMostSpecificTemplate(t *testing.T) {
	files := source("a", "a", catalog.Templates, "file:///{path}")
	v := merge(files, source("b", "b", catalog.Templates, "file:///logs/{day}.txt"))
	for uri, want := range map[string]string{
		"file:///logs/1.txt": "1 file:///logs/1.txt", "file:///logs/1xtxt": "0 file:///logs/1xtxt", "db://x": "nowhere",
	} {
		assert.Equal(t, want, where(v.Unlisted(uri)))
	}
	assert.Equal(t, "1 db://x", where(merge(source("c", "c", catalog.Tools, "t"), files).Unlisted("db://x")))
}

func FuzzTemplatesFitAsPatternsDo(f *testing.F) {
	for _, seed := range [][2]string{
		{"a{x}a", "a"}, {"a{x}a", "aa"}, {"{x}b{y}b", "bb"}, {"ab", "abc"}, {"{x}", ""}, {"a{x}b{y}c", "acb"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, template, uri string) {
		texts := regexp.MustCompile(`\{[^}]*\}`).Split(template, -1)
		for i := range texts {
			texts[i] = regexp.QuoteMeta(texts[i])
		}
		pattern, err := regexp.Compile("(?s)^" + strings.Join(texts, ".*") + "$")
		if err != nil || template == "" || !utf8.ValidString(uri) {
			return
		}
		v := merge(source("a", "a", catalog.Templates, template), source("b", "b", catalog.Resources))
		_, fits := v.Unlisted(uri)
		assert.Equal(t, pattern.MatchString(uri), fits)
	})
}

func TestAWidgetStaysWithItsTool(t *testing.T) {
	a, b := source("a", "a", catalog.Tools), source("b", "b", catalog.Tools)
	definition := wire.Value(`{"name":"t","_meta":{"ui":{"resourceUri":"ui://app"}}}`)
	a.Catalog.Lists[catalog.Tools] = catalog.NewList(catalog.Tools, []wire.Value{definition})
	b.Catalog = a.Catalog
	v := merge(a, b)
	tools := v.List(catalog.Tools).Elements()
	require.Len(t, tools, 2)
	for i, tool := range tools {
		assert.Equal(t, fmt.Sprint(i, " ui://app"), where(v.Listed(tool.Get("_meta", "ui", "resourceUri").Text())))
	}
}

func instructing(name, text string) registry.Source {
	s := source(name, name, catalog.Tools)
	s.Catalog.Instructions = text
	return s
}

func TestShortInstructionsStayWhole(t *testing.T) {
	v := merge(instructing("a", "One.\n"), instructing("b", " "), instructing("c", "Two."))
	assert.Equal(t, "## a (a__*)\nOne.\n\n## c (c__*)\nTwo.", v.Instructions())
}

func FuzzInstructions(f *testing.F) {
	f.Add("A sentence. ", "短い文。", uint16(400), uint16(300))
	f.Add("é", "a\n\nb", uint16(1999), uint16(1))
	f.Fuzz(func(t *testing.T, first, second string, m, n uint16) {
		valid := utf8.ValidString(first) && utf8.ValidString(second)
		if !valid || strings.Contains(first+second, "#") || len(first+second) > 200 {
			t.Skip()
		}
		texts := []string{
			"<0>" + strings.Repeat(first, int(m%2000)), "<1>" + strings.Repeat(second, int(n%2000)), "<2>",
		}
		v := merge(instructing("0", texts[0]), instructing("1", texts[1]), instructing("2", texts[2]))
		merged := v.Instructions()
		require.True(t, utf8.ValidString(merged))
		require.Contains(t, merged[:min(len(merged), 2000)], "<2>", "the last server's opening")

		kept := make([]string, len(texts))
		for _, section := range strings.Split(merged, "## ")[1:] {
			heading, text, _ := strings.Cut(section, "\n")
			kept[heading[0]-'0'] += text
		}
		for i, text := range texts {
			require.Equal(t, strings.Join(strings.Fields(text), ""), strings.Join(strings.Fields(kept[i]), ""))
		}
	})
}
