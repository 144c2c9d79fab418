//go:build interop

package interop

import (
	"html/template"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/mcptest"
)

// consentPage asks for an account, and passes the request for a login on to the issuer.
var consentPage = template.Must(template.New("").Parse(`<!doctype html><form action="{{.Issuer}}/authorize">
	{{range $name, $values := .Query}}<input type="hidden" name="{{$name}}" value="{{index $values 0}}">{{end}}
	<input id="account" name="account"><button>Agree</button></form>`))

// A team is a patchbay with two people, and the server "wiki" to which each logs in.
type team struct {
	t        *testing.T
	wiki     *mcptest.Server
	issuer   *oauthtest.Issuer
	ann, bob *mcptest.Client // only Bob's client can elicit
}

func newTeam(t *testing.T) *team {
	tm := &team{t: t, wiki: mcptest.NewServer(t, "wiki", mcptest.Modern), issuer: oauthtest.NewIssuer(t)}
	serve := func(handler http.Handler) string {
		site := mcptest.NewSite(t, handler)
		site.Start()
		return site.URL
	}
	consent := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, consentPage.Execute(w, object{"Issuer": tm.issuer.URL, "Query": r.URL.Query()}))
	}))
	tm.issuer.Bend(func(s *oauthtest.Script) { s.Metadata = object{"authorization_endpoint": consent} })

	// The public address must be in the config before patchbay has a port.
	var behind mcptest.Log[*url.URL]
	toPatchbay := func(r *httputil.ProxyRequest) { r.SetURL(behind.All()[0]) }
	public := serve(&httputil.ReverseProxy{Rewrite: toPatchbay}) + "/mcp"
	tokens := []credential{{"ann", strings.Repeat("a", 32)}, {"bob", strings.Repeat("b", 32)}}
	_, address := serveHTTP(t, config{
		Servers: map[string]server{"wiki": {URL: serve(tm.issuer.Guard(tm.wiki.HTTP())) + "/mcp", Scope: "user"}},
		HTTP:    endpoint{PublicURL: public, Tokens: tokens},
	})
	target, err := url.Parse(strings.TrimSuffix(address, "/mcp"))
	require.NoError(t, err)
	behind.Add(target)

	dial := func(token credential, era mcptest.Era, capabilities object) *mcptest.Client {
		c := mcptest.NewHTTPClient(t, era, public)
		c.Header, c.Capabilities = http.Header{"Authorization": {"Bearer " + token.Secret}}, capabilities
		c.Open()
		return c
	}
	tm.ann = dial(tokens[0], mcptest.Legacy, object{})
	tm.bob = dial(tokens[1], mcptest.Modern, object{"elicitation": object{"form": object{}, "url": object{}}})
	return tm
}

func (tm *team) annsLogin(code string) string {
	return tm.ann.Call("patchbay__login", object{"server": "wiki", "code": code}).Text()
}

func (tm *team) annsLink() string {
	return regexp.MustCompile(`http://\S+`).FindString(tm.annsLogin(""))
}

// agree opens a link in the browser, and agrees as the owner of an account. It returns the last page.
func (tm *team) agree(link, account string) tab {
	page := openTab(tm.t, link)
	page.use("#account", account+"\r")
	require.Eventually(tm.t, func() bool { // a look fails while the page is being replaced
		arrived, _ := chromedp.Run(page.ctx, chromedp.Evaluate[bool](`!!document.querySelector("#warning, #problem")`))
		return arrived
	}, patience, 30*time.Millisecond)
	page.run(probes)
	return page
}

// recorded returns the author and the account of each call that the server has run.
func (tm *team) recorded() (calls []string) {
	for _, c := range tm.wiki.Calls("echo") {
		calls = append(calls, c.Params.Get("arguments", "from").Text()+" as "+tm.issuer.AccountOf(c.Header))
	}
	return calls
}

func TestTwoPeopleLogInToOneServerInABrowser(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	fromAnn, fromBob := object{"from": "ann"}, object{"from": "bob"}

	// Ann forwards her link to Bob, who agrees. She cannot guess the code, and from his client it is no good.
	forwarded := tm.agree(tm.annsLink(), "bob@wiki")
	assert.Regexp(t, `token:ann.*give the code to nobody`, forwarded.text("#warning"))
	bobsOwn := tm.bob.Call("patchbay__login", object{"server": "wiki", "code": forwarded.text("#code")})
	assert.Contains(t, bobsOwn.Text(), "no such login is waiting")
	assert.Contains(t, tm.annsLogin("AAAA-AAAA"), "not the code")
	tm.ann.Call("wiki__echo", fromAnn)
	assert.Empty(t, tm.recorded())

	forwarded.visit(evaluate[string](forwarded, "location.href"))
	assert.Contains(t, forwarded.text("#problem"), "used already")
	forwarded.check(`!$("#code")`)

	require.Contains(t, tm.annsLogin(tm.agree(tm.annsLink(), "ann@wiki").text("#code")), "is logged in")
	tm.ann.Call("wiki__echo", fromAnn)

	pending := tm.bob.Begin("wiki__echo", fromBob)
	visit, answer := pending.Question()
	answer(object{"action": "accept"})
	code := tm.agree(visit.Params.Get("url").Text(), "bob@wiki").text("#code")
	_, answer = pending.Question()
	answer(object{"action": "accept", "content": object{"code": code}})
	pending.Wait()

	tm.ann.Call("wiki__echo", fromAnn)
	tm.bob.Call("wiki__echo", fromBob)
	assert.Equal(t, []string{"ann as ann@wiki", "bob as bob@wiki", "ann as ann@wiki", "bob as bob@wiki"}, tm.recorded())
}
