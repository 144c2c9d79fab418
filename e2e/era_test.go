package e2e

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestTheHandshakeAgreesOnARevision(t *testing.T) {
	r := newRig(t)
	r.child("a", modern)
	url := r.listen()
	for asked, want := range map[era]era{
		"2024-11-05": "2024-11-05", "2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18",
		legacy: legacy, "2023-01-01": legacy,
	} {
		c := mcptest.NewHTTPClient(t, asked, url)
		assert.EqualValues(t, want, c.Open().Get("protocolVersion").Text())
		assert.Equal(t, raw("{}"), c.Result("ping", nil))
		assertEchoes(t, c, "a")
	}
}

func TestEveryCapabilityIsDeclaredWhateverIsUp(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.child("a", legacy).OnStart(failToStart)
		capabilities := r.serve().client(era).Open().Get("capabilities")
		for _, list := range []string{"tools", "prompts", "resources"} {
			assert.Equal(t, raw("true"), capabilities.Get(list, "listChanged"), list)
		}
		assert.Equal(t, raw("true"), capabilities.Get("resources", "subscribe"))
		assert.NotEmpty(t, capabilities.Get("completions"))
		assert.NotEmpty(t, capabilities.Get("logging"))
	})
}

func TestInitializeMayFollowDiscover(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	c := r.serve().client(legacy)
	discovery := c.Result("server/discover", object{
		"_meta": object{meta + "protocolVersion": modern, meta + "clientCapabilities": object{}},
	})
	assert.Contains(t, discovery.Get("supportedVersions"), modern)
	assertEchoes(t, open(c), "a")
}

func TestAModernClientNeedsNoHandshake(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	assertEchoes(t, r.serve().client(modern), "a")
}

func TestDiscoverAloneStartsNoServer(t *testing.T) {
	r := newRig(t)
	s := r.child("a", modern)
	p := r.serve()
	p.client(modern).Result("server/discover", nil)
	p.stdin.Close()
	assert.Zero(t, p.wait())
	assert.Empty(t, s.Processes.All())
}

func TestEachSideSeesOnlyTheFieldsOfItsEra(t *testing.T) {
	eachPairing(t, func(t *testing.T, r *rig, clientEra, serverEra era) {
		s := r.child("a", serverEra)
		s.SetList(mcptest.Prompts, object{"name": "p"})
		s.SetList(mcptest.Resources, resource("note://1"))
		c := r.connect(clientEra)
		for _, tt := range []struct {
			method    string
			params    object
			cacheable bool
		}{
			{"tools/call", object{"name": "a__echo"}, false},
			{"prompts/get", object{"name": "a__p"}, false},
			{"resources/read", object{"uri": "note://1"}, true},
			{mcptest.Tools.Method, nil, true},
			{mcptest.Prompts.Method, nil, true},
			{mcptest.Resources.Method, nil, true},
			{mcptest.Templates.Method, nil, true},
		} {
			result := c.Result(tt.method, tt.params)
			assert.Equal(t, clientEra == modern, result.Get("resultType") == `"complete"`, result)
			hasCacheHints := result.Get("ttlMs") != "" && result.Get("cacheScope") != ""
			assert.Equal(t, clientEra == modern && tt.cacheable, hasCacheHints, result)
			version := s.Await(tt.method, 1).Params.Get("_meta", meta+"protocolVersion")
			assert.Equal(t, serverEra == modern, version != "", tt.method)
		}
	})
}

func TestLegacyServersAreDetectedHoweverTheyTakeTheProbe(t *testing.T) {
	eachCase(t, map[string]mcptest.Handler{
		"silence":              mcptest.Hold,
		"exit":                 func(c *mcptest.Call) { c.Process.Exit(1, "unknown method") },
		"another error":        func(c *mcptest.Call) { c.Fail(invalidParams, "what?") },
		"only legacy versions": replying(object{"supportedVersions": []era{legacy}, "capabilities": object{}}),
		"unsupported version": func(c *mcptest.Call) {
			c.Answer(`{"jsonrpc":"2.0","id":` + c.ID + `,"error":{"code":-32022,"message":"no",` +
				`"data":{"supported":["2025-11-25"]}}}`)
		},
	}, func(t *testing.T, r *rig, onProbe mcptest.Handler) {
		// Without restarts, a probe that counted as a crash would leave the server down.
		r.child("a", legacy, object{"restart": false}).Handle("server/discover", onProbe)
		c := r.connect(legacy)
		assert.Equal(t, standardTools("a"), toolNames(c))
		assertEchoes(t, c, "a")
	})
}

func TestALateAnswerToTheProbeStillMeansModern(t *testing.T) {
	r := newRig(t)
	s := r.child("a", modern)
	s.Handle("server/discover", mcptest.Hold)
	s.Handle("initialize", mcptest.Hold)
	c := r.serve().client(legacy)
	c.Open()

	fallback := s.Await("initialize", 1)
	s.Await("server/discover", 1).Reply(object{"supportedVersions": []era{modern}, "capabilities": s.Capabilities})
	fallback.Fail(methodNotFound, "no such method")
	assertEchoes(t, c, "a")
	assert.Len(t, s.Processes.All(), 1)
}

func TestAnHTTPErrorOnTheProbeMeansLegacy(t *testing.T) {
	each(t, []int{400, 401, 403, 404, 405, 500}, func(t *testing.T, r *rig, status int) {
		endpoint := mcptest.NewServer(t, "a", legacy).HTTP()
		r.remote("a", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get("Mcp-Method") == "server/discover" {
				http.Error(w, "no", status)
				return
			}
			endpoint.ServeHTTP(w, req)
		}))
		assertEchoes(t, r.connect(legacy), "a")
	})
}

func TestProtocolPinsTheEra(t *testing.T) {
	r := newRig(t)
	old := r.child("old", legacy, object{"protocol": "legacy"})
	mistaken := r.child("mistaken", legacy, object{"protocol": "modern", "restart": false})
	assert.Equal(t, standardTools("old"), toolNames(r.connect(legacy)))
	assert.Empty(t, old.Received("server/discover"))
	assert.Empty(t, mistaken.Received("initialize"))
}

func TestTheEraIsDetectedAgainWhenTheRememberedOneFails(t *testing.T) {
	each(t, [][2]era{{legacy, modern}, {modern, legacy}}, func(t *testing.T, r *rig, change [2]era) {
		var versions mcptest.Log[http.Handler]
		versions.Add(mcptest.NewServer(t, "a", change[0]).HTTP())
		r.remote("a", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			all := versions.All()
			all[len(all)-1].ServeHTTP(w, req)
		}))
		r.fillCatalog()
		versions.Add(mcptest.NewServer(t, "a", change[1]).HTTP())
		assertEchoes(t, r.connect(legacy), "a")
	})
}

func TestInstructionsAreMergedWithEveryServerInTheFirst2KB(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.child("wordy", legacy).Instructions = "Begin with a search.\n\n" +
			strings.Repeat("And another thing. ", 300) + "The very end."
		r.child("terse", modern).Instructions = "Dates are in UTC."
		r.fillCatalog()

		instructions := r.serve().client(era).Open().Get("instructions").Text()
		for _, want := range []string{"wordy", "Begin with a search.", "terse", "Dates are in UTC."} {
			assert.Contains(t, instructions[:min(2048, len(instructions))], want)
		}
		assert.Contains(t, instructions, "The very end.")
	})
}

func TestAStructuredResultThatIsNoObjectIsWrappedForLegacyClients(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		const schema, value = raw(`{"type":"array","items":{"type":"integer"}}`), raw(`[2,3,5]`)
		s := r.child("a", modern)
		s.AddTool("primes", replying(object{"content": []any{}, "structuredContent": value}))
		s.SetList(mcptest.Tools, mcptest.Tool("primes").With(object{"outputSchema": schema}))
		c := r.connect(era)

		listed := c.List(mcptest.Tools).Items()[0].Get("outputSchema")
		got := c.Call("a__primes", nil).Result.Get("structuredContent")
		if era == modern {
			assert.Equal(t, schema, listed)
			assert.Equal(t, value, got)
			return
		}
		assert.Equal(t, "object", listed.Get("type").Text())
		require.Len(t, got.Members(), 1, got)
		for key, wrapped := range got.Members() {
			assert.Equal(t, value, wrapped)
			assert.JSONEq(t, string(schema), string(listed.Get("properties", key)))
		}
	})
}

func TestContentThatARevisionLacksIsConverted(t *testing.T) {
	eachCase(t, map[string][]string{
		"2024-11-05": {"text", "image", "resource"},
		"2025-03-26": {"text", "image", "resource", "audio"},
		"2025-06-18": {"text", "image", "resource", "audio", "resource_link"},
	}, func(t *testing.T, r *rig, known []string) {
		audio := object{"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}
		link := object{"type": "resource_link", "name": "report", "uri": "note://report"}
		s := r.child("a", modern)
		s.AddTool("mixed", replying(object{"content": []any{audio, link}, "structuredContent": object{"answer": 4242}}))
		s.SetList(mcptest.Prompts, object{"name": "p"})
		turns := []object{{"role": "user", "content": audio}, {"role": "user", "content": link}}
		s.Handle("prompts/get", replying(object{"messages": turns}))
		c := r.connect(era(path.Base(t.Name())))

		result := c.Call("a__mixed", nil).Result
		assert.Subset(t, known, result.Get("content").Each("type"))
		assert.Contains(t, result, "UklGRg==")
		assert.Contains(t, result, "note://report")
		if !slices.Contains(known, "resource_link") { // Structured results came in the same revision.
			assert.Contains(t, result.Get("content"), "4242")
		}

		messages := c.Result("prompts/get", object{"name": "a__p"}).Get("messages")
		for _, message := range messages.Items() {
			assert.Contains(t, known, message.Get("content", "type").Text())
		}
		assert.Contains(t, messages, "UklGRg==")
		assert.Contains(t, messages, "note://report")
	})
}
