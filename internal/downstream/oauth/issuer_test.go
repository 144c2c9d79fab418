package oauth

import (
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/mcptest"
)

// liveOneLogin logs in, refreshes and logs out.
func (r *rig) liveOneLogin() {
	old := r.loginUntil(-time.Second)
	require.NotEqual(r, old.AccessToken, r.token())
	_, err := r.Logout(r.Context())
	require.NoError(r, err)
}

// nameIssuer makes the server name another site as its issuer. That site has the real issuer's metadata at one path,
// under the name that rename returns, and answers every other path with otherwise.
func (r *rig) nameIssuer(metadataPath string, rename func(named string) string, otherwise http.HandlerFunc) {
	site := mcptest.NewSite(r, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != metadataPath {
			otherwise(w, request)
			return
		}
		_, _ = io.WriteString(w, string(mcptest.Encode(mcptest.Object{
			"issuer":                 rename("http://" + request.Host + "/tenant"),
			"authorization_endpoint": r.issuer.URL + "/authorize", "token_endpoint": r.issuer.URL + "/token",
		})))
	}))
	site.Start()
	r.issuer.Bend(func(s *oauthtest.Script) {
		s.ResourceMetadata = mcptest.Object{"authorization_servers": []string{site.URL + "/tenant"}}
	})
	r.ClientID, r.ClientSecret, r.AssumePKCE = oauthtest.ClientID, oauthtest.ClientSecret, true
}

func TestAnIssuerThatDoesNotListPKCEStillGetsIt(t *testing.T) {
	r := newRig(t)
	r.issuer.Bend(func(s *oauthtest.Script) {
		s.Metadata = mcptest.Object{"code_challenge_methods_supported": []string{}}
	})
	_, err := r.login()
	require.ErrorContains(t, err, "oauth.pkce: S256")
	r.AssumePKCE = true
	r.liveOneLogin()
	assert.Len(t, r.issuer.Seen("code_challenge_method", "S256"), 1)
}

func TestMetadataMayCallTheIssuerWhatTheConfigSays(t *testing.T) {
	r := newRig(t)
	realName := func(string) string { return r.issuer.URL }
	r.nameIssuer(issuerMetadataPath+"/tenant", realName, http.NotFound)
	for _, r.Issuer = range []string{"", r.issuer.URL + "/other"} {
		_, err := r.login()
		require.ErrorContains(t, err, "oauth.issuer")
	}
	r.Issuer = r.issuer.URL
	r.loginUntil(time.Hour)
	old := r.loginUntil(-time.Second)
	assert.NotEqual(t, old.AccessToken, r.token())

	r.nameIssuer(issuerMetadataPath+"/tenant", realName, http.NotFound)
	_, err := r.login()
	assert.ErrorContains(t, err, "'patchbay logout a' first", "claiming the name does not get a site the client")
}

func TestAPageAtAWellKnownAddressDoesNotEndDiscovery(t *testing.T) {
	for _, page := range []struct {
		status int
		body   string
	}{{200, "<html>"}, {500, "<html>"}, {200, `{"message":"no such page"}`}, {200, "null"}, {302, ""}} {
		r := newRig(t)
		same := func(named string) string { return named }
		r.nameIssuer("/tenant"+openIDMetadataPath, same, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", r.issuer.URL)
			w.WriteHeader(page.status)
			_, _ = io.WriteString(w, page.body)
		})
		_, err := r.login(func(answer url.Values) { answer.Del("iss") })
		assert.NoError(t, err, page)
	}
}

func TestTheResourceCanBeLeftOutOfEveryRequest(t *testing.T) {
	r := newRig(t)
	_, err := r.login(func(answer url.Values) { answer.Set("error", "invalid_target") })
	require.ErrorContains(t, err, "oauth.resource: false")
	r.loginUntil(-time.Second)
	r.onToken(func(w http.ResponseWriter) bool {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":"invalid_target"}`)
		return true
	})
	_, err = r.Token(t.Context())
	require.ErrorContains(t, err, "oauth.resource: false")

	r.onToken(nil)
	earlier := len(r.issuer.Requests.All())
	r.NoResource = true
	r.token() // the setting also holds for the login from before it
	r.liveOneLogin()
	for _, form := range r.issuer.Requests.All()[earlier:] {
		assert.NotContains(t, form, "resource")
	}
}

func TestParamsGoWithEveryRequest(t *testing.T) {
	r := newRig(t)
	r.Params = map[string]string{"audience": "a&state=b"}
	r.liveOneLogin()
	r.Machine, r.ClientID, r.ClientSecret = true, oauthtest.ClientID, oauthtest.ClientSecret
	r.token()
	assert.Len(t, r.issuer.Seen("audience", "a&state=b"), 6, "the page, three grants and two revocations")
}

func TestWhichAddressesAnIssuerMayHave(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://example.com": true, "https://203.0.113.1": true, "http://127.0.0.1:1": true, "http://[::1]": true,
		"https://10.0.0.1": false, "https://169.254.0.1": false, "https://[::ffff:100.64.0.1]": false,
		"https://[fd00::1]": false, "https://0.0.0.0": false, "http://example.com": false,
		"https://[64:ff9b::a00:1]": false, "https://[2002:a00:1::]": false, "https://192.0.0.1": false,
	} {
		assert.Equal(t, allowed, checkIssuerAddress(address) == nil, address)
	}
}
