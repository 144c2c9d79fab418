package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func secretOf(name string) string { return name + "-0123456789abcdefghij" }

func tokenOf(name string) object { return object{"name": name, "token": secretOf(name)} }

func bearing(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// admit makes these tokens the whole http section.
func (r *rig) admit(tokens ...object) { r.settings["http"] = object{"tokens": tokens} }

// dialWith is dial with a bearer token.
func (r *rig) dialWith(token, url string, era era, capabilities ...object) *mcptest.Client {
	c := mcptest.NewHTTPClient(r.t, era, url)
	c.Header = bearing(token)
	return open(c, capabilities...)
}

// knock calls a__echo as a new modern client.
func (r *rig) knock(url string, header http.Header) mcptest.Message {
	c := mcptest.NewHTTPClient(r.t, modern, url)
	return c.Do(http.MethodPost, c.Frame("1", "tools/call", object{"name": "a__echo"}), header)
}

// get asks for another path of the patchbay whose endpoint is at url.
func (r *rig) get(url, path string, header http.Header) mcptest.Message {
	return mcptest.NewHTTPClient(r.t, legacy, strings.TrimSuffix(url, "/mcp")+path).Do(http.MethodGet, "", header)
}

// watchStream opens the stream on which an open client's era hears of changes.
// AwaitEnd waits until patchbay has ended it.
func watchStream(t *testing.T, c *mcptest.Client, era era, url string) (awaitEnd func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), mcptest.Patience)
	t.Cleanup(cancel)
	verb, body, header := http.MethodGet, raw(""), c.Header.Clone()
	if era == modern {
		wanted := object{"notifications": object{"toolsListChanged": true}}
		verb, body = http.MethodPost, c.Frame(`"watch"`, "subscriptions/listen", wanted)
		header.Set("Content-Type", "application/json")
		header.Set("Mcp-Protocol-Version", string(modern))
		header.Set("Mcp-Method", "subscriptions/listen")
	}
	request, err := http.NewRequestWithContext(ctx, verb, url, strings.NewReader(string(body)))
	require.NoError(t, err)
	request.Header = header
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The end of ctx closes it.
	require.NoError(t, err)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	return func() {
		t.Helper()
		_, err := io.Copy(io.Discard, response.Body)
		assert.NoError(t, err, "the stream did not end cleanly")
	}
}

func TestOnlyAKnownTokenGetsInAndItGoesNoFurther(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern})
	r.admit(tokenOf("ann"))
	r.settings["logLevel"] = "debug"
	p := r.serve("--http", ":0")
	url, secret := p.url(), secretOf("ann")

	const missing, wrong = `Bearer realm="patchbay"`, `Bearer realm="patchbay", error="invalid_token"`
	for authorization, challenge := range map[string]string{
		"": missing, "Bearer": missing, secret: missing, "Basic " + secret: missing,
		"Bearer " + secret[1:]: wrong, "Bearer " + secret + "0": wrong, "Bearer " + strings.ToUpper(secret): wrong,
	} {
		reply := r.knock(url, http.Header{"Authorization": {authorization}})
		assert.Equal(t, http.StatusUnauthorized, reply.Status, authorization)
		assert.Equal(t, challenge, reply.Header.Get("WWW-Authenticate"), authorization)
	}
	assert.Equal(t, http.StatusUnauthorized, r.knock(url+"?access_token="+secret, nil).Status)
	assert.Empty(t, s.Calls("echo"))

	assert.Equal(t, "a ran echo", r.knock(url, http.Header{"Authorization": {"bearer  " + secret}}).Text())
	assertEchoes(t, r.dialWith(secret, url, legacy), "a")
	for _, received := range s.Messages.All() {
		assert.NotContains(t, fmt.Sprint(received.Header, received.Raw), secret)
	}
	assert.NotContains(t, fmt.Sprint(p.log.All()), secret)
}

func TestATokenIsHeldToItsProfile(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern})
	r.server("b", back{"http", modern})
	r.settings["profiles"] = object{"first": object{"servers": []string{"a"}}, "second": object{"servers": []string{"b"}}}
	r.admit(tokenOf("free"), tokenOf("held").With(object{"profile": "second"}))
	url, free, held := r.listen(), secretOf("free"), secretOf("held")

	for _, era := range eras {
		for _, path := range []string{"", "/", "/second"} {
			c := r.dialWith(held, url+path, era)
			assert.Equal(t, standardTools("b"), toolNames(c))
			assert.True(t, refused(c.Call("a__echo", nil)))
		}
	}
	for _, path := range []string{"/first", "/nowhere"} {
		assert.Equal(t, http.StatusForbidden, r.knock(url+path, bearing(held)).Status, path)
		assert.Equal(t, http.StatusUnauthorized, r.knock(url+path, nil).Status, path)
	}
	assert.Empty(t, s.Calls("echo"))
	assert.Equal(t, standardTools("a"), toolNames(r.dialWith(free, url+"/first", modern)))
	assert.Equal(t, http.StatusNotFound, r.knock(url+"/nowhere", bearing(free)).Status)
}

func TestWhatAnIdentityMadeIsItsOwn(t *testing.T) {
	r := newRig(t)
	tasks := offerTasks(r.server("a", back{"http", modern}, object{"maxResultSize": 1000}))
	tasks.AddTool("big", replying(mcptest.Text(strings.Repeat("x", 2000))))
	asking := r.server("b", back{"http", legacy})
	r.admit(tokenOf("ann"), tokenOf("bob"))
	url, asks := r.listen(), object{"elicitation": object{}}
	ann := r.as("ann", url, modern, withTasks, asks)
	bob := r.as("bob", url, modern, withTasks, asks)

	session := r.as("ann", url, legacy)
	for _, verb := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		ping := session.Frame(`"p"`, "ping", nil)
		assert.Equal(t, http.StatusNotFound, session.Do(verb, ping, bearing(secretOf("bob"))).Status, verb)
		assert.Equal(t, http.StatusUnauthorized, session.Do(verb, ping, http.Header{"Authorization": nil}).Status, verb)
	}
	assertEchoes(t, session, "a")

	handle := startTask(t, ann, "a")
	for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
		assert.Equal(t, invalidParams, bob.Request(method, handle).Code(), method)
		assert.Empty(t, tasks.Received(method))
	}
	assert.Equal(t, "working", ann.Result("tasks/get", handle).Get("status").Text())

	saved := object{"handle": ann.Call("a__big", nil).Result.Get("_meta", "patchbay/saved", "handle")}
	assert.Contains(t, bob.Call("patchbay__read", saved).Text(), "no saved result")
	assert.Contains(t, ann.Call("patchbay__read", saved).Text(), "xxx")

	params := object{"name": "b__hold"}
	held := ann.Start("tools/call", params)
	asked := asking.AwaitCall("hold").Ask(elicit, form)
	_, answer := held.Question()
	declined := object{}
	for key := range held.Wait().Result.Get("inputRequests").Members() {
		declined[key] = object{"action": "decline"}
	}
	repeat := params.With(object{"requestState": held.Wait().Result.Get("requestState"), "inputResponses": declined})
	assert.Equal(t, invalidParams, bob.Request("tools/call", repeat).Code())
	answer(accepted)
	got, call := asked.Wait()
	assert.Equal(t, mcptest.Encode(accepted), got.Result)
	call.Reply(mcptest.Text("done"))
	assert.Equal(t, "done", held.Wait().Text())
}

func TestRevokingATokenEndsAllThatItBegan(t *testing.T) {
	for name, replacement := range map[string][]object{
		"removed": nil,
		"changed": {tokenOf("ann").With(object{"token": secretOf("new")})},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, eras, func(t *testing.T, r *rig, era era) {
				s, asking := r.server("a", back{"http", modern}), r.server("b", back{"http", legacy})
				r.admit(tokenOf("bob"), tokenOf("ann"))
				r.save()
				url := r.listen()
				ann := r.as("ann", url, era, object{"elicitation": object{}})
				bob := r.as("bob", url, era)
				awaitEnd := watchStream(t, ann, era, url)
				ann.Begin("a__hold", nil)
				running := s.AwaitCall("hold")
				held := ann.Begin("b__hold", nil)
				asking.AwaitCall("hold").Ask(elicit, form)
				held.Question()
				unharmed := bob.Begin("a__hold", nil)
				bobs := s.AwaitCall("hold")

				r.admit(append(replacement, tokenOf("bob"))...)
				r.save()
				awaitEnd()
				running.AwaitCancelled()
				asking.Await("notifications/cancelled", 1)
				assert.Equal(t, http.StatusUnauthorized, ann.Call("a__echo", nil).Status)

				bobs.Reply(mcptest.Text("done"))
				assert.Equal(t, "done", unharmed.Wait().Text())
				s.AddTool("new", nil)
				s.Notify(mcptest.Tools.Changed, nil)
				bob.Await(mcptest.Tools.Changed, 1)
			})
		})
	}
}

func TestAReloadTurnsAuthenticationOnButNeverOff(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.save()
	url := r.listen()
	awaitEnd := watchStream(t, r.dial(url, legacy), legacy, url)

	r.admit(tokenOf("ann"))
	r.save()
	awaitEnd()
	assert.Equal(t, http.StatusUnauthorized, r.knock(url, nil).Status)
	awaitEnd = watchStream(t, r.as("ann", url, modern), modern, url)

	delete(r.settings, "http")
	r.save()
	awaitEnd()
	for _, header := range []http.Header{nil, bearing(secretOf("ann"))} {
		assert.Equal(t, http.StatusUnauthorized, r.knock(url, header).Status)
		assert.Equal(t, http.StatusUnauthorized, r.get(url, "/metrics", header).Status)
	}
}

func TestTheAdminPagesNeedTheAdminToken(t *testing.T) {
	admin, tokens := object{"adminToken": secretOf("admin")}, object{"tokens": []object{tokenOf("ann")}}
	sections := map[string]object{"alone": admin, "with tokens": admin.With(tokens), "none": tokens}
	eachCase(t, sections, func(t *testing.T, r *rig, section object) {
		r.server("a", back{"http", modern})
		r.settings["http"] = section
		url := r.listen()
		password := func(text string) http.Header {
			return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+text))}}
		}
		for _, path := range []string{"/", "/metrics", "/mcp/a/b"} {
			for _, header := range []http.Header{nil, password(""), bearing(secretOf("ann"))} {
				reply := r.get(url, path, header)
				assert.Equal(t, http.StatusUnauthorized, reply.Status, path)
				assert.Contains(t, reply.Header.Get("WWW-Authenticate"), "Basic ")
			}
			for _, header := range []http.Header{password(secretOf("admin")), bearing(secretOf("admin"))} {
				assert.Equal(t, section["adminToken"] == nil, r.get(url, path, header).Status == http.StatusUnauthorized, path)
			}
		}
		assert.Equal(t, section["tokens"] != nil, r.knock(url, bearing(secretOf("admin"))).Status == http.StatusUnauthorized)
		for _, path := range []string{"/healthz", "/readyz"} {
			assert.Equal(t, http.StatusOK, r.get(url, path, http.Header{"Host": {"balancer"}}).Status, path)
		}
	})
}

func TestAMissingTokenVariableStopsOnlyHTTP(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.admit(object{"name": "ci", "token": "${CI_TOKEN}"})
	output, status := r.run("serve", "--http", ":0")
	assert.Equal(t, 2, status)
	assert.Contains(t, output, "CI_TOKEN")
	assertEchoes(t, r.connect(legacy), "a")
}
