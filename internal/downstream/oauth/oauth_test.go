package oauth

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/mcptest"
	"patchbay/internal/observe/redact"
)

type rig struct {
	*testing.T
	*Account
	issuer *oauthtest.Issuer
	store  Store
	server *config.Server
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, issuer: oauthtest.NewIssuer(t), store: Store{StateDir: t.TempDir(), Redactor: new(redact.Redactor)}}
	site := mcptest.NewSite(t, r.issuer.Guard(http.NotFoundHandler()))
	site.Start()
	r.server = &config.Server{Name: "a", Launch: config.Launch{URL: site.URL + "/mcp"}}
	r.Account = r.store.Account(r.server)
	return r
}

// login plays a browser that comes back once for each edit of the issuer's answer, and returns the pages that it got.
func (r *rig) login(edits ...func(url.Values)) (pages []string, err error) {
	if edits == nil {
		edits = append(edits, func(url.Values) {})
	}
	err = r.Login(r.Context(), Person{Pasted: http.NoBody, Warn: func(string) {}, Visit: func(address string) {
		answerURL, err := oauthtest.Agree(address)
		require.NoError(r, err)
		redirect, query, _ := strings.Cut(answerURL, "?")
		for _, edit := range edits {
			answer, _ := url.ParseQuery(query)
			edit(answer)
			page, err := http.Get(redirect + "?" + answer.Encode())
			require.NoError(r, err)
			text, _ := io.ReadAll(page.Body)
			page.Body.Close()
			assert.Equal(r, "text/plain; charset=utf-8", page.Header.Get("Content-Type"))
			pages = append(pages, string(text))
		}
	}})
	return pages, err
}

// loginUntil logs in, and makes the token due for renewal with so much of its life left.
func (r *rig) loginUntil(left time.Duration) record {
	_, err := r.login()
	require.NoError(r, err)
	saved, err := r.load()
	require.NoError(r, err)
	saved.RenewAt, saved.ExpiresAt = time.Now().Add(-time.Hour), time.Now().Add(left)
	require.NoError(r, r.file.saveLocked(saved))
	return saved
}

func (r *rig) token() string {
	token, err := r.Token(r.Context())
	require.NoError(r, err)
	return token
}

func (r *rig) onToken(hook func(http.ResponseWriter) bool) {
	r.issuer.Bend(func(s *oauthtest.Script) { s.OnToken = hook })
}

func TestAFileThatIsNotThisLoginsMeansNeedsLogin(t *testing.T) {
	r := newRig(t)
	r.loginUntil(time.Hour)
	good, err := os.ReadFile(r.file.path())
	require.NoError(t, err)
	for _, bad := range []string{
		"", "null", "[]", string(good[:len(good)/2]),
		strings.Replace(string(good), `"format": 1`, `"format": 2`, 1),
		strings.Replace(string(good), r.file.digest, "another", 1),
	} {
		require.NoError(t, os.WriteFile(r.file.path(), []byte(bad), 0o600))
		_, err := r.Token(t.Context())
		assert.ErrorAs(t, err, new(*LoginError), bad)
		assert.Error(t, r.noteWantedScopes(t.Context(), []string{"write"}))
		left, _ := os.ReadFile(r.file.path())
		assert.Equal(t, bad, string(left))
	}
}

func TestALoginIsForOneNameURLAndClient(t *testing.T) {
	r := newRig(t)
	r.loginUntil(time.Hour)
	for _, edit := range []func(*config.Server){
		func(s *config.Server) { s.Name = "b" },
		func(s *config.Server) { s.Launch.URL += "/other" },
		func(s *config.Server) { s.Launch.OAuth.ClientID = "another" },
	} {
		other := *r.server
		edit(&other)
		token, err := r.store.Account(&other).Token(t.Context())
		assert.NoError(t, err)
		assert.Empty(t, token)
	}
}

func TestOnlyItsOwnerCanReadALogin(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	r := newRig(t)
	for range 2 {
		r.loginUntil(time.Hour)
		for path, want := range map[string]os.FileMode{r.file.path(): 0o600, r.file.dir: 0o700} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Equal(t, want, info.Mode().Perm())
		}
		require.NoError(t, os.Chmod(r.file.path(), 0o644))
	}
}

func TestATokenIsRenewedOnceAheadOfExpiryForThePublishedResource(t *testing.T) {
	r := newRig(t)
	old := r.loginUntil(time.Hour)
	var users sync.WaitGroup
	for range 10 {
		users.Go(func() {
			token, err := r.store.Account(r.server).Token(t.Context())
			assert.NoError(t, err)
			assert.NotContains(t, []string{"", old.AccessToken}, token)
		})
	}
	users.Wait()
	assert.Len(t, r.issuer.Seen("grant_type", "refresh_token"), 1)
	published := strings.TrimSuffix(r.server.Launch.URL, "mcp")
	assert.Len(t, r.issuer.Seen("resource", published), 3, "at the page, the exchange and the refresh")
	assert.Equal(t, old.ID, r.LoginID())
	saved, _ := r.load()
	assert.Equal(t, renewalLead, saved.ExpiresAt.Sub(saved.RenewAt))
}

func TestAShortLivedTokenIsNotDueAtOnce(t *testing.T) {
	r := newRig(t)
	r.issuer.Bend(func(s *oauthtest.Script) { s.Lifetime = 60 })
	_, err := r.login()
	require.NoError(t, err)
	saved, _ := r.load()
	assert.LessOrEqual(t, saved.ExpiresAt.Sub(saved.RenewAt), 30*time.Second)
}

func TestARefreshOutlivesTheCallThatBeganIt(t *testing.T) {
	r := newRig(t)
	old := r.loginUntil(-time.Second)
	ctx, cancel := context.WithCancel(t.Context())
	r.onToken(func(http.ResponseWriter) bool {
		cancel()
		return false
	})
	_, _ = r.Token(ctx)
	assert.NotEqual(t, old.AccessToken, r.token())
	assert.Len(t, r.issuer.Seen("grant_type", "refresh_token"), 1)
}

func TestTroubleAtTheIssuerErasesNothing(t *testing.T) {
	answering := func(status int, body string) func(http.ResponseWriter) bool {
		return func(w http.ResponseWriter) bool {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
			return true
		}
	}
	for name, trouble := range map[string]func(http.ResponseWriter) bool{
		"reset":          func(http.ResponseWriter) bool { panic(http.ErrAbortHandler) },
		"5xx":            answering(503, `{"error":"invalid_grant"}`),
		"rate limit":     answering(429, `{"error":"slow_down"}`),
		"captive portal": answering(200, "<html>"),
		"firewall":       answering(403, "no"),
		"unusable token": answering(200, `{"access_token":"a\nb"}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			old := r.loginUntil(time.Hour)
			r.onToken(trouble)
			assert.Equal(t, old.AccessToken, r.token(), "it is good until it expires")

			old.ExpiresAt = old.RenewAt
			require.NoError(t, r.file.saveLocked(old))
			_, err := r.Token(t.Context())
			assert.ErrorContains(t, err, "no usable token for now")

			r.onToken(nil)
			assert.NotContains(t, []string{"", old.AccessToken}, r.token())
		})
	}
}

func TestBadMetadataIsRefusedBeforeAnyPageOpens(t *testing.T) {
	type object = mcptest.Object
	for want, script := range map[string]oauthtest.Script{
		"another resource":                 {ResourceMetadata: object{"resource": "http://127.0.0.1:1/"}},
		"names no issuer":                  {ResourceMetadata: object{"authorization_servers": []string{}}},
		"set oauth.issuer":                 {Metadata: object{"issuer": "http://127.0.0.1:1"}},
		"neither https nor loopback":       {Metadata: object{"authorization_endpoint": "file://localhost/page"}},
		"javascript:alert(1)\" is neither": {Metadata: object{"authorization_endpoint": "javascript:alert(1)"}},
		"set oauth.pkce: S256":             {Metadata: object{"code_challenge_methods_supported": []string{"plain"}}},
		"give its clientId":                {Metadata: object{"registration_endpoint": ""}},
	} {
		r := newRig(t)
		r.issuer.Bend(func(s *oauthtest.Script) { *s = script })
		person := Person{Visit: func(address string) { t.Fatal("opened", address) }}
		assert.ErrorContains(t, r.Login(t.Context(), person), want)
	}
}

func TestABadAnswerIsNotRedeemedAndKeepsTheOldLogin(t *testing.T) {
	r := newRig(t)
	old := r.loginUntil(time.Hour)
	for _, c := range []struct {
		want string
		edit func(url.Values)
	}{
		{"does not name the issuer", func(v url.Values) { v.Del("iss") }},
		{"does not name the issuer", func(v url.Values) { v.Set("iss", v.Get("iss")+"/"); v.Set("error", "<b>") }},
		{"answered <b>", func(v url.Values) { v.Set("error", "<b>") }},
		{"holds no code", func(v url.Values) { v.Del("code") }},
	} {
		pages, err := r.login(c.edit)
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, []string{"The login failed. The terminal says why.\n"}, pages)
	}
	assert.Len(t, r.issuer.Seen("path", "/token"), 1)
	assert.Equal(t, old.ID, r.LoginID())
}

func TestAnAnswerWithAnotherStateDoesNotEndTheLogin(t *testing.T) {
	r := newRig(t)
	pages, err := r.login(func(v url.Values) { v.Set("state", "stale") }, func(url.Values) {})
	require.NoError(t, err)
	assert.Contains(t, pages[0], "not the answer to this login")
	assert.Contains(t, pages[1], "logged in")
	assert.Len(t, r.issuer.Seen("path", "/token"), 1)
}

func TestAConfiguredClientIsNotShownToAnotherIssuer(t *testing.T) {
	r, other := newRig(t), oauthtest.NewIssuer(t)
	r.ClientID, r.ClientSecret = oauthtest.ClientID, oauthtest.ClientSecret
	r.loginUntil(time.Hour)
	r.issuer.Bend(func(s *oauthtest.Script) {
		s.ResourceMetadata = mcptest.Object{"authorization_servers": []string{other.URL + "/"}}
	})
	_, err := r.login()
	assert.ErrorContains(t, err, "'patchbay logout a' first")
	assert.Empty(t, other.Requests.All())

	_, err = r.Logout(t.Context())
	require.NoError(t, err)
	_, err = r.login()
	assert.NoError(t, err)
}

func TestAGrantFollowsNoRedirectToAnotherOrigin(t *testing.T) {
	r, other := newRig(t), oauthtest.NewIssuer(t)
	r.onToken(func(w http.ResponseWriter) bool {
		w.Header().Set("Location", other.URL+"/token")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return true
	})
	_, err := r.login()
	assert.ErrorContains(t, err, "HTTP 307")
	assert.Empty(t, other.Requests.All())
}

func TestLogoutForgetsEvenWhatItCannotRevoke(t *testing.T) {
	r := newRig(t)
	r.issuer.Bend(func(s *oauthtest.Script) {
		s.Metadata = mcptest.Object{"revocation_endpoint": r.issuer.URL + "/gone"}
	})
	r.loginUntil(time.Hour)
	_, err := r.Logout(t.Context())
	assert.ErrorIs(t, err, ErrNotRevoked)
	assert.Empty(t, r.token())
	had, err := r.Logout(t.Context())
	assert.NoError(t, err)
	assert.False(t, had)
}

func TestWhichAddressesMayBeOpened(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://example.com/a": true, "http://localhost:1/": true, "http://127.0.0.2/": true, "http://[::1]:1/": true,
		"http://example.com/": false, "http://localhost.example.com/": false, "http://localhost@example.com/": false,
		"file://localhost/a": false, "https:a": false, "--flag": false, "": false,
	} {
		assert.Equal(t, allowed, checkAddress(address) == nil, address)
	}
}

func TestWhichResourcesCoverAServer(t *testing.T) {
	server, err := url.Parse("https://example.com/team/mcp?key=1")
	require.NoError(t, err)
	for resource, want := range map[string]bool{
		"https://example.com/team/mcp": true, "https://example.com/team/mcp/": true, "HTTPS://Example.com:443": true,
		"wss://example.com/team": true, "https://example.com/team/mcp?key=1": true,
		"https://example.com/te": false, "https://example.com/team/mcp/more": false,
		"https://example.com/team/mcp?key=2": false,
		"http://example.com/":                false, "https://example.com:8443/": false,
		"https://example.org/team/mcp": false, "": false,
	} {
		assert.Equal(t, want, covers(resource, server), resource)
	}
}

func TestOnlyAPlainLoopbackRedirectIsANativeClients(t *testing.T) {
	for redirect, want := range map[string]string{
		"http://127.0.0.1:4711/callback":             "native",
		"http://localhost:8080/mcp/login/callback":   "native",
		"https://localhost:8443/mcp/login/callback":  "web",
		"https://mcp.example.com/mcp/login/callback": "web",
	} {
		assert.Equal(t, want, applicationType(redirect), redirect)
	}
}
