package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func template(uri string) object { return object{"name": "template", "uriTemplate": uri} }

func TestPromptsAreNamedAndRoutedLikeTools(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		a, b := r.child("a", serverEra), r.child("b", serverEra)
		a.SetList(mcptest.Prompts, object{"name": "review"})
		b.SetList(mcptest.Prompts, object{"name": "review"})
		c := r.connect(clientEra)

		assert.Equal(t, []string{"a__review", "b__review"}, c.List(mcptest.Prompts).Each("name"))
		result := c.Result("prompts/get", object{"name": "b__review", "arguments": object{"file": "x.go"}})
		assert.Equal(t, "b got review", result.Get("description").Text())
		assert.Equal(t, raw(`{"file":"x.go"}`), b.Await("prompts/get", 1).Params.Get("arguments"))
		assert.Equal(t, invalidParams, c.Request("prompts/get", object{"name": "b__other"}).Code())
	})
}

func TestClashingURIsAreMadeDistinctAndReadBack(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		const shared = "file:///notes/to%20do.md?v=1#top"
		a, b := r.child("a", serverEra), r.child("b", serverEra)
		a.SetList(mcptest.Resources, resource(shared))
		b.SetList(mcptest.Resources, resource(shared), resource("file:///only-b"))
		b.AddTool("point", replying(object{"content": []object{
			{"type": "resource_link", "name": "n", "uri": shared},
			{"type": "resource", "resource": object{"uri": shared, "text": "b"}},
		}}))
		c := r.connect(clientEra)

		uris := c.List(mcptest.Resources).Each("uri")
		require.Len(t, uris, 3)
		renamed := uris[1]
		assert.Equal(t, []string{shared, renamed, "file:///only-b"}, uris)
		assert.True(t, strings.HasPrefix(renamed, "file:"), renamed)
		assert.Equal(t, "a", readBy(c, shared))
		assert.Equal(t, "b", readBy(c, renamed))
		assert.Equal(t, shared, b.Await("resources/read", 1).Params.Get("uri").Text())
		assert.Equal(t, []string{renamed}, c.Result("resources/read", object{"uri": renamed}).Get("contents").Each("uri"))

		content := c.Call("b__point", nil).Result.Get("content").Items()
		require.Len(t, content, 2)
		assert.Equal(t, renamed, content[0].Get("uri").Text())
		assert.Equal(t, renamed, content[1].Get("resource", "uri").Text())
	})
}

func TestReadsAreRoutedByListThenLinkThenTemplate(t *testing.T) {
	r := newRig(t)
	a, b := r.child("a", legacy), r.child("b", modern)
	a.SetList(mcptest.Templates, template("db://rows/{id}"), template("tree:///{+path}"))
	b.SetList(mcptest.Resources, resource("db://rows/listed"))
	resourceLink := []object{{"type": "resource_link", "name": "n", "uri": "db://rows/linked"}}
	b.AddTool("link", replying(object{"content": resourceLink}))
	c := r.connect(legacy)
	linked := c.Call("b__link", nil).Result.Get("content").Each("uri")

	assert.Equal(t, []string{"db://rows/{id}", "tree:///{+path}"}, c.List(mcptest.Templates).Each("uriTemplate"))
	assert.Equal(t, "b", readBy(c, "db://rows/listed"))
	assert.Equal(t, "b", readBy(c, linked[0]))
	assert.Equal(t, "a", readBy(c, "db://rows/7"))
	assert.Equal(t, "a", readBy(c, "tree:///deep/down.txt"))

	assert.Equal(t, resourceNotFound, c.Request("resources/read", object{"uri": "other://thing"}).Code())
	assert.Len(t, slices.Concat(a.Received("resources/read"), b.Received("resources/read")), 4,
		"patchbay never asks around")
}

func TestClashingTemplatesEachReachTheirServer(t *testing.T) {
	r := newRig(t)
	a, b := r.child("a", legacy), r.child("b", legacy)
	a.SetList(mcptest.Templates, template("db://rows/{id}"))
	b.SetList(mcptest.Templates, template("db://rows/{id}"))
	c := r.connect(legacy)

	templates := c.List(mcptest.Templates).Each("uriTemplate")
	require.Len(t, templates, 2)
	for i, s := range []*mcptest.Server{a, b} {
		require.Equal(t, s.Name(), readBy(c, strings.Replace(templates[i], "{id}", "7", 1)))
		assert.Equal(t, "db://rows/7", s.Await("resources/read", 1).Params.Get("uri").Text())
	}
}

func TestAnyURIGoesToTheOnlyServerWithResources(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy).Capabilities = object{"tools": object{}}
	r.child("b", legacy)
	assert.Equal(t, "b", readBy(r.connect(legacy), "never://listed"))
}

func TestAMissingResourceHasTheCodeOfTheClientsEra(t *testing.T) {
	codes := map[era]int{legacy: resourceNotFound, modern: invalidParams}
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		r.child("a", serverEra).Handle("resources/read", func(c *mcptest.Call) {
			c.Answer(mcptest.Encode(object{"jsonrpc": "2.0", "id": c.ID, "error": object{
				"code": codes[serverEra], "message": "Resource not found", "data": object{"uri": "note://gone"},
			}}))
		})
		assert.Equal(t, codes[clientEra], r.connect(clientEra).Request("resources/read", object{"uri": "note://gone"}).Code())
	})
}

func TestCompletionReachesTheOwnerOfItsReference(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		a, b, plain := r.child("a", serverEra), r.child("b", serverEra), r.child("plain", serverEra)
		a.SetList(mcptest.Prompts, object{"name": "review"})
		b.SetList(mcptest.Templates, template("db://rows/{id}"))
		plain.SetList(mcptest.Prompts, object{"name": "review"})
		plain.Capabilities = object{"prompts": object{}}
		plain.Handle("completion/complete", nil)
		c := r.connect(clientEra)
		complete := func(ref object) mcptest.Message {
			return c.Request("completion/complete", object{"ref": ref, "argument": object{"name": "id", "value": "4"}})
		}

		assert.Equal(t, raw(`["a"]`),
			complete(object{"type": "ref/prompt", "name": "a__review"}).Result.Get("completion", "values"))
		assert.Equal(t, "review", a.Await("completion/complete", 1).Params.Get("ref", "name").Text())
		assert.Equal(t, raw(`["b"]`),
			complete(object{"type": "ref/resource", "uri": "db://rows/{id}"}).Result.Get("completion", "values"))
		assert.Equal(t, raw(`[]`),
			complete(object{"type": "ref/prompt", "name": "plain__review"}).Result.Get("completion", "values"))
		assert.Equal(t, invalidParams, complete(object{"type": "ref/prompt", "name": "nobody"}).Code())
	})
}

func TestEachAppFindsItsOwnWidget(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		const widget = "ui://widget/main.html"
		apps := object{"extensions": object{meta + "ui": object{"mimeTypes": []string{"text/html;profile=mcp-app"}}}}
		servers := []*mcptest.Server{r.child("a", legacy), r.child("b", modern), r.child("unlisted", modern)}
		for _, s := range servers {
			uri := widget
			if s.Name() == "unlisted" { // A server need not list the resources of its apps.
				uri = "ui://unlisted/main.html"
			} else {
				s.SetList(mcptest.Resources, resource(uri))
			}
			s.Capabilities = s.Capabilities.With(apps)
			s.SetList(mcptest.Tools, mcptest.Tool("show").With(object{"_meta": object{"ui": object{"resourceUri": uri}}}))
		}
		c := r.connect(era, apps)

		listed := c.List(mcptest.Tools).Items()
		for i, s := range servers {
			uri := listed[i].Get("_meta", "ui", "resourceUri").Text()
			assert.True(t, strings.HasPrefix(uri, "ui://"), uri)
			assert.Equal(t, s.Name(), readBy(c, uri))
		}
		c.Call("b__show", nil)
		shown := servers[1].AwaitCall("show")
		assert.NotEmpty(t, shown.Params.Get("_meta", meta+"clientCapabilities", "extensions", meta+"ui"))
	})
}

func TestAContestedURIWaitsForTheEarlierServer(t *testing.T) {
	r := newRig(t)
	early, late := r.child("early", legacy), r.child("late", legacy)
	release := startSlowly(early)
	early.SetList(mcptest.Resources, resource("note://1"))
	late.SetList(mcptest.Resources, resource("note://1"))
	c := r.serve().client(modern)
	keepDoing(t, func() bool { return strings.Contains(c.Call("patchbay__status", nil).Text(), "late: ready") })
	pending := c.Start("resources/read", object{"uri": "note://1"})
	assertEchoes(t, c, "late")
	release()
	assert.Equal(t, []string{"early"}, pending.Wait().Result.Get("contents").Each("text"))
}
