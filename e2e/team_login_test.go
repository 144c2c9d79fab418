package e2e

import (
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/mcptest"
)

const loginTool = "patchbay__login"

var (
	loginLink = regexp.MustCompile(`http://\S+/mcp/login/\S+`)
	shownCode = regexp.MustCompile(`[A-Z2-7]{4}-[A-Z2-7]{4}`)
)

// A team is Ann and Bob, and the server "a" to which each logs in. Browsers reach patchbay through a balancer.
type team struct {
	*rig
	server  *mcptest.Server
	issuer  *oauthtest.Issuer
	public  string
	replica atomic.Pointer[url.URL] // where the balancer sends browsers
}

func newTeam(r *rig, settings ...object) *team {
	tm := &team{rig: r}
	tm.server, tm.issuer = r.hosted(back{"http", modern}, append(settings, object{"scope": "user"})...)
	balancer := mcptest.NewSite(r.t, &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(tm.replica.Load()) },
	})
	balancer.Start()
	tm.public = balancer.URL + "/mcp"
	tm.admit(tokenOf("ann"), tokenOf("bob"))
	return tm
}

func (tm *team) admit(tokens ...object) {
	tm.rig.admit(tokens...)
	tm.alsoHTTP(object{"publicUrl": tm.public})
}

// listen starts a replica, which gets the browsers from now on.
func (tm *team) listen() string {
	address := tm.rig.listen()
	replica, err := url.Parse(strings.TrimSuffix(address, "/mcp"))
	require.NoError(tm.t, err)
	tm.replica.Store(replica)
	return address
}

func (tm *team) link(c *mcptest.Client) string {
	tm.t.Helper()
	text := c.Call(loginTool, object{"server": "a"}).Text()
	require.Regexp(tm.t, loginLink, text)
	return loginLink.FindString(text)
}

// agree follows a link as the owner of an account, and returns the callback that the issuer sends the browser to.
func (tm *team) agree(link, account string) string {
	page, err := oauthtest.Agree(link)
	require.NoError(tm.t, err)
	callback, err := oauthtest.Agree(page + "&account=" + account)
	require.NoError(tm.t, err)
	return callback
}

func (tm *team) page(address string) (status int, text string) {
	response, err := http.Get(address)
	require.NoError(tm.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(tm.t, err)
	return response.StatusCode, string(body)
}

// code goes from a link to the code that its last page shows.
func (tm *team) code(link, account string) string {
	tm.t.Helper()
	status, text := tm.page(tm.agree(link, account))
	require.Equal(tm.t, http.StatusOK, status, text)
	return shownCode.FindString(text)
}

func giveCode(c *mcptest.Client, code string) string {
	return c.Call(loginTool, object{"server": "a", "code": code}).Text()
}

func (tm *team) logIn(c *mcptest.Client, account string) {
	tm.t.Helper()
	require.Equal(tm.t, `The user is logged in to "a".`, giveCode(c, tm.code(tm.link(c), account)))
}

// accountOf returns the account under which the server gets a client's call.
func (tm *team) accountOf(c *mcptest.Client) string {
	tm.t.Helper()
	assertEchoes(tm.t, c, "a")
	return tm.issuer.AccountOf(tm.server.AwaitCall("echo").Header)
}

func (tm *team) assertLoggedOut(c *mcptest.Client) {
	tm.t.Helper()
	before, reply := len(tm.server.Calls("echo")), c.Call("a__echo", nil)
	assert.True(tm.t, refused(reply))
	assert.Contains(tm.t, string(reply.Raw), loginTool)
	assert.Len(tm.t, tm.server.Calls("echo"), before)
}

func TestEachIdentityLogsInAndOutThroughTheTool(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		tm := newTeam(r)
		r.login() // the operator's, which is nobody else's
		address := tm.listen()
		ann, bob := r.as("ann", address, era), r.as("bob", address, era)
		tm.assertLoggedOut(ann)
		assert.Equal(t, tm.link(ann), tm.link(ann), "an unused link is given out again")

		tm.logIn(ann, "anns")
		assert.ElementsMatch(t, standardTools("a"), toolNames(ann))
		assert.Empty(t, toolNames(bob))
		tm.assertLoggedOut(bob)
		tm.logIn(bob, "bobs")
		assert.Equal(t, "anns", tm.accountOf(ann))
		assert.Equal(t, "bobs", tm.accountOf(bob))

		reply := ann.Call(loginTool, object{"server": "a", "logout": true})
		assert.Equal(t, `The user is logged out of "a".`, reply.Text())
		assert.Len(t, tm.issuer.Seen("path", "/revoke"), 2)
		tm.assertLoggedOut(ann)
		assert.Equal(t, "bobs", tm.accountOf(bob))
		assertEchoes(t, r.connect(era), "a")
	})
}

func TestAProfileOfPatternsLetsAPersonLogInToTheServersThatTheyFit(t *testing.T) {
	r := newRig(t)
	tm := newTeam(r)
	r.settings["profiles"] = object{
		"any":     object{"allow": []string{"*__ech*"}},
		"word":    object{"allow": []string{"*echo*"}},
		"among":   object{"allow": []string{"{a,b}__echo"}},
		"others":  object{"allow": []string{"{b,c}__*", "b*", "*b__echo"}},
		"blocked": object{"allow": []string{"*__ech*"}, "block": []string{"a__*"}},
	}
	address := tm.listen()
	for _, profile := range []string{"others", "blocked"} {
		reply := r.as("ann", address+"/"+profile, modern).Call(loginTool, object{"server": "a"})
		assert.Equal(t, invalidParams, reply.Code(), profile)
	}
	for _, profile := range []string{"word", "among"} {
		assert.NotEmpty(t, tm.link(r.as("ann", address+"/"+profile, modern)), profile)
	}
	ann := r.as("ann", address+"/any", modern)
	tm.logIn(ann, "anns")
	assert.Equal(t, []string{"a__echo"}, toolNames(ann))
}

func TestACallWithoutALoginGetsALinkByElicitationAndThenRuns(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		tm := newTeam(r)
		ann := r.as("ann", tm.listen(), era, answersAnything)
		// The first time its tools are unknown. The second time they come from the saved catalog.
		for _, account := range []string{"first", "second"} {
			pending := ann.Begin("a__echo", nil)
			visit, answer := pending.Question()
			require.Equal(t, "url", visit.Params.Get("mode").Text())
			assert.Equal(t, era == legacy, visit.Params.Get("elicitationId") != "")
			link := visit.Params.Get("url").Text()
			assert.NotContains(t, link, "ann")
			answer(object{"action": "accept"})

			code := tm.code(link, account)
			for _, typed := range []string{"AAAA-AAAA", " " + strings.ToLower(code) + "\n"} {
				_, answer = pending.Question()
				answer(object{"action": "accept", "content": object{"code": typed}})
			}
			assert.Equal(t, "a ran echo", pending.Wait().Text())
			assert.Equal(t, account, tm.issuer.AccountOf(tm.server.AwaitCall("echo").Header))
			ann.Call(loginTool, object{"server": "a", "logout": true})
		}

		pending := ann.Begin("a__echo", nil)
		_, answer := pending.Question()
		answer(object{"action": "decline"})
		assertDelivery(t, "not_delivered", pending.Wait())
		assert.Len(t, tm.server.Calls("echo"), 2)
	})
}

func TestACallThatLacksAScopeAsksForAWiderLogin(t *testing.T) {
	r := newRig(t)
	tm := newTeam(r)
	tm.server.AddTool("edit", nil)
	address := tm.listen()
	tm.logIn(r.as("ann", address, modern), "anns")

	pending := r.as("ann", address, legacy, answersAnything).Begin("a__edit", nil)
	visit, answer := pending.Question()
	answer(object{"action": "accept"})
	_, answer = pending.Question()
	answer(object{"action": "accept", "content": object{"code": tm.code(visit.Params.Get("url").Text(), "anns")}})
	assert.Equal(t, "a ran edit", pending.Wait().Text())
	assert.Len(t, tm.server.Calls("edit"), 1)
}

func TestAForwardedLinkHandsOverNothing(t *testing.T) {
	r := newRig(t)
	tm := newTeam(r)
	address := tm.listen()
	ann, bob := r.as("ann", address, modern), r.as("bob", address, modern)
	link := tm.link(ann)
	assert.Contains(t, giveCode(ann, "AAAA-AAAA"), "not been finished in the browser")
	code := tm.code(link, "bobs")
	tm.assertLoggedOut(ann)
	assert.Contains(t, giveCode(bob, code), "no such login is waiting")
	for range 4 {
		assert.Contains(t, giveCode(ann, "AAAA-AAAA"), "not the code")
	}
	assert.Contains(t, giveCode(ann, "AAAA-AAAA"), "too many wrong codes")
	assert.Contains(t, giveCode(ann, code), "no such login is waiting")
	tm.assertLoggedOut(ann)
	tm.assertLoggedOut(bob)
}

func TestABadCallbackGetsAClearPageAndChangesNothing(t *testing.T) {
	r := newRig(t)
	tm := newTeam(r)
	ann := r.as("ann", tm.listen(), modern)
	link := tm.link(ann)
	callback := tm.agree(link, "anns")
	files, err := filepath.Glob(r.path("state/logins/pending/*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	assertRefused := func(address, reason string) {
		t.Helper()
		before, _ := os.ReadFile(files[0])
		status, text := tm.page(address)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, text, reason)
		assert.NotRegexp(t, shownCode, text)
		after, _ := os.ReadFile(files[0])
		assert.Equal(t, string(before), string(after))
	}
	with := func(key, value string) string {
		address, err := url.Parse(callback)
		require.NoError(t, err)
		query := address.Query()
		query.Set(key, value)
		address.RawQuery = query.Encode()
		return address.String()
	}
	wrongSecret := strings.TrimSuffix(filepath.Base(files[0]), ".json") + "-" + strings.Repeat("A", 26)
	for _, state := range []string{"", "../../x", wrongSecret} {
		assertRefused(with("state", state), "no such login is waiting")
	}
	assertRefused(tm.public+"/login/"+wrongSecret, "no such login is waiting")
	assertRefused(with("code", "forged"), "invalid_grant")
	assertRefused(with("iss", "http://127.0.0.1:1"), "does not name the issuer")
	assertRefused(with("error", "<b>denied"), "&lt;b&gt;denied")

	_, text := tm.page(callback)
	assertRefused(callback, "used already")
	assertRefused(link, "used already")
	assert.Contains(t, giveCode(ann, shownCode.FindString(text)), "is logged in")
	assertRefused(callback, "no such login is waiting")

	callback = tm.agree(tm.link(ann), "another")
	saved, err := os.ReadFile(files[0])
	require.NoError(t, err)
	r.write(files[0], regexp.MustCompile(`"expiresAt": "\d+`).ReplaceAllString(string(saved), `"expiresAt": "2001`))
	assertRefused(callback, "it has expired")
	assert.Equal(t, "anns", tm.accountOf(ann))
}

func TestALinkNeedsAPublicURL(t *testing.T) {
	r := newRig(t)
	r.hosted(back{"http", modern}, object{"scope": "user"})
	r.admit(tokenOf("ann"))
	ann := r.as("ann", r.listen(), modern)
	assert.Contains(t, ann.Call(loginTool, object{"server": "a"}).Text(), "must set http.publicUrl")
	assert.Contains(t, ann.Call(loginTool, object{"server": "b"}).Text(), `"b"`)
}

func TestTwoReplicasShareLoginsThroughTheStateDirectory(t *testing.T) {
	r := newRig(t)
	tm := newTeam(r, object{"oauth": object{"clientId": oauthtest.ClientID, "clientSecret": "${file:secret}"}})
	r.write(r.path("secret"), oauthtest.ClientSecret)
	first, second := r.as("ann", tm.listen(), modern), r.as("ann", tm.listen(), modern)
	tm.logIn(first, "anns") // whose browser reaches the second
	awaitTools(second, standardTools("a")...)

	const rounds = 3
	for range rounds {
		tm.issuer.ExpireTokens()
		var calls []*mcptest.Pending
		for range 4 {
			calls = append(calls, first.Begin("a__echo", nil), second.Begin("a__echo", nil))
		}
		for _, pending := range calls {
			assert.Equal(t, "a ran echo", pending.Wait().Text())
			assert.Equal(t, "anns", tm.issuer.AccountOf(tm.server.AwaitCall("echo").Header))
		}
	}
	assert.Equal(t, rounds, refreshes(tm.issuer), "a token that is spent twice would have ended the login")

	second.Call(loginTool, object{"server": "a", "logout": true})
	tm.assertLoggedOut(first)
}

func TestTheOperatorListsAndRemovesLogins(t *testing.T) {
	r := newRig(t)
	tm := newTeam(r)
	assert.Equal(t, "There are no logins.\n", r.succeed("logins"))
	r.login()
	address := tm.listen()
	bob := r.as("bob", address, modern)
	tm.logIn(r.as("ann", address, modern), "anns")
	tm.logIn(bob, "bobs")

	// This patchbay never sees the token go, and the name has another holder when it starts.
	tm.admit(object{"name": "ann", "token": secretOf("successor")}, tokenOf("bob"))
	tm.assertLoggedOut(r.as("successor", tm.listen(), modern))

	listed := r.succeed("logins")
	assert.Regexp(t, `(?s)operator +a +saved.*token:ann +a +removed.*token:bob +a +saved`, listed)
	assert.NotContains(t, listed, "access-")
	removed := raw(r.succeed("logins", "--json")).Items()[1].Get("identityKey").Text()
	assert.Equal(t, "Logged token:ann out of a.\n", r.succeed("logout", "--identity", removed))
	assert.Equal(t, "bobs", tm.accountOf(bob))
	assert.Equal(t, "Logged token:bob out of a.\n", r.succeed("logout", "a", "--identity", "token:bob"))
	tm.assertLoggedOut(bob)
	assert.Len(t, tm.issuer.Seen("path", "/revoke"), 4)

	for _, nobody := range []string{"token:bob", ""} {
		output, status := r.run("logout", "a", "--identity", nobody)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "has no such login")
	}
	assert.Equal(t, []string{"operator"}, raw(r.succeed("logins", "--json")).Each("identity"))
	assert.Equal(t, "Logged operator out of a.\n", r.succeed("logout", "--identity", "operator"))
	assert.Equal(t, "There are no logins.\n", r.succeed("logins"))
}

func TestAReleasedLoginIsTheOperators(t *testing.T) {
	r := newRig(t)
	r.useReleasedFiles()
	r.write(r.env["PATCHBAY_CONFIG"], `mcpServers: {wiki: {url: "http://127.0.0.1:8765/mcp", scope: user}}`)
	assert.Regexp(t, `operator +wiki +saved`, r.succeed("logins"))
}
