package clients

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/config/edit"
	"patchbay/internal/lazy"
)

// clientOnlyKeys lists the keys that work only inside a client, with the reason.
var clientOnlyKeys = []struct {
	keys, reason string
	guards       bool
}{
	{
		"oauth auth authProviderType oauth_resource scopes bearerTokenStore",
		"it signs in with the client's own settings", false,
	},
	{"headersHelper http_headers_helper requestHeadersCommand", "the client runs a command for its headers", false},
	{
		"sandboxEnabled experimental_environment environment_id",
		"the client runs it in a sandbox or on another machine", true,
	},
	{"approveTools", "the client has rules for its tools", true},
}

var (
	// descriptiveKeys change nothing about a server.
	descriptiveKeys = strings.Fields("type transportType source name description gallery version icon metadata " +
		"displayName title homepage documentation registry sourcePath")
	commentKey = lazy.Regexp(`^(//|#|[$_]*(comment|note|description)s?([\d_]|$))`)
	// droppedKeys have no counterpart, and are known to guard nothing. Any other key may be a guard.
	droppedKeys = strings.Fields("autoApprove alwaysAllow trust dev debug required supports_parallel_tool_calls " +
		"alwaysLoad directTools codemode lifecycle protocol timeout requestTimeoutMs idleTimeout tool_timeout_sec " +
		"startup_timeout_ms startup_timeout_sec startup_readiness tool_input_schema_max_bytes watchPaths " +
		"args env envFile cwd inheritEnv headers")
)

// A conversion turns one entry of a client into one of patchbay's.
type conversion struct {
	file      *File
	dialect   *dialect // of the file
	name      string
	entryName string         // the name of patchbay's entry in the client's file
	original  *edit.Node     // the client's entry
	unread    *edit.Node     // the keys of the entry that have not been taken yet
	server    *edit.Node     // the entry for patchbay's config, as far as it is built
	mention   *regexp.Regexp // compiled by the first call of mentions

	references []string // the references to secrets that the conversion itself has written

	notes     []string
	moveNotes []string   // notes on the client's rules, which are reported only if the server moves
	exposures *edit.Node // for patchbay's entry in pi
	obstacle  string     // why the entry cannot move
	guarded   bool       // the client limits the server in a way that patchbay cannot enforce

	off          bool
	allow, block []string // a nil allow permits all
}

// flatten returns an entry with its keys at the top, where older Zed and newer Cline nest some of them.
func flatten(entry *edit.Node) *edit.Node {
	flat := entry
	for _, key := range []string{"command", "transport"} {
		nested := entry.Get(key)
		if nested.Members() == nil {
			continue
		}
		flat = flat.With(key, nil)
		for _, member := range nested.Members() {
			if key == "command" && member.Key == "path" {
				flat = flat.With(key, member)
			} else {
				flat = flat.With(member.Key, member)
			}
		}
	}
	return flat
}

func (f *File) convert(entry *edit.Node, entryName string) *conversion {
	c := &conversion{
		file: f, dialect: f.dialect, name: entry.Key, entryName: entryName, original: entry, server: edit.Object(),
	}
	c.unread = flatten(entry)
	c.checkClientOnlyKeys()
	if c.unread.Get("command") != nil {
		c.convertProcess()
	} else {
		c.convertRemote()
	}
	c.duration("callTimeout", f.dialect.timeout, f.dialect.unit)
	c.duration("startTimeout", "startup_timeout_ms", time.Millisecond)
	c.duration("startTimeout", "startup_timeout_sec", time.Second)
	if slices.Equal(c.unread.Get("tools").Values(), []string{"*"}) {
		c.take("tools")
	}
	c.convertFilters()
	if c.take("tools") != nil {
		c.guardedf("the client has rules for its tools (tools)")
	}
	c.keepIfOverridden()
	c.checkReferences()
	c.checkUnreadKeys()
	return c
}

func (c *conversion) checkClientOnlyKeys() {
	for _, feature := range clientOnlyKeys {
		for key := range strings.FieldsSeq(feature.keys) {
			if needsClient(c.take(key)) {
				// Only one reason is reported: the last in alphabetical order.
				c.obstacle = max(c.obstacle, feature.reason+" ("+key+")")
				c.guarded = c.guarded || feature.guards
			}
		}
	}
}

func (c *conversion) checkUnreadKeys() {
	c.take(descriptiveKeys...)
	for _, left := range c.unread.Members() {
		switch {
		case left.Kind == edit.Null || commentKey().MatchString(left.Key):
		case !slices.Contains(droppedKeys, left.Key):
			c.guardedf("it has the key %q, which patchbay does not know here and which may be a guard", left.Key)
		case len(left.Items) > 0 || left.Text != "" && left.Text != "false":
			c.notef("%q is not carried over", left.Key)
		}
	}
}

// needsClient reports whether the value of one of the clientOnlyKeys turns its feature on.
func needsClient(value *edit.Node) bool {
	return value != nil && value.Kind != edit.Null && !slices.Contains([]string{"false", "bearer", "local"}, value.Text)
}

// take marks keys as read, and returns the value of the first that has one.
func (c *conversion) take(keys ...string) (value *edit.Node) {
	for _, key := range keys {
		if found := c.unread.Get(key); found != nil && found.Kind != edit.Null {
			value = cmp.Or(value, found)
		}
		c.unread = c.unread.With(key, nil)
	}
	return value
}

// list takes a list of single values, and is nil only if the key is absent.
func (c *conversion) list(key string) []string {
	value := c.take(key)
	if value == nil {
		return nil
	}
	nested := slices.ContainsFunc(value.Items, func(item *edit.Node) bool {
		return item.Kind != edit.Text && item.Kind != edit.Literal
	})
	isJoined := key != "command" && strings.ContainsAny(value.Text, " ,") // several values in one text
	if nested || value.Kind == edit.Map || isJoined {
		c.cannotMovef("its %s must be a list of texts", key)
	}
	return append([]string{}, value.Values()...)
}

// pairs takes variables or headers.
func (c *conversion) pairs(keys ...string) *edit.Node {
	from, pairs := c.take(keys...), edit.Object()
	if from != nil && from.Kind != edit.Map {
		c.cannotMovef("its %s must be a mapping", from.Key)
	}
	for _, pair := range from.Members() {
		if pair.Kind == edit.List || pair.Kind == edit.Map {
			c.cannotMovef("its %s must hold single values", from.Key)
		} else if pair.Kind != edit.Null {
			pairs = pairs.With(pair.Key, edit.String(c.secret(pair.Text, from.Key == "env")))
		}
	}
	return pairs
}

// set gives the new server a key, unless the value is empty.
func (c *conversion) set(key string, value *edit.Node) {
	if value.Text != "" || len(value.Items) > 0 {
		c.server = c.server.With(key, value)
	}
}

func (c *conversion) notef(format string, args ...any) {
	c.notes = appendOnce(c.notes, fmt.Sprintf(format, args...))
}

// moveNotef records a note that is reported only if the server moves.
func (c *conversion) moveNotef(format string, args ...any) {
	c.moveNotes = appendOnce(c.moveNotes, fmt.Sprintf(format, args...))
}

func appendOnce(notes []string, note string) []string {
	if slices.Contains(notes, note) {
		return notes
	}
	return append(notes, note)
}

// cannotMovef records why the entry must stay in the client's file. The first reason is kept.
func (c *conversion) cannotMovef(format string, args ...any) {
	c.obstacle = cmp.Or(c.obstacle, fmt.Sprintf(format, args...))
}

// guardedf is cannotMovef for a reason that limits what the server's tools may do.
func (c *conversion) guardedf(format string, args ...any) {
	c.guarded = true
	c.cannotMovef(format, args...)
}

func (c *conversion) convertProcess() {
	words := c.list("command")
	if len(words) == 0 {
		c.cannotMovef("its command is empty")
		return
	}
	// Some clients split "npx -y server" themselves. A path with a space in it is another matter.
	program, _, spaced := strings.Cut(strings.TrimSpace(words[0]), " ")
	if spaced && !strings.ContainsAny(program, `/\`) {
		c.cannotMovef("its command holds arguments; move them to args")
	}
	words = append(words, c.list("args")...)
	for i, word := range words {
		words[i] = c.text(word)
	}
	c.set("command", edit.String(words[0]))
	c.set("args", edit.Strings(words[1:]...))
	c.set("cwd", edit.String(c.path("cwd", cmp.Or(c.take("cwd").Value(), "."))))
	c.set("env", c.pairs("env", "environment"))
	if c.unread.Get("transport").Value() == "stdio" {
		c.take("transport")
	}
	if file := c.take("envFile").Value(); file != "" {
		c.set("envFile", edit.String(c.path("envFile", file)))
	}
	c.set("inheritEnv", edit.Strings(c.list("env_vars")...))
	if c.dialect.passesAll && c.take("inheritEnv").Value() != "false" {
		comment := "as in " + c.dialect.name + "; to narrow it, list the variables that the server needs"
		c.set("inheritEnv", &edit.Node{Kind: edit.Literal, Text: "true", Comment: comment})
	}
}

// path anchors a relative path, which would otherwise start from patchbay's config.
func (c *conversion) path(key, path string) string {
	path = c.text(path)
	switch {
	case filepath.IsAbs(path) || strings.IndexAny(path, "/~$") == 0:
		return path
	case c.file.project != "":
		return filepath.Join(config.Literal(c.file.project), path)
	case filepath.Clean(path) == ".":
		return "" // patchbay is started where the server was
	case c.dialect == common:
		return filepath.Join(config.Literal(filepath.Dir(c.file.Path)), path)
	}
	c.cannotMovef("its %s is relative to wherever the client runs", key)
	return path
}

func (c *conversion) convertRemote() {
	address := c.take("httpUrl", "url", "serverUrl")
	if address.Value() == "" {
		c.cannotMovef("it has no command and no url")
		return
	}
	c.set("url", edit.String(c.text(address.Text)))
	if address.Key == "httpUrl" {
		c.set("type", edit.String("http"))
	} else if kind := c.take("type", "transport").Value(); kind != "remote" {
		c.set("type", edit.String(kind))
	}
	headers := c.pairs("headers", "http_headers")
	for _, header := range c.take("env_http_headers").Members() {
		headers = headers.With(header.Key, edit.String(c.reference(header.Text, "")))
	}
	if name := c.take("bearer_token_env_var", "bearerTokenEnv").Value(); name != "" {
		headers = headers.With("Authorization", edit.String("Bearer ${"+name+"}"))
	}
	if token := c.take("bearerToken").Value(); token != "" {
		headers = headers.With("Authorization", edit.String("Bearer "+c.secret(token, false)))
	}
	c.set("headers", headers)
	if len(headers.Items) == 0 && strings.HasPrefix(address.Text, "https:") {
		c.notef("a sign-in made in %s does not move with it", c.dialect.name)
	}
}

// duration carries over a number of units under the client's key as a duration under patchbay's.
func (c *conversion) duration(ours, theirs string, unit time.Duration) {
	if d := parseDuration(c.unread.Get(theirs), unit); d > 0 {
		c.take(theirs)
		c.set(ours, edit.String(d.String()))
	}
}

// parseDuration returns 0 for what is no positive number.
func parseDuration(value *edit.Node, unit time.Duration) time.Duration {
	if count, err := strconv.ParseFloat(value.Value(), 64); err == nil && count > 0 {
		return time.Duration(math.Min(count*float64(unit), 1<<62)).Round(time.Millisecond)
	}
	return 0
}
