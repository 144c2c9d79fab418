package clients

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gobwas/glob"

	"patchbay/internal/config/edit"
)

const (
	piHidden  = "hidden"
	piDefault = "codemode"
)

var piExposures = []string{piDefault, "codemode-deferred", "deferred", "direct", piHidden}

// piRules reads the keys of pi's own MCP support, and those of the extension pi-mcp-adapter.
func piRules(c *conversion) {
	c.piAdapterRules()
	c.duration("callTimeout", "timeout", time.Second)
	if c.original.Get("type").Value() == "sse" {
		c.cannotMovef("pi does not run a server of the type sse")
	}
	c.otherMentions(c.read(filepath.Join(filepath.Dir(c.dialect.userFile()), "settings.json"), false))
	for _, s := range c.inProjects(".pi/settings.json") {
		c.otherMentions(s) // as in defaultTools
	}
	for _, dir := range c.folders(filepath.Dir(c.dialect.userFile()), ".pi") {
		c.mentionsIn(dir, "extensions/*.[jt]s", "extensions/*/index.[jt]s")
	}

	server := cmp.Or(c.take("exposure").Value(), piDefault)
	tools := c.take("toolExposure")
	if !slices.Contains(piExposures, server) || tools != nil && tools.Kind != edit.Map {
		c.guardedf("its exposure or toolExposure is not one that patchbay knows")
	}
	shows := c.piHides(tools.Members())
	switch {
	case server != piHidden:
		c.piExposes(server, tools.Members())
	case shows:
		c.guardedf("pi hides its resources and shows some of its tools, and patchbay cannot hide resources alone")
	default:
		c.off = true
	}
}

// piHides blocks the tools that toolExposure hides, and reports whether it shows any. In pi an exact
// name goes before a pattern, and then the first pattern wins. In patchbay a block always does.
func (c *conversion) piHides(rules []*edit.Node) (shows bool) {
	isPattern := func(rule *edit.Node) bool { return strings.Contains(rule.Key, "*") }
	for i, rule := range rules {
		if !slices.Contains(piExposures, rule.Text) {
			c.guardedf("its toolExposure for %q is not one that patchbay knows", rule.Key)
		}
		if rule.Text != piHidden {
			shows = true
			continue
		}
		c.block = append(c.block, strings.ReplaceAll(glob.QuoteMeta(rule.Key), `\*`, "*"))
		for j, other := range rules {
			wins := isPattern(rule) && (j < i || !isPattern(other))
			if wins && other.Text != piHidden && mayOverlap(rule.Key, other.Key) {
				c.guardedf("its toolExposure for %q makes an exception to that for %q", other.Key, rule.Key)
			}
		}
	}
	return shows
}

// mayOverlap reports whether a pattern with a * could match a name that other, a name or such a pattern, does.
func mayOverlap(pattern, other string) bool {
	if !strings.Contains(other, "*") {
		return regexp.MustCompile(expressionOf(pattern)).MatchString(other)
	}
	a, b := strings.Split(pattern, "*"), strings.Split(other, "*")
	either := func(has func(string, string) bool, x, y string) bool { return has(x, y) || has(y, x) }
	return either(strings.HasPrefix, a[0], b[0]) && either(strings.HasSuffix, a[len(a)-1], b[len(b)-1])
}

// piExposes has patchbay's entry offer the tools to the model in the way that their own entry did.
func (c *conversion) piExposes(server string, rules []*edit.Node) {
	renamed := func(pattern string) string {
		parts := strings.Split(pattern, "*")
		for i, part := range parts {
			parts[i] = unsafeInName().ReplaceAllString(part, "_")
		}
		return c.prefix() + "__" + strings.Join(parts, "*")
	}
	for _, rule := range rules {
		if rule.Text != piHidden {
			c.exposures = c.exposures.With(renamed(rule.Key), edit.String(rule.Text))
		}
	}
	if server != piDefault && c.exposures.Get(renamed("*")) == nil {
		c.exposures = c.exposures.With(renamed("*"), edit.String(server))
	}
}

func (c *conversion) piAdapterRules() {
	// A pattern may match a tool's own name, or one of the names that pi gives it.
	patterns := func(key string) []string {
		short := strings.TrimSuffix(strings.TrimSuffix(c.prefix(), "mcp"), "-")
		written := c.list(key)
		all := written[:0:0] // nil only if the key is absent
		for _, pattern := range written {
			for _, prefix := range []string{"", c.prefix() + "_", short + "_", "mcp__" + c.prefix() + "_"} {
				underscored := strings.ReplaceAll(prefix, "-", "_")
				all = slices.Concat(all, stripPrefix(prefix, pattern), stripPrefix(underscored, pattern))
			}
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	c.allow = patterns("includeTools")
	c.block = patterns("excludeTools")
	if len(c.allow) == 0 {
		c.allow = nil // pi reads an empty list as no list
	}
	for _, s := range c.inAllScopes() {
		for _, pattern := range s.root.Get("settings", "approveTools").Values() {
			if c.piMayAsk(pattern) {
				c.guardedf("%s asks before %q, which would no longer match", s.path, pattern)
			}
		}
	}
	if strings.HasPrefix(c.take("lifecycle").Value(), "lazy") {
		c.set("start", edit.String("lazy"))
	}
	c.duration("idleTimeout", "idleTimeout", time.Minute)
}

// piMayAsk reports whether a rule of approveTools may be about one of the server's tools by a name that changes.
// That is a name with the server's before it, or the tool's own.
func (c *conversion) piMayAsk(pattern string) bool {
	if pattern == "true" || pattern == "false" || pattern == "*" {
		return false
	}
	isAbout := func(entry *edit.Node) bool {
		prefix := separator().ReplaceAllString(entry.Key, "_") + "_"
		return stripPrefix(prefix, strings.ReplaceAll(pattern, "-", "_")) != nil
	}
	isAboutPatchbay := strings.HasPrefix(pattern, c.entryName+"_")
	return isAbout(c.original) || !isAboutPatchbay && !slices.ContainsFunc(c.file.entries(), isAbout)
}
