package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

func prompt(name string) object { return object{"name": name} }

// through calls a tool by way of patchbay__call.
func through(c *mcptest.Client, name string, arguments any) *mcptest.Pending {
	return c.Begin("patchbay__call", object{"name": name, "arguments": arguments})
}

func found(c *mcptest.Client, query object) []string {
	return c.Call("patchbay__search", query).Result.Get("structuredContent", "tools").Each("name")
}

// Everything that is hidden has "secret" in its name, which no answer may hold unless the request did.
func TestWhatIsHiddenIsOnNoRoute(t *testing.T) {
	each(t, []front{{"stdio", legacy}, {"http", modern}}, func(t *testing.T, r *rig, f front) {
		r.settings["defaults"] = object{"resourceTools": true, "expose": "search"}
		r.settings["profiles"] = object{
			"named":    object{"servers": []string{"a"}, "block": []string{"a__*_profile"}},
			"patterns": object{"block": []string{"secret__*", "secret_shelf__*", "a__*_profile"}},
		}
		other := r.server("secret", back{"http", legacy})
		other.Instructions = "These are secret."
		other.SetList(mcptest.Tools, tools("secret_tool")...)
		other.SetList(mcptest.Prompts, prompt("secret_prompt"))
		other.SetList(mcptest.Resources, resource("secret:one"))
		other.SetList(mcptest.Templates, template("secret:{x}"))
		shelf := r.server("secret shelf", back{"http", modern})
		shelf.SetList(mcptest.Tools)
		shelf.SetList(mcptest.Resources, resource("secret:two"))
		a := r.server("a", back{"http", modern}, object{"block": []string{"*_blocked"}})
		a.Instructions = "These are public."
		a.SetList(mcptest.Tools, tools("echo", "secret_blocked", "secret_profile")...)
		a.SetList(mcptest.Prompts, prompt("greet"), prompt("secret_profile"))
		a.SetList(mcptest.Resources, resource("a:one"))

		var clients []*mcptest.Client
		if f.transport == "stdio" {
			clients = append(clients, open(r.serve("--profile", "patterns").client(f.era)))
		} else {
			url := r.listen()
			clients = append(clients, r.dial(url+"/named", f.era), r.dial(url+"/patterns", f.era))
			assert.Equal(t, 404, mcptest.NewHTTPClient(t, f.era, url+"/nameless").Request("tools/list", nil).Status)
			assert.Equal(t, "secret ran secret_tool", r.dial(url, f.era).Call("secret_tool", nil).Text())
		}
		before := len(other.Received("tools/call"))
		for _, c := range clients {
			assertNothingSecretIsShown(t, c)
			assertNothingSecretIsReached(t, c)
		}
		assert.Len(t, other.Received("tools/call"), before)
		assert.Empty(t, a.Received("tools/call"))
		assert.Empty(t, a.Received("prompts/get"))
		for _, method := range []string{"resources/read", "prompts/get", "completion/complete"} {
			assert.Empty(t, other.Received(method))
			assert.Empty(t, shelf.Received(method))
		}
	})
}

func assertNothingSecretIsShown(t *testing.T, c *mcptest.Client) {
	for _, list := range []mcptest.List{mcptest.Prompts, mcptest.Resources, mcptest.Templates} {
		c.List(list)
	}
	assert.Equal(t, []string{"a__echo"}, found(c, object{"query": "secret tool blocked profile echo", "limit": 50}))
	assert.Equal(t, "a: ready, 1 tools", c.Call("patchbay__status", nil).Text())
	assert.Contains(t, c.Call("patchbay__list_resources", nil).Text(), "a:one")
	assert.Contains(t, c.Call("patchbay__list_prompts", nil).Text(), "a__greet")
	for _, typo := range []string{"a__secrt_blocked", "a__secrt_profile", "secrt__secrt_tool"} {
		assert.Equal(t, invalidParams, c.Call(typo, nil).Code())
		assert.Equal(t, invalidParams, c.Request("prompts/get", prompt(typo)).Code())
	}
	assert.True(t, refused(c.Call("patchbay__search", object{"query": "x", "server": "secrt"})))
	for _, m := range c.Messages.All() {
		assert.NotContains(t, m.Raw, "secret")
	}
}

func assertNothingSecretIsReached(t *testing.T, c *mcptest.Client) {
	byName := []func(string) mcptest.Message{
		func(name string) mcptest.Message { return c.Call(name, nil) },
		func(name string) mcptest.Message { return through(c, name, object{}).Wait() },
		func(name string) mcptest.Message { return c.Request("prompts/get", prompt(name)) },
		func(name string) mcptest.Message { return c.Call("patchbay__get_prompt", prompt(name)) },
		func(name string) mcptest.Message {
			return c.Request("completion/complete", object{"ref": object{"type": "ref/prompt", "name": name}})
		},
	}
	for _, name := range []string{
		"a__secret_blocked", "secret_blocked", "a__secret_profile", "secret_profile",
		"secret__secret_tool", "secret_tool", "secret_prompt",
	} {
		for _, ask := range byName {
			hidden, missing := ask(name), ask(strings.ReplaceAll(name, "secret", "zecret"))
			assert.True(t, refused(hidden), hidden.Raw)
			assert.Equal(t, strings.ReplaceAll(string(missing.Error+missing.Result), "zecret", "secret"),
				string(hidden.Error+hidden.Result))
		}
	}
	// The only server with resources gets the URIs that nobody lists.
	for _, uri := range []string{"secret:one", "secret:two", "secret:three", "x:y?patchbay=secret"} {
		assert.Equal(t, "a", readBy(c, uri))
		assert.Equal(t, "a", c.Call("patchbay__read_resource", object{"uri": uri}).Text())
		c.Request("completion/complete", object{"ref": object{"type": "ref/resource", "uri": uri}})
	}
	assert.True(t, refused(c.Call("patchbay__list_resources", object{"server": "secret"})))
}

func TestAProfileStillHearsOfItsServerThatCannotStart(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"p": object{"allow": []string{"a__read_*"}}}
	r.add("a", object{"command": r.path("missing")})
	r.add("b", object{"command": r.path("missing")})
	c := open(r.serve("--profile", "p").client(legacy))
	assert.Regexp(t, `^a: `, c.Call("patchbay__status", nil).Text())
	assert.Contains(t, c.Call("a__read_file", nil).Error.Get("message").Text(), `server "a" is`)
	assert.Equal(t, `unknown tool "b__read_file"`, c.Call("b__read_file", nil).Error.Get("message").Text())
}

func TestCheckWarnsOfPatternsThatMatchNothing(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{
		"p": object{"allow": []string{"a__echo", "echo"}, "block": []string{"patchbay__status"}},
	}
	r.server("a", back{"http", legacy}, object{"block": []string{"crash", "a__hold"}, "confirm": []string{"write_*"}})
	output := r.succeed("check")
	assert.Equal(t, 3, strings.Count(output, "the pattern"), output)
	for _, pattern := range []string{`"echo"`, `"a__hold"`, `"write_*"`} {
		assert.Contains(t, output, pattern)
	}
	output, status := r.run("serve", "--profile", "q")
	assert.Equal(t, 2, status)
	assert.Contains(t, output, `unknown profile "q"`)
}
